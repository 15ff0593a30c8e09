"""Subtasks as Rasch probabilities, and the composite as a Rasch logit."""

from dataclasses import replace
from itertools import count

import numpy as np
import pandas as pd
import pytest
from condensation.simulation import simulate_traits
from scipy.integrate import quad
from scipy.optimize import brentq
from scipy.special import expit

from cogdiag.condensation import first_stage, rasch
from cogdiag.condensation.api import link
from cogdiag.condensation.rasch import fit_rasch
from cogdiag.errors import InputError
from cogdiag.fitting.fit import fit
from cogdiag.models.componential.presets import Rasch

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

COMPOSITE, SCORES = simulate_traits(seed=1)
ITEMS = tuple(f"item{j + 1}" for j in range(12))
EXTREME_RESPONSES = np.array([[1.0] * 12, [0.0] * 12, [1, 0, np.nan] * 4, [1] + [np.nan] * 11])


@pytest.fixture(scope="module")
def model():
    return fit_rasch(SCORES["A"], ITEMS, "A")


@pytest.fixture(scope="module")
def result():
    return link(COMPOSITE, SCORES, subtask_scale="rasch", bootstrap=50)


def test_probability_is_the_prediction_from_the_other_items(model):
    def compute_marginal_likelihood(responses):
        def compute_density(z):
            p = expit(model.trait_sd * z - model.difficulty)
            return np.exp(-z * z / 2) * np.nanprod(responses * p + (1 - responses) * (1 - p))

        return quad(compute_density, -9, 9, epsabs=0)[0]

    actual = model.predict_probabilities(EXTREME_RESPONSES, ITEMS)
    for person, item in np.ndindex(4, 3):
        correct, incorrect = (
            compute_marginal_likelihood(
                np.where(np.arange(12) == item, y, EXTREME_RESPONSES[person])
            )
            for y in (1, 0)
        )
        assert actual[person, item] == pytest.approx(correct / (correct + incorrect), abs=1e-6)


def test_logit_uses_warms_estimate(model):
    for responses, logits in zip(
        EXTREME_RESPONSES, model.estimate_logits(EXTREME_RESPONSES), strict=True
    ):
        observed = ~np.isnan(responses)

        def evaluate_warm_equation(ability, observed=observed, responses=responses):
            p = expit(ability - model.difficulty[observed])
            return (responses[observed] - p).sum() + (p * (1 - p)) @ (1 - 2 * p) / (2 * p @ (1 - p))

        assert np.allclose(
            logits[observed],
            brentq(evaluate_warm_equation, -12, 12) - model.difficulty[observed],
            atol=2e-3,
        )
        assert np.isnan(logits[~observed]).all()


def test_weighted_refit_equals_a_fit_to_repeated_persons(model):
    counts = np.random.default_rng(0).poisson(size=300)
    reference = fit(Rasch(), SCORES["A"].repeat(counts, axis=0), method="ml").estimate
    refit = model.refit(counts.astype(float))
    assert np.abs(refit.difficulty - model.difficulty).max() > 0.1
    assert np.allclose(refit.difficulty, reference["difficulty"].ravel(), atol=5e-3)
    assert refit.trait_sd == pytest.approx(reference["trait_sd"].item(), abs=5e-3)


def test_whitelys_parameters_are_recovered_from_probabilities(result):
    endpoints = result.endpoints().query("rule == 'conjunctive'")
    assert (endpoints["lower"] < [0.2, 0.85]).all() and (endpoints["upper"] > [0.2, 0.85]).all()
    assert result.converged and "50 bootstrap refits" in result.summary()
    assert result.ranking().set_index("rule").loc["conjunctive", "within_one_se"]


def test_bootstrap_covers_the_first_stage():
    """Treating an estimated θ − β as data misses the error in each β, which all persons share."""
    rng = np.random.default_rng(2)
    subtasks = {"A": np.tile([0.0, 1], (300, 6)), "B": np.tile([0.0, 0, 1, 1], (300, 3))}
    responses = (
        rng.binomial(1, expit(rng.normal(size=(300, 1)) + subtasks["A"] - subtasks["B"])) * 1.0
    )
    two_stage = link(responses, subtasks, composite_scale="rasch", bootstrap=100)
    as_data = link(
        two_stage.first_stage.composite.estimate_logits(responses),
        subtasks,
        composite_scale="logit",
    )
    full, naive = (
        linking.coefficients().query("rule == 'compensatory'")[1:]
        for linking in (two_stage, as_data)
    )
    assert np.allclose(full["estimate"], naive["estimate"])
    assert (naive["sd"] < 1e-6).all()
    # Each weight contrasts two sets of 1,800 responses, whose information is about 0.19 apiece.
    assert np.allclose(full["sd"], np.sqrt(2 / (1800 * 0.19)), rtol=0.2)
    assert (np.abs(full["estimate"] - [1, -1]) < 3 * full["sd"]).all()
    assert "misses the composite" in as_data.summary() and "On no item" in two_stage.summary()


