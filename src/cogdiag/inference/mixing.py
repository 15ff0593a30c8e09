"""Rank-normalised split R-hat, and bulk and tail ESS (Vehtari et al. 2021).

ArviZ computes the same, and the tests hold these to it. They are written out because importing
it takes a fifth of a typical fit. Arrays are (parameter, chain, draw).
"""

import numpy as np
import pandas as pd
from scipy.special import ndtri


def _split(draws: np.ndarray) -> np.ndarray:
    half = draws.shape[2] // 2
    return np.concatenate([draws[..., :half], draws[..., -half:]], axis=1)


def _normal_scores(draws: np.ndarray) -> np.ndarray:
    ranks = pd.DataFrame(draws.reshape(len(draws), -1).T).rank().to_numpy().T
    return ndtri((ranks - 3 / 8) / (ranks.shape[1] + 1 / 4)).reshape(draws.shape)


def _variances(draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean variance within chains, and the estimate that adds the variance between them."""
    within = draws.var(2, ddof=1).mean(1)
    return within, within * (1 - 1 / draws.shape[2]) + draws.mean(2).var(1, ddof=1)


def _rhat(draws: np.ndarray) -> np.ndarray:
    within, pooled = _variances(draws)
    return np.sqrt(pooled / within)


def _ess(draws: np.ndarray) -> np.ndarray:
    """By Geyer's initial monotone sequence of sums of neighbouring autocorrelations."""
    length, total = draws.shape[2], draws[0].size
    power = np.abs(np.fft.rfft(draws - draws.mean(2, keepdims=True), 2 * length)) ** 2
    covariance = np.fft.irfft(power.mean(1))[:, : (length - 1) // 2 * 2] / length
    within, pooled = _variances(draws)
    correlation = 1 - (within[:, None] - covariance) / pooled[:, None]
    correlation[:, 0] = 1
    pairs = np.minimum.accumulate(correlation[:, ::2] + correlation[:, 1::2], axis=1)
    pairs[:, -1] = 0
    following = correlation[np.arange(len(draws)), 2 * (pairs <= 0).argmax(1)]
    time = 2 * np.maximum(pairs, 0).sum(1) - 1 + np.maximum(following, 0)
    return total / np.maximum(time, 1 / np.log10(total))


def diagnose(draws: np.ndarray) -> np.ndarray:
    """(3, parameter): R-hat, bulk ESS and tail ESS."""
    halves = _split(draws)
    scores = _normal_scores(halves)
    folded = _normal_scores(np.abs(halves - np.median(halves, axis=(1, 2), keepdims=True)))
    limits = np.quantile(draws, [0.05, 0.95], axis=(1, 2), keepdims=True)
    with np.errstate(all="ignore"):
        tails = [_ess((halves <= limit).astype(float)) for limit in limits]
        return np.stack([np.fmax(_rhat(scores), _rhat(folded)), _ess(scores), np.fmin(*tails)])
