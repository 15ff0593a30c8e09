"""Default priors neither depend on how Q is coded nor overrule the items."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from fits import Q, fitted, simulated
from hypothesis import given
from hypothesis import strategies as st

import cogdiag as cd
from cogdiag.fitting.target import ModelTarget
from cogdiag.inference.power_scaling import compute_prior_sensitivity
from cogdiag.inference.target import log_density
from cogdiag.models.calls import parameters_at

CASES = Path(__file__).parents[1] / "cases"


def fit_rule(case, q_name, rule, method="nuts", **options):
    model = cd.LLTM(CASES / case / q_name, **options)
    fit = cd.fit(model, CASES / case / "responses.csv", method=method)
    assert fit.converged
    return fit, fit.parameters().set_index("name").loc[rule]


@pytest.mark.parametrize("method", ["nuts", "ml"])
def test_offset_weights_give_the_same_effect(method):
    plain, offset = (
        fit_rule("offset-weights", name, "r3", method)[1]
        for name in ("q_from_0.csv", "q_from_2000.csv")
    )
    assert offset["lower"] < 0.3 < offset["upper"]
    assert offset["lower"] > 0
    columns = ["estimate", "lower", "upper"]
    np.testing.assert_allclose(
        offset[columns].astype(float), plain[columns].astype(float), atol=0.02
    )


def test_narrow_weights_do_not_shrink_the_effect():
    row = fit_rule("narrow-weights", "q.csv", "similarity")[1]
    assert row["lower"] < 8 < row["upper"]


@given(
    column=st.integers(0, 3),
    shift=st.floats(-3000, 3000),
    log_scale=st.floats(-9, 9),
    sign=st.sampled_from([-1, 1]),
    interactions=st.sampled_from([(), ("a:b",)]),
)
def test_shifting_or_rescaling_a_column_changes_no_prediction(
    column, shift, log_scale, sign, interactions
):
    """Each posterior has the same density at the same difficulties, up to a constant."""
    weights = Q.weights.copy()
    weights[:, column] = sign * np.exp(log_scale) * (weights[:, column] + shift)
    data, results = simulated("lltm").data, []
    for q in (Q, replace(Q, weights=weights)):
        model = cd.LLTM(q, interactions=interactions).resolve(data, "nuts")
        size = model.space("nuts").size
        positions = 0.5 * np.random.default_rng(0).standard_normal((3, size))
        if q is not Q:
            positions[:, [column, *([4] if interactions and column < 2 else [])]] *= sign
        target = ModelTarget(model, "nuts", model.observations(data), 16, np.zeros(size), 2)
        parameters = parameters_at(target.equations, positions)
        coefficients = np.hstack([parameters["rule_difficulty"], parameters["intercept"]])
        predicted = coefficients @ model.difficulties.components[0].design.T
        results.append((predicted, [log_density(target.density, x) for x in positions]))
    np.testing.assert_allclose(results[0][0], results[1][0], atol=1e-4)
    assert np.ptp(np.subtract(results[0][1], results[1][1])) < 1e-3


def test_offset_column_beside_one_hot_rules_keeps_its_effect():
    levels, amount = np.eye(2)[np.arange(16) % 2], np.arange(16.0) // 2
    q = cd.QMatrix(Q.items, ("x", "y", "year"), np.column_stack([levels, amount]))
    truth = {"rule_difficulty": [-1.5, -0.5, 0.3], "trait_sd": 1}
    data = cd.simulate(cd.LLTM(q), 400, parameters=truth).data
    fit = cd.fit(cd.LLTM(replace(q, weights=q.weights + np.array([0, 0, 2000]))), data)
    assert fit.estimate["rule_difficulty"][2] == pytest.approx(0.3, abs=0.04)


def test_constant_column_is_reported_as_the_intercept():
    q = replace(Q, rules=("one", *Q.rules), weights=np.column_stack([np.ones(16), Q.weights]))
    fit, plain = cd.fit(cd.LLTM(q), simulated("lltm").data, method="ml"), fitted("lltm", "ml")
    table = fit.parameters().set_index("name")
    assert table["parameter"]["one"] == "intercept"
    assert table["estimate"]["one"] == pytest.approx(plain.estimate["intercept"][0], abs=1e-3)
    assert fit.persons()["one_mastery"].isna().all()
    assert "one" not in set(cd.diagnose(fit).skills["skill"])


@pytest.mark.slow
@pytest.mark.parametrize(("name", "value"), [("guessing", 0.5), ("discrimination", 3.0)])
def test_shared_priors_learn_their_location(name, value):
    q = replace(Q, items=tuple(f"i{j}" for j in range(32)), weights=np.tile(Q.weights, (2, 1)))
    model = cd.LLTM2PL(q, guessing="item")
    truth = {"rule_difficulty": [1.2, -1, 0.8, 1.5], "intercept": -0.6, "guessing": 0.2}
    truth |= {"discrimination": 1.5, name: value}
    fit = cd.fit(model, cd.simulate(model, 1000, parameters=truth).data)
    assert fit.estimate[name].mean() == pytest.approx(value, rel=0.12)


def test_prior_sensitivity_of_a_conjugate_normal():
    """The prior N(0, 1) and a likelihood centred at 2 with precision 3 give N(1.5, 0.5²)."""
    draws = np.random.default_rng(0).normal(1.5, 0.5, (200_000, 1))
    sensitivity = compute_prior_sensitivity(draws, -(draws[:, 0] ** 2) / 2, np.array([200_000]))
    shift, share = 0.5 * 1.5, 0.25
    assert sensitivity.value[0] == pytest.approx(np.sqrt(shift**2 + share**2 / 2), abs=0.02)


def test_fit_names_the_rule_that_a_given_prior_overrules():
    priors = {"rule_difficulty": "normal(0, 1)", "intercept": "normal(0, 2)"}
    fit, row = fit_rule("offset-weights", "q_from_2000.csv", "r3", priors=priors)
    assert row["prior_sensitivity"] > 0.5
    assert any("depend on the priors" in text and '"r3"' in text for text in fit.warnings)
    assert not any("depend on the priors" in text for text in fitted("lltm").warnings)
