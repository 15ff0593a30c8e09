"""The engines on densities whose answers are known. No model is involved."""

from dataclasses import dataclass, replace

import jax.numpy as jnp
import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy.signal import lfilter

from cogdiag.inference import chains, convergence, maximum_likelihood, nuts
from cogdiag.inference.metric import rounding
from cogdiag.inference.normal_approximation import wald_limits
from cogdiag.inference.optimise import lbfgs
from cogdiag.numerics.compiling import array_tree

MEAN = np.array([1.0, -2.0, 0.5])
COVARIANCE = np.array([[4.0, 0.19, 0.0], [0.19, 0.01, 0.0], [0.0, 0.0, 1.0]])


@array_tree
class Quadratic:
    """`tilt` stands for a quadrature's error, and `wall` is where the density ends."""

    precision: np.ndarray
    tilt: float = 0.0
    wall: float = 1e9

    def __call__(self, x):
        value = -(x - MEAN) @ self.precision @ (x - MEAN) / 2 + self.tilt * x[2]
        return jnp.where(x[2] < self.wall, value, -jnp.inf)

    def pilot(self):
        return None


@dataclass(frozen=True)
class Known:
    density: Quadratic
    can_refine: bool = True
    bounded = np.zeros(3, bool)
    ascent = None
    costly = False

    @property
    def rough(self):
        return self.density

    def reported(self, positions):
        return positions

    def centred(self, position):
        return self

    def error(self, positions, log_densities):
        return float(np.std(self.density.tilt * positions[:, 2]))

    def refined(self, position):
        finer = replace(self.density, tilt=self.density.tilt / 100)
        return replace(self, density=finer) if self.can_refine else None


NORMAL = Quadratic(np.linalg.inv(COVARIANCE))


def sample(target, draws=500, extend=True, seed=0, progress=lambda *_: None):
    rng = np.random.default_rng(seed)
    options = {"chains": 4, "draws": draws, "extend": extend, "rng": rng, "progress": progress}
    return nuts.sample(target, [np.zeros(3)], **options)


def test_nuts_finds_a_normal_s_mean_and_covariance():
    found = sample(Known(NORMAL), draws=2000)
    draws, sd = np.vstack(found.draws.positions), np.sqrt(COVARIANCE.diagonal())
    assert not found.problems
    np.testing.assert_allclose((draws.mean(0) - MEAN) / sd, 0, atol=0.05)
    np.testing.assert_allclose((np.cov(draws.T) - COVARIANCE) / np.outer(sd, sd), 0, atol=0.08)


def test_sampling_extends_until_it_can_be_trusted():
    assert "Too few effective draws" in " ".join(sample(Known(NORMAL), 40, extend=False).problems)
    found = sample(Known(NORMAL), draws=40)
    assert not found.problems
    assert found.mixing.min_ess >= 400


def test_the_seed_alone_fixes_the_draws(monkeypatch):
    first = sample(Known(NORMAL), 100, extend=False).draws.positions
    monkeypatch.setattr(chains, "_SECONDS_PER_CALL", 0)
    monkeypatch.setattr(chains, "get_cpu_count", lambda: 1)
    np.testing.assert_array_equal(sample(Known(NORMAL), 100, extend=False).draws.positions, first)
    assert (sample(Known(NORMAL), 100, extend=False, seed=1).draws.positions != first).all()


def test_a_coarse_quadrature_is_refined_or_reported():
    coarse = replace(NORMAL, tilt=1.0)
    found = sample(Known(coarse))
    assert not found.problems
    assert found.draws.positions[..., 2].mean() == pytest.approx(MEAN[2], abs=0.1)
    assert "not accurate enough" in sample(Known(coarse, can_refine=False)).problems[0]


def test_divergences_that_smaller_steps_do_not_cure_are_reported():
    found = sample(Known(replace(NORMAL, wall=2.0)), 200, extend=False)
    assert "diverged" in found.problems[-1]


@pytest.mark.parametrize("persistence", [-0.5, 0.0, 0.9])
@pytest.mark.parametrize("length", [101, 500])
def test_rhat_and_ess_are_arviz_s(persistence, length):
    noise = np.random.default_rng(0).normal(size=(5, 4, length))
    draws = np.exp(lfilter([1], [1, -persistence], noise)).round(2)  # skewed, and with ties
    draws[0, 0] += 1
    ours = convergence.Mixing.of(np.moveaxis(draws, 0, -1))
    tail = array_stats.ess(draws, method="tail", prob=(0.05, 0.95))
    np.testing.assert_allclose(ours.rhat, array_stats.rhat(draws), rtol=1e-9)
    np.testing.assert_allclose(ours.bulk_ess, array_stats.ess(draws, method="bulk"), rtol=1e-2)
    np.testing.assert_allclose(ours.tail_ess, tail, rtol=1e-2)


def test_a_frozen_chain_is_seen():
    positions = np.random.default_rng(0).normal(size=(4, 100, 2))
    positions[2] = 0.1
    assert convergence.stuck_chains(positions) == [3]


def test_few_draws_round_a_normal_posterior():
    draws = np.random.default_rng(0).multivariate_normal(np.zeros(3), COVARIANCE, size=400)
    gradients = -draws @ NORMAL.precision
    factor = rounding(draws, gradients, np.stack([draws.var(0), gradients.var(0)])).factor
    assert np.linalg.cond(factor.T @ NORMAL.precision @ factor) < 1.3


def maximise(density):
    rng = np.random.default_rng(0)
    return maximum_likelihood.maximise(Known(density), [np.zeros(3)], rng, lambda *_: None)


def test_maximum_likelihood_gives_wald_errors():
    normal = maximise(NORMAL).approximation
    sd = normal.errors(lambda x: x)
    np.testing.assert_allclose(normal.centre, MEAN, atol=1e-4)
    np.testing.assert_allclose(sd, np.sqrt(COVARIANCE.diagonal()), rtol=1e-4)


@pytest.mark.parametrize(
    ("estimate", "error", "low", "high", "expected"),
    [
        (1.0, 0.5, -np.inf, np.inf, 1 + 0.98 * np.array([-1, 1])),
        (2.0, 0.5, 0, np.inf, 2 * np.exp([-0.49, 0.49])),
        (0.6, 0.1, -1, 1, np.tanh(np.arctanh(0.6) + np.array([-0.196, 0.196]) / 0.64)),
        (0.002, 0.01, 0, 1, [0, 0.0508]),  # the plain logit interval would reach 0.97
    ],
)
def test_intervals_keep_to_a_parameter_s_range(estimate, error, low, high, expected):
    found = wald_limits(estimate, error, low, high)
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_what_the_data_do_not_determine_gets_no_error():
    normal = maximise(Quadratic(np.array([[1.0, 1, 0], [1, 1, 0], [0, 0, 4]]))).approximation
    sd = normal.errors(lambda x: np.column_stack([x, x[:, 0] + x[:, 1]]))
    np.testing.assert_allclose(sd, [np.nan, np.nan, 0.5, 1.0], rtol=1e-4)


def test_lbfgs_reports_scipy_s_failure():
    def evaluate_with_wrong_gradient(x):
        return -(x @ x), 2 * x

    assert lbfgs(lambda x: (-(x @ x), -2 * x), np.ones(2)).converged
    assert not lbfgs(evaluate_with_wrong_gradient, np.ones(2)).converged
    undefined = lbfgs(lambda x: (np.nan, x), np.ones(2))
    assert (undefined.converged, undefined.value) == (False, -np.inf)
