"""Predicting another response of a known person: WAIC per response, given the person's state."""

from typing import NamedTuple

import numpy as np

from cogdiag.analysis.sample import Sample


class Waic(NamedTuple):
    """On the deviance scale. The standard error treats persons, not responses, as independent."""

    waic_conditional: float
    waic_se: float
    p_waic: float


def conditional_waic(sample: Sample, draws: int, rng: np.random.Generator) -> Waic:
    responses = sample.data.responses
    sign, answered = np.where(responses == 1, -1.0, 1.0), responses >= 0
    chance, total, squared = np.zeros((3, *responses.shape))
    for parameters, states in sample.states(draws, rng):
        logit = sample.responses(parameters, states).logit
        likelihood = 1 / (1 + np.exp(np.minimum(sign * logit, 700)))
        logarithm = np.log(likelihood)
        chance += likelihood
        total += logarithm
        squared += logarithm * logarithm
    penalty = (answered * (squared - total**2 / draws) / (draws - 1)).sum(1)
    each = -2 * ((answered * np.log(chance / draws)).sum(1) - penalty)
    everyone = sample.everyone
    # Scaled up from a sample, the total is as uncertain as that sample's mean.
    error = everyone * each.std(ddof=1) / np.sqrt(len(each))
    return Waic(everyone * each.mean(), error, everyone * penalty.mean())
