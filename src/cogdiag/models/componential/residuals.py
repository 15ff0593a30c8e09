"""Coordinates in which NUTS samples item residuals e ~ N(0, s²).

A residual is sampled as its standard score under the product of its prior and the *guide*, a
normal approximation to the likelihood of its item's difficulty. That is non-centred for an item
with few answers and centred for one with many. The guide changes the coordinates only, never the
posterior.
"""

from typing import NamedTuple

import numpy as np

from cogdiag.numerics.constraints import Array


class ResidualGuide(NamedTuple):
    """The (R,) precisions and maximisers of the difficulties' approximate likelihoods."""

    precision: Array
    difficulty: Array


def _condition_on_guide(predicted: Array, sd: Array, guide: ResidualGuide) -> tuple[Array, Array]:
    """Return the mean and SD of e / s under the product of the prior and the guide."""
    variance = 1 / (1 + guide.precision * sd**2)
    return variance * guide.precision * sd * (guide.difficulty - predicted), variance**0.5


def expand_residual_scores(
    scores: Array, predicted: Array, sd: Array, guide: ResidualGuide
) -> tuple[Array, Array]:
    """Return the residuals at these `scores`, and the scores' log prior density."""
    mean, scale = _condition_on_guide(predicted, sd, guide)
    standardized = mean + scale * scores
    log_prior = scale.__array_namespace__().log(scale) - standardized**2 / 2
    return sd * standardized, log_prior.sum()


def compute_residual_scores(
    residuals: np.ndarray, predicted: np.ndarray, sd: np.ndarray, guide: ResidualGuide
) -> np.ndarray:
    """Invert `expand_residual_scores`."""
    mean, scale = _condition_on_guide(predicted, sd, guide)
    return (residuals / sd - mean) / scale


def estimate_guide(
    residuals: np.ndarray,
    predicted: np.ndarray,
    sd: np.ndarray,
    score_variances: np.ndarray,
    guide: ResidualGuide,
) -> ResidualGuide:
    """Return the guide that reproduces the posterior's mode and variances.

    `residuals` are those at the mode. `score_variances` are those of their scores under `guide`,
    given the coefficients and `sd`.
    """
    relative_variance = score_variances * _condition_on_guide(predicted, sd, guide)[1] ** 2
    signal_to_noise = np.maximum(1 / relative_variance - 1, 1e-3)
    difficulty = predicted + residuals * (1 + 1 / signal_to_noise)
    return ResidualGuide(signal_to_noise / sd**2, difficulty)
