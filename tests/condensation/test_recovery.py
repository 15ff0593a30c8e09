"""On data from a known rule, that rule ranks first and the intervals cover."""

import numpy as np
import pytest
from condensation.simulation import (
    RULES,
    build_design_matrix,
    compute_probability,
    flatten_to_long,
    get_true_coefficients,
    simulate,
)

from cogdiag.condensation.api import link, link_rule


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("subtask_count", [2, 3, 4])
@pytest.mark.parametrize("rule", RULES)
def test_generating_rule_ranks_first_or_within_a_standard_error(rule, subtask_count, binary):
    # Products of continuous scores vary little, so they need more persons to show at all.
    persons = 300 if binary else 2500
    ranking = link(*simulate(rule, subtask_count, subtask_count, persons, binary=binary)).ranking()
    assert ranking.set_index("rule").loc[rule, "within_one_se"]
    assert not ranking["within_one_se"].all()


def compute_true_coefficients(rule, table, scores):
    """Return the true coefficients of `table`'s terms; corrected products vary by sample."""
    subtask_count = len(scores)
    if rule != "combined":
        return np.array(
            [get_true_coefficients(rule, subtask_count)[term] for term in table["term"]]
        )
    p = compute_probability(rule, get_true_coefficients(rule, subtask_count), scores)
    return np.linalg.lstsq(build_design_matrix(table, rule, scores), np.log(p / (1 - p)))[0]


def estimate_coverage(rule, subtask_count, binary, replications):
    covered = []
    for seed in range(replications):
        outcome, scores, persons = flatten_to_long(
            *simulate(rule, subtask_count, seed, binary=binary)
        )
        table = link_rule(rule, outcome, scores, persons)
        true_values = compute_true_coefficients(rule, table, scores)
        covered.append((table["lower"] <= true_values) & (true_values <= table["upper"]))
    return np.mean(covered, axis=0)


@pytest.mark.parametrize("rule", RULES)
def test_mean_interval_coverage_is_nominal(rule):
    rates = np.concatenate(
        [
            estimate_coverage(rule, subtask_count, subtask_count != 3, 150)
            for subtask_count in (2, 3, 4)
        ]
    )
    assert 0.92 < rates.mean() < 0.98


@pytest.mark.slow
@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("subtask_count", [2, 3, 4])
@pytest.mark.parametrize("rule", RULES)
def test_coverage_is_nominal_for_every_coefficient(rule, subtask_count, binary):
    # 3.5 Monte Carlo standard errors, for 144 intervals.
    assert np.abs(estimate_coverage(rule, subtask_count, binary, 500) - 0.95).max() < 0.034


@pytest.mark.parametrize("subtask_count", [2, 3, 4])
@pytest.mark.parametrize("rule", ["conjunctive", "disjunctive"])
def test_lean_is_detected_for_product_rules(rule, subtask_count):
    result = link(*simulate(rule, subtask_count, seed=1))
    assert result.lean.direction == rule
    assert f"The task leans {rule}" in result.summary()


@pytest.mark.parametrize("subtask_count", [2, 3])
def test_lean_false_positive_rate_is_low_for_compensatory_data(subtask_count):
    leans = [
        link(*simulate("compensatory", subtask_count, seed), folds=3).lean for seed in range(40)
    ]
    assert sum(lean.direction is not None for lean in leans) <= 5


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("subtask_count", [2, 3])
def test_rounding_error_gives_no_lean_on_noise_free_data(subtask_count, binary):
    _, scores = simulate("compensatory", subtask_count, seed=1, binary=binary)
    result = link(
        compute_probability(
            "compensatory", get_true_coefficients("compensatory", subtask_count), scores
        ),
        scores,
    )
    assert result.lean.direction is None
    assert result.ranking().set_index("rule").loc["compensatory", "within_one_se"]


def test_negative_product_weight_gives_no_lean():
    _, scores = simulate("compensatory", 3, seed=1)
    weights = {"intercept": -1.5, "A": 1.5, "B": 1.5, "C": 1.5, "conjunctive": -3}
    composite = np.random.default_rng(1).binomial(
        1, compute_probability("combined", weights, scores)
    )
    lean = link(composite, scores).lean
    assert lean.evidence.lower > 0
    assert lean.direction is None and "negative weight" in lean.words
