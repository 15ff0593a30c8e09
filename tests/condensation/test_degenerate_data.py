import subprocess
import sys

import numpy as np
import pytest
from condensation.simulation import draw_scores, flatten_to_long, simulate
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy.special import expit

from cogdiag.condensation.api import link, link_rule
from cogdiag.errors import InputError

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def assert_finite(result):
    for table in result.coefficients(), result.ranking(), result.endpoints(), result.collinearity():
        assert np.isfinite(table.select_dtypes("number")).all(axis=None)


@pytest.mark.parametrize("subtask_count", [2, 3, 4])
@pytest.mark.parametrize(("rule", "combine"), [("conjunctive", np.all), ("disjunctive", np.any)])
def test_separation_gives_finite_estimates_and_a_warning(rule, combine, subtask_count):
    _, scores = simulate(rule, subtask_count, seed=1)
    result = link(combine(list(scores.values()), axis=0) * 1.0, scores)
    assert_finite(result)
    assert result.converged and result.best == rule and result.lean.direction == rule
    assert "Firth's penalty" in result.summary() and "separation" in result.summary()
    endpoints = result.endpoints().set_index(["rule", "parameter"]).loc[rule]
    assert (endpoints.loc["g", "lower"], endpoints.loc["a", "upper"]) == (0, 1)


def test_firth_penalty_adds_half_a_success_per_cell_with_nonzero_sd():
    _, scores = simulate("conjunctive", 2, seed=2)
    a, b = scores.values()
    evidence = link(a * b, scores).lean.evidence
    sizes = [((a == i) & (b == j)).sum() for i, j in ((1, 1), (0, 1), (1, 0), (0, 0))]
    assert evidence.estimate == pytest.approx(
        np.log(2 * np.array(sizes) + 1) @ [1, 1, 1, -1], rel=1e-4
    )
    assert evidence.sd == pytest.approx(np.sqrt(4 / 0.5), rel=0.02)


def test_pure_product_of_probabilities_is_recovered_at_the_bounds():
    rng = np.random.default_rng(3)
    scores = draw_scores(rng, 2, binary=False)
    result = link(scores["A"] * scores["B"], scores)
    assert_finite(result)
    assert result.best == "conjunctive"
    g, a = result.endpoints().iloc[0], result.endpoints().iloc[1]
    assert (g["lower"], a["upper"]) == (0, 1)
    assert "puts g or a at exactly 0 or 1" in result.summary()


@settings(max_examples=60)
@example(0, 2, False, 50)
@given(st.integers(0, 2**32), st.integers(2, 4), st.booleans(), st.sampled_from([1, 5, 50]))
def test_small_separated_data_give_finite_estimates_or_input_error(
    seed, subtask_count, binary, steepness
):
    rng = np.random.default_rng(seed)
    scores = draw_scores(rng, subtask_count, rng.integers(5, 12), rng.integers(1, 6), binary)
    composite = rng.binomial(1, expit(steepness * (sum(scores.values()) - subtask_count / 2))) * 1.0
    try:
        result = link(composite, scores, folds=3)
    except InputError as error:
        assert any(
            cause in str(error)
            for cause in ("constant", "coefficients are not identified", "are needed")
        )
    else:
        assert_finite(result)
        assert result.converged


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda s: s | {"B": 0 * s["B"] + 1}, 'Subtask "B" is constant: 1 '),
        (lambda s: s | {"A": 0 * s["B"]}, 'Subtask "A" is constant: 0 '),
        (lambda s: s | {"B": 0 * s["B"] + 0.3}, 'Subtask "B" is constant: 0.3 '),
        (lambda s: s | {"B": s["A"]}, 'Subtask "B" is identical to subtask "A"'),
        (lambda s: s | {"B": 1 - s["A"]}, '"B" is an exact linear function of "A"'),
        (lambda s: s | {"C": (s["A"] + s["B"]) / 2}, 'linear function of "A", "B"'),
        (lambda s: s | {"B": 5 * s["B"]}, 'Subtask "B": person .* has 5 on item .* Divide'),
        (lambda s: s | {"B": np.nan * s["B"]}, "only 0 rows from 0 persons"),
        (lambda s: {"A": s["A"]}, "from 2 to 10 subtasks, but got 1"),
        (lambda s: {f"s{k}": s["A"] for k in range(11)}, "but got 11"),
        (lambda s: s | {"Intercept": s["A"]}, 'name "Intercept" is reserved'),
        (lambda s: s | {"a": s["B"]}, "appears twice"),
    ],
)
def test_invalid_subtask_error_names_the_subtask(change, message):
    composite, scores = simulate("conjunctive", 2, seed=4, persons=20)
    with pytest.raises(InputError, match=message):
        link(composite, change(scores))


