import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp

from cogdiag.numerics import batches, constraints, contraction, quadrature
from cogdiag.numerics.compiling import compiled

seeds = st.integers(0, 2**32 - 1)


@pytest.mark.parametrize(
    "kind",
    [constraints.Real, constraints.Positive, constraints.SoftPositive, constraints.Probability],
)
@given(x=st.floats(-8, 8))
def test_scalar_constraints_invert_and_know_their_jacobian(kind, x):
    value, log_jacobian = kind().constrain(np.array([x]), (1,))
    up, down = (kind().constrain(np.array([x + h]), (1,))[0] for h in (1e-4, -1e-4))
    assert log_jacobian == pytest.approx(np.log((up - down)[0] / 2e-4), abs=1e-6)
    assert kind().unconstrain(value)[0] == pytest.approx(x, abs=1e-8)


@given(seeds, st.integers(2, 5))
def test_correlation_factor_inverts_and_knows_its_jacobian(seed, size):
    kind, shape = constraints.CorrelationFactor(), (size, size)
    x = np.random.default_rng(seed).normal(size=kind.size(shape))

    def correlations(x):
        factor = kind.constrain(x, shape)[0]
        return (factor @ factor.T)[np.tril_indices(size, -1)]

    factor, log_jacobian = kind.constrain(x, shape)
    slopes = [(correlations(x + h) - correlations(x - h)) / 2e-6 for h in 1e-6 * np.eye(len(x))]
    assert log_jacobian == pytest.approx(np.linalg.slogdet(slopes)[1], abs=1e-4)
    np.testing.assert_allclose((factor**2).sum(1), 1)
    np.testing.assert_allclose(kind.unconstrain(factor), x, atol=1e-7)


@given(seeds, st.floats(0, 300), st.sampled_from([1e-2, 1e-4, 1e-6]))
def test_the_grid_integrates_a_posterior_to_about_its_tolerance(seed, information, tolerance):
    centre = np.random.default_rng(seed).uniform(-1.5, 1.5)
    step = quadrature.trapezoid_step(np.array([information]), tolerance)
    nodes, log_weights = quadrature.ball_grid(step, quadrature.ball_radius(1, tolerance, 2))
    found = logsumexp(log_weights - information * (nodes[0] - centre) ** 2 / 2)
    exact = -(np.log1p(information) + information * centre**2 / (1 + information)) / 2
    assert abs(found - exact) < 2.5 * tolerance**0.9


@compiled
def _total_and_gradient(table, patterns):
    def term(table, _, rows):
        return contraction.contract(table, rows["x"])

    return jax.value_and_grad(lambda table: patterns.total(term, table, None))(table)


@pytest.mark.parametrize("cells_per_person", [1, 10**6], ids=["one chunk", "many chunks"])
@pytest.mark.parametrize("scale", [1, 500], ids=["short test", "products would underflow"])
def test_the_contraction_gives_likelihoods_and_expected_counts(cells_per_person, scale):
    rng = np.random.default_rng(0)
    rows = contraction.indicators(rng.integers(-1, 2, size=(300, 4)), complete=False)
    table = -scale * rng.random((9, 16))
    patterns = batches.Patterns.of({"x": rows}, cells_per_person)
    value, gradient = _total_and_gradient(table, patterns)
    each = logsumexp(rows @ table, axis=1)
    assert value == pytest.approx(each.sum(), rel=1e-12)
    np.testing.assert_allclose(gradient, rows.T @ np.exp(rows @ table - each[:, None]), atol=1e-9)


@given(seeds, st.integers(1, 200))
def test_patterns_keep_every_person_in_any_order(seed, persons):
    rng = np.random.default_rng(seed)
    rows = {
        "x": rng.integers(2, size=(persons, 5), dtype="i1"),
        "t": rng.integers(2, size=persons) / 3,
    }
    one = batches.Patterns.of(rows, 50_000)
    other = batches.Patterns.of(batches.take(rows, rng.permutation(persons)), 50_000)
    assert (one.weights * one.rows["t"])[: one.used].sum() == pytest.approx(rows["t"].sum())
    np.testing.assert_array_equal(one.rows["x"], other.rows["x"])
    np.testing.assert_array_equal(one.weights, other.weights)