@pytest.mark.parametrize(
    ("stage", "search", "failure"),
    [
        (rasch, "climb", lambda actual: {"position": actual.position + 0.2}),
        (first_stage, "estimate_parameters", lambda actual: {"converged": False}),
    ],
)
def test_one_failed_bootstrap_refit_is_reported(stage, search, failure, monkeypatch):
    original, calls = getattr(stage, search), count()

    def run_with_one_failure(*arguments, **options):
        actual = original(*arguments, **options)
        return replace(actual, **failure(actual)) if next(calls) == 7 else actual

    monkeypatch.setattr(stage, search, run_with_one_failure)
    actual = link(COMPOSITE, SCORES, composite_scale="rasch", bootstrap=50, folds=2)
    assert not actual.converged
    assert actual.warnings[0].startswith("Up to 1 bootstrap refit of")


def test_pure_products_intervals_reach_the_bounds():
    result = link(SCORES["A"] * SCORES["B"], SCORES, subtask_scale="rasch", bootstrap=50)
    g, a = result.endpoints().iloc[0], result.endpoints().iloc[1]
    assert result.converged
    assert (g["lower"], a["upper"]) == (0, 1)


def test_new_persons_are_predicted_from_their_own_responses(result):
    all_predictions = result.predict_items(SCORES)
    assert all_predictions["predicted"].mean() == pytest.approx(COMPOSITE.mean(), abs=0.01)
    shuffled = {
        name: pd.DataFrame(table[:1], columns=ITEMS).iloc[:, ::-1] for name, table in SCORES.items()
    }
    assert np.allclose(
        result.predict_items(shuffled)["predicted"][::-1], all_predictions["predicted"][:12]
    )
    with pytest.raises(InputError, match='no item "new"'):
        result.predict_items({name: table.assign(new=1) for name, table in shuffled.items()})
    with pytest.raises(InputError, match="fitted to Rasch probabilities"):
        result.predict({"A": [1], "B": [0]})


def test_missing_responses_and_constant_items_are_counted():
    scores = {name: table.copy() for name, table in SCORES.items()}
    scores["A"][:, 3], scores["A"][0], scores["B"][1, :5] = 1, np.nan, np.nan
    result = link(COMPOSITE, scores, subtask_scale="rasch", composite_scale="rasch", bootstrap=50)
    assert result.to_dict()["rows"] == 299 * 11
    assert 'no Rasch difficulty for "item4"' in result.summary()
    assert "5 responses missing" in result.summary()
    assert np.isfinite(result.coefficients().iloc[:, 2:]).all(axis=None)


@pytest.mark.parametrize(
    ("second", "message"),
    [(0 * SCORES["A"], 'Subtask "B" is constant'), (SCORES["A"], "is identical to")],
)
def test_degenerate_subtask_error_names_the_subtask(second, message):
    with pytest.raises(InputError, match=message):
        link(COMPOSITE, SCORES | {"B": second}, subtask_scale="rasch")


@pytest.mark.slow
def test_bootstrap_interval_coverage_exceeds_90_percent():
    covered = []
    for seed in range(150):
        endpoints = link(
            *simulate_traits(seed), subtask_scale="rasch", bootstrap=50, folds=2
        ).endpoints()[:2]
        covered.append((endpoints["lower"] < [0.2, 0.85]) & (endpoints["upper"] > [0.2, 0.85]))
    assert (np.mean(covered, axis=0) > 0.9).all()


def test_guttman_pattern_raises_input_error():
    ability = np.random.default_rng(0).normal(size=(100, 1))
    with pytest.raises(InputError, match="no finite scale"):
        fit_rasch((ability > np.linspace(-1, 1, 12)).astype(float), ITEMS, "The subtask")
