"""An exact test of whether ranks are uniform, for simulation-based calibration.

If the truth is drawn from the prior and the posterior is right, the truth's rank among 99
posterior draws is uniform on 0…99. The statistic is the smallest binomial tail probability of the
ranks' cumulative counts at 5, 10, … 95, so a shift, a wrong spread and a wrong tail all show.
"""

import numpy as np

RANKED_DRAWS = 99
BINS = 20
LEVEL = 0.05
"""The chance that a right engine fails, over all quantities together."""
EDGES = np.arange(1, BINS) / BINS


def cumulative_counts(ranks: np.ndarray) -> np.ndarray:
    """How many ranks lie below each of the `EDGES`."""
    return np.bincount(ranks * BINS // (RANKED_DRAWS + 1), minlength=BINS).cumsum()[:-1]


def _tails(size: int) -> np.ndarray:
    """(edges, size + 1): the smaller tail probability of each possible count."""
    from scipy.stats import binom

    counts, chance = np.arange(size + 1), EDGES[:, None]
    return np.minimum(binom.cdf(counts, size, chance), binom.sf(counts - 1, size, chance))


def _chance_of_leaving(allowed: np.ndarray) -> float:
    """That uniform ranks give a cumulative count outside (edges, size + 1) `allowed`.

    Multinomial counts are independent Poisson counts given their total, so each bin is one
    convolution. Adding up what leaves, and not what stays, keeps small chances accurate.
    """
    from scipy.stats import poisson

    size = allowed.shape[1] - 1
    counts = np.arange(size + 1)
    step = np.trim_zeros(poisson.pmf(counts, size / BINS), "b")
    inside, left = np.ones(1), 0.0
    for edge, fine in zip(EDGES, allowed, strict=True):
        reached = np.zeros(size + 1)
        moved = np.convolve(inside, step)[: size + 1]
        reached[: len(moved)] = moved
        left += reached[~fine] @ poisson.pmf(size - counts[~fine], size * (1 - edge))
        inside = reached * fine
    return min(1.0, float(left / poisson.pmf(size, size)))


def uniformity(ranks: np.ndarray) -> float:
    """The p-value of these ranks."""
    tails = _tails(len(ranks))
    smallest = tails[np.arange(BINS - 1), cumulative_counts(ranks)].min()
    return _chance_of_leaving(tails > smallest * (1 + 1e-9))


def band(size: int, level: float) -> tuple[np.ndarray, np.ndarray]:
    """The least and greatest cumulative counts of `size` ranks whose p-value exceeds `level`."""
    tails = _tails(size)
    low, high = 0.0, 0.5
    for _ in range(40):
        middle = (low + high) / 2
        low, high = (middle, high) if _chance_of_leaving(tails > middle) <= level else (low, middle)
    allowed = tails > low
    return allowed.argmax(1), size - allowed[:, ::-1].argmax(1)


def holm(p_values: np.ndarray) -> np.ndarray:
    """Holm's adjustment, which holds the level however the quantities depend on each other."""
    order = np.argsort(p_values)
    adjusted = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)[np.argsort(order)]