@pytest.mark.parametrize(
    ("factor", "options", "message"),
    [
        (0, {}, "The composite is constant"),
        (-99, {}, "The composite: person .* has -99"),
        (-99, {"composite_scale": "logit"}, "A logit must lie"),
        (0.5, {"composite_scale": "rasch"}, "needs responses of 0 or 1"),
        (1, {"subtask_scale": "logit"}, 'no subtask scale "logit"'),
        (1, {"folds": 1}, 'folds is "1"'),
        (1, {"bootstrap": 3}, 'bootstrap is "3"'),
        (1, {"seed": -1}, 'seed is "-1"'),
    ],
)
def test_invalid_composite_or_option_raises_input_error(factor, options, message):
    composite, scores = simulate("conjunctive", 2, seed=4, persons=20)
    with pytest.raises(InputError, match=message):
        link(factor * composite, scores, **options)


def test_link_rule_rejects_unequal_lengths_and_unknown_rule():
    outcome, scores, persons = flatten_to_long(*simulate("conjunctive", 2, seed=4, persons=20))
    with pytest.raises(InputError, match="differ in length"):
        link_rule("combined", outcome[1:], scores, persons)
    with pytest.raises(InputError, match='Did you mean "combined"'):
        link_rule("combine", outcome, scores, persons)


def test_lean_is_untestable_with_nested_subtasks():
    composite, scores = simulate("compensatory", 2, seed=5)
    result = link(composite, scores | {"B": scores["A"] * scores["B"]})
    assert_finite(result)
    assert result.lean.evidence is None and "none can be tested" in result.summary()
    assert "combined" in result.validation.list_equivalent_rules("compensatory")


def test_rule_with_constant_product_is_excluded():
    composite, scores = simulate("compensatory", 2, seed=5)
    result = link(composite, scores | {"B": (1 - scores["A"]) * scores["B"]})
    assert "conjunctive" not in set(result.ranking()["rule"])
    assert "The conjunctive rule was not fitted" in result.summary()


def test_pattern_of_one_person_gives_a_warning():
    composite, scores = simulate("compensatory", 2, seed=6)
    scores["B"][1:] *= scores["A"][1:]
    scores["A"][0, :4], scores["B"][0, :4] = 0, 1
    result = link(composite, scores)
    assert_finite(result)
    assert "only 1 of the persons" in result.summary()


def test_reversed_composite_gives_a_warning():
    composite, scores = simulate("conjunctive", 2, seed=7)
    assert "Check that 1 means success" in link(1 - composite, scores).summary()


def test_missing_cells_are_counted_and_excluded():
    composite, scores = simulate("combined", 2, seed=8, persons=50)
    expected = link(composite[1:, 1:], {name: table[1:, 1:] for name, table in scores.items()})
    composite[0], scores["B"][:, 0] = np.nan, np.nan
    result = link(composite, scores)
    assert result.to_dict()["cells_left_out"] == 61
    assert 'the composite lacks 12; subtask "B" lacks 50' in result.summary()
    assert "1 person with no complete cell" in result.summary()
    assert result.coefficients().equals(expected.coefficients())
    assert result.ranking().equals(expected.ranking())


def test_import_does_not_load_jax():
    code = "import sys, cogdiag.condensation.api; sys.exit('jax' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
