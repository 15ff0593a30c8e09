"""How much each posterior summary depends on the prior (Kallioinen et al., 2023)."""

from typing import NamedTuple

import numpy as np


class PriorSensitivity(NamedTuple):
    """By parameter: the sensitivity, and its Monte Carlo standard error."""

    value: np.ndarray
    monte_carlo_error: np.ndarray


def compute_prior_sensitivity(
    draws: np.ndarray, log_prior: np.ndarray, effective_sizes: np.ndarray
) -> PriorSensitivity:
    """Return how fast each marginal posterior changes as the prior is raised to a power α.

    `draws` are (draw_count, parameter_count), and `log_prior` is the log prior density at each.
    At α = 1, the derivative of a posterior mean is its covariance with the log prior. For a
    normal posterior, `shift` is how many posterior SDs the prior moves the mean, and `share` is
    the prior's share of the precision. The sensitivity √(shift² + share² / 2) is the Fisher-Rao
    length of that change: 0 where the prior is irrelevant, and 0.71 where there are no data.
    """
    sd = draws.std(0)
    scores = (draws - draws.mean(0)) / np.where(sd > 0, sd, np.nan)
    centered = log_prior - log_prior.mean()
    shift, share = centered @ scores / len(draws), -centered @ scores**2 / len(draws)
    return PriorSensitivity(np.sqrt(shift**2 + share**2 / 2), centered.std() / effective_sizes**0.5)
