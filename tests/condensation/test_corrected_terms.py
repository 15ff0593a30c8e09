import doctest

import numpy as np
import pandas as pd
import pytest
from condensation.simulation import build_terms, draw_scores, flatten_to_long, simulate
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from cogdiag.condensation import api
from cogdiag.condensation.api import collinearity, corrected_terms, link

seeds = st.integers(0, 2**32)
MIXED = ("partially-conjunctive", "partially-disjunctive", "combined")


def draw_skewed_scores(seed, subtask_count, binary):
    """Skewed, correlated scores on an arbitrary part of the scale."""
    rng = np.random.default_rng(seed)
    rows = rng.integers(80, 300)
    logits = rng.normal(size=(rows, 1)) + rng.normal(
        rng.normal(0, 0.5, subtask_count), 1.5, (rows, subtask_count)
    )
    values = logits > 0 if binary else expit(logits) * rng.uniform(0.1, 1, subtask_count)
    return pd.DataFrame(values, columns=list("ABCD"[:subtask_count]), dtype=float)


@given(seeds, st.integers(2, 4), st.booleans())
def test_corrected_terms_are_uncorrelated_with_every_subtask(seed, subtask_count, binary):
    scores = draw_skewed_scores(seed, subtask_count, binary)
    correlation = scores.join(corrected_terms(scores)).corr()
    assert np.abs(correlation.iloc[subtask_count:, :subtask_count].to_numpy()).max() < 1e-9


@given(seeds, st.booleans())
def test_two_subtasks_give_the_papers_formulas(seed, binary):
    scores = draw_skewed_scores(seed, 2, binary)
    a, b = scores["A"], scores["B"]
    design = np.column_stack([a, b, np.ones(len(a))])
    c_a, c_b, _ = np.linalg.lstsq(design, a * b)[0]
    d_a, d_b, _ = np.linalg.lstsq(design, 1 - (1 - a) * (1 - b))[0]
    actual = corrected_terms(scores)
    assert np.allclose(actual["conjunctive"], (a - c_b) * (b - c_a), atol=1e-10)
    assert np.allclose(actual["disjunctive"], 1 - (1 - a - d_b) * (1 - b - d_a), atol=1e-10)
    assert np.allclose(actual["disjunctive"], 1 - actual["conjunctive"], atol=1e-10)


@given(seeds, st.booleans(), st.booleans())
def test_mixed_rules_are_equivalent_with_two_subtasks(seed, binary, proportions):
    rng = np.random.default_rng(seed)
    scores = draw_scores(rng, 2, persons=12, items=5, binary=binary)
    composite = rng.beta(*rng.uniform(0.3, 3, 2), (12, 5))
    composite = composite if proportions else (composite > np.quantile(composite, 0.7)) * 1.0
    result = link(composite, scores, folds=2)
    first, *others = (
        result.predict(flatten_to_long(composite, scores)[1], rule).iloc[:, 1:] for rule in MIXED
    )
    for other in others:
        assert np.allclose(other, first, atol=1e-6)
    assert set(MIXED) <= {"combined", *result.validation.list_equivalent_rules("combined")}


def test_mixed_rules_differ_with_three_subtasks():
    composite, scores = simulate("combined", 3, seed=1)
    result = link(composite, scores)
    fitted = [
        result.predict(flatten_to_long(composite, scores)[1], rule)["predicted"] for rule in MIXED
    ]
    assert min(np.abs(fitted[i] - fitted[i - 1]).max() for i in range(3)) > 0.02
    assert (result.ranking()["same_as"] == "").all()
    assert list(result.coefficients().query("rule == 'combined'")["term"][-2:]) == [
        "conjunctive",
        "disjunctive",
    ]


def test_correction_preserves_the_interaction():
    table = link(*simulate("combined", 2, seed=2)).coefficients().set_index(["rule", "term"])
    corrected_row = table.loc["combined", "conjunctive"]
    assert np.allclose(corrected_row, table.loc["partially-conjunctive", "conjunctive"])
    disjunctive = table.loc["partially-disjunctive", "disjunctive"]
    assert corrected_row["estimate"] == pytest.approx(-disjunctive["estimate"])


@pytest.mark.parametrize("subtask_count", [2, 3])
def test_collinearity_matches_a_direct_calculation(subtask_count):
    scores = draw_skewed_scores(3, subtask_count, binary=False)
    table = collinearity(scores).set_index(["stage", "term"])
    raw = pd.DataFrame(build_terms(dict(scores))).drop(columns="intercept")
    for stage, columns in ("before", raw), ("after", scores.join(corrected_terms(scores))):
        correlation = columns[table.loc[stage].index].corr()
        assert len(correlation) == {2: 3, 3: 5}[subtask_count]
        assert np.allclose(table.loc[stage].drop(columns="vif"), correlation)
        assert np.allclose(table.loc[stage, "vif"], np.diag(np.linalg.inv(correlation)))


def test_row_with_a_missing_score_is_kept_as_missing():
    scores = draw_skewed_scores(4, 2, binary=False)
    scores.loc[5, "A"] = np.nan
    actual = corrected_terms(scores)
    assert actual.loc[5].isna().all()
    assert np.allclose(actual.drop(5), corrected_terms(scores.drop(5)))


def test_docstring_example_runs():
    assert tuple(doctest.testmod(api)) == (0, 1)
