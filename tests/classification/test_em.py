"""Maximum likelihood with saturated profiles."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

import cogdiag as cd
from cogdiag.fitting.target import ModelTarget
from cogdiag.inference.modes import curvature
from cogdiag.inference.optimise import squarem
from cogdiag.inference.target import value_and_gradient
from cogdiag.models.classification.em import isotonic
from cogdiag.studies.examples.assembly import Q, assembly


@pytest.mark.parametrize(
    ("model", "name"),
    [(cd.DINA, "ecpe"), (cd.DINO, "ecpe"), (cd.DINA, "fraction")],
)
def test_reaches_the_reference_estimates(model, name, real_data, reference):
    expected = json.loads((reference / "maximum_likelihood.json").read_text())[model.name][name]
    folder = real_data / name
    fit = cd.fit(model(folder / "q.csv"), folder / "responses.csv", method="ml")
    assert fit.converged
    assert fit.summary.loglik > expected["loglik"] - 0.001
    assert fit.estimate["guessing"] == pytest.approx(expected["guess"], abs=0.002)
    assert fit.estimate["slip"] == pytest.approx(expected["slip"], abs=0.002)


@pytest.mark.parametrize(("monotone", "loglik"), [(False, -42738.560), (True, -42739.71)])
def test_gdina_reaches_the_reference_likelihood(monotone, loglik, real_data):
    folder = real_data / "ecpe"
    fit = cd.fit(
        cd.GDINA(folder / "q.csv", monotone=monotone), folder / "responses.csv", method="ml"
    )
    assert fit.converged
    assert fit.summary.loglik == pytest.approx(loglik, abs=0.005)
    assert any("Mastery lowers" in text for text in fit.warnings) != monotone


def test_monotone_gdina_converges_where_many_cells_tie():
    fit = cd.fit(cd.GDINA(Q, profiles="saturated"), assembly().data, method="ml")
    success = fit.estimate["success"]
    [problem] = fit.summary.problems  # none about the search
    assert "too few data" in problem
    assert (success[:, None] >= success[fit.model.structure.maps.below] - 1e-12).all()
    assert any("no standard error" in text for text in fit.warnings)


@given(st.integers(0, 10**6))
def test_the_ordered_fit_is_feasible_and_cannot_be_improved(seed):
    rng, below = np.random.default_rng(seed), cd.GDINA(np.ones((1, 4))).structure.maps.below
    values, weights = rng.random(16).round(1), 10 ** rng.uniform(-3, 0, 16)
    fitted = isotonic(values, weights, below)
    steps = (np.eye(16)[below] - np.eye(16)[:, None]).reshape(-1, 16)
    assert (steps @ fitted).max() < 1e-7
    slope = weights * (fitted - values)
    assert linprog(slope, steps, np.zeros(len(steps)), bounds=(0, 1)).fun > slope @ fitted - 1e-7


def test_extrapolation_beats_plain_em():
    densities = np.exp(-((np.random.default_rng(0).normal(0.2, 1, (500, 1)) - [0, 0.5]) ** 2) / 2)
    calls = []

    def step(weights):
        calls.append(weights)
        joint = densities * weights / weights.sum()
        return np.log(joint.sum(1)).sum(), (joint / joint.sum(1, keepdims=True)).mean(0)

    found, plain = squarem(step, np.array([0.99, 0.01]), tolerance=1e-10), np.array([0.99, 0.01])
    for _ in range(3 * len(calls)):
        value, plain = step(plain)
    assert found.converged
    assert found.value > value
    assert step(found.position)[1] == pytest.approx(found.position, abs=1e-7)


def test_outer_products_estimate_the_curvature():
    q = np.array([[1, 0], [0, 1], [1, 1]] * 3)
    case = cd.simulate(
        cd.DINA(q), 40_000, parameters={"guessing": 0.2, "slip": 0.1, "class_weight": 1}
    )
    case.data.responses[::3, :2] = -1
    em = case.model.em()
    truth = case.model.space("ml").unconstrain(em.free(em.pack(case.parameters)))
    target = ModelTarget(case.model, "ml", case.model.observations(case.data), len(q), truth)
    gradient, products = target.ascent.outer_products(truth)
    assert gradient == pytest.approx(value_and_gradient(target.density, truth)[1], abs=1e-4)
    exact = curvature(target.density, truth, len(truth), 1e-6)
    scale = np.sqrt(np.outer(exact.diagonal(), exact.diagonal()))
    assert np.abs((products - exact) / scale).max() < 0.06
