"""Classification models the slow way: every profile, every cell, and a dense grid of traits."""

from itertools import combinations, product

import numpy as np
from scipy import special, stats

from cogdiag.persons.calibration import Calibration
from cogdiag.persons.posterior import Persons


def persons_at(model, parameters, data):
    """The code under test, at one set of parameters."""
    draws = {name: value[None] for name, value in parameters.items()}
    return Persons(Calibration(model, parameters, draws, 1e-5), model.match(data))


def success_by_profile(q, rule, success):
    """(P, J) chances and the (P, K) profiles. `success` lists each item's groups in turn."""
    profiles = np.array(list(product([0, 1], repeat=q.shape[1])))
    chance, first = np.empty((len(profiles), len(q))), 0
    for j, needs in enumerate(q.astype(bool)):
        for p, has in enumerate(profiles[:, needs]):
            pattern = sum(int(bit) << k for k, bit in enumerate(has))
            group = {"dina": all(has), "dino": any(has), "gdina": pattern}[rule]
            chance[p, j] = success[first + group]
        first += 2 ** needs.sum() if rule == "gdina" else 2
    return chance, profiles


def accuracy_likelihood(chance, responses):
    """(P,) for one person."""
    seen = responses >= 0
    return np.where(responses[seen] == 1, chance[:, seen], 1 - chance[:, seen]).prod(1)


def profiles_given_ability(parameters, profiles, ability):
    """(G, P)"""
    logit = np.outer(ability, parameters["attribute_slope"]) - parameters["attribute_difficulty"]
    mastery = special.expit(logit)[:, None]
    return np.where(profiles == 1, mastery, 1 - mastery).prod(-1)


def compute_log_linear_probabilities(parameters, profiles):
    """Return the (P,) probabilities, term by term."""
    log_weights = []
    for x in profiles - 0.5:
        pair_products = [x[k] * x[m] for k, m in combinations(range(len(x)), 2)]
        pair_term = np.dot(parameters.get("attribute_interaction", []), pair_products)
        log_weights.append(parameters["attribute_main_effect"] @ x + pair_term)
    return special.softmax(log_weights)


def _process(parameters, data, n):
    """For each channel, the log-likelihood of person n as a function of its trait."""

    def times(speed):
        seen = ~np.isnan(data.times[n])
        mean = parameters["time_intensity"][seen] - speed[:, None]
        sd = 1 / parameters["time_precision"][seen]
        return stats.norm.logpdf(np.log(data.times[n, seen]), mean, sd).sum(1)

    def fixations(engagement):
        seen = ~np.isnan(data.fixations[n])
        mean = np.exp(parameters["visual_intensity"][seen] + engagement[:, None])
        shape = parameters["fixation_shape"][seen]
        return stats.nbinom.logpmf(data.fixations[n, seen], shape, shape / (shape + mean)).sum(1)

    return [f for f in (times, fixations) if getattr(data, f.__name__) is not None]


def person_posterior(model, parameters, data, n, nodes=300):
    """Person n's log-likelihood and posterior summaries under a model with process channels.

    The process traits lie on an even grid with zero between nodes. Ability given those is normal.
    """
    covariance, channels = parameters["person_covariance"], _process(parameters, data, n)
    axes = [np.linspace(-6, 6, nodes) * sd for sd in np.sqrt(covariance.diagonal()[1:])]
    traits = np.stack([a.ravel() for a in np.meshgrid(*axes, indexing="ij")], axis=1)
    log_weight = stats.multivariate_normal(cov=covariance[1:, 1:]).logpdf(traits)
    log_weight += sum(np.ix_(*(f(axis) for f, axis in zip(channels, axes, strict=True)))).ravel()
    log_weight += sum(np.log(axis[1] - axis[0]) for axis in axes)
    peak = log_weight.max()
    keep = log_weight > peak - 25
    traits, weight = traits[keep], np.exp(log_weight[keep] - peak)

    slopes = np.linalg.solve(covariance[1:, 1:], covariance[1:, 0])
    sd, centre = np.sqrt(1 - slopes @ covariance[1:, 0]), traits @ slopes
    ability = np.arange(-8, 8, min(0.1, sd / 1.2))
    given = np.exp(-(((ability - centre[:, None]) / sd) ** 2) / 2)
    given *= (weight * (ability[1] - ability[0]) / (sd * np.sqrt(2 * np.pi)))[:, None]

    q, rule = model.structure.q.weights, model.structure.rule.name
    chance, profiles = success_by_profile(q, rule, parameters["success"])
    joint = profiles_given_ability(parameters, profiles, ability)
    joint = joint * accuracy_likelihood(chance, data.responses[n])
    by_ability, by_traits = given.sum(0) * joint.sum(1), given @ joint.sum(1)
    total = by_ability.sum()
    powers = [np.r_[by_ability @ ability**k, by_traits @ traits**k] / total for k in (1, 2)]
    signs = product([True, False], repeat=len(axes))
    by_profile = given.sum(0) @ joint / total
    return {
        "log_likelihood": peak + np.log(total),
        "mean": powers[0],
        "sd": np.sqrt(powers[1] - powers[0] ** 2),
        "profile": by_profile,
        "mastery": by_profile @ profiles,
        "strategy": np.array([by_traits[((traits > 0) == s).all(1)].sum() for s in signs]) / total,
    }


def drawn_states(persons, copies, rng):
    """(copies, n, ...) states, of persons made by `persons_at`."""
    states = persons.draw_states_under(persons.calibration.draws, copies, rng)
    return {name: values[:, 0].swapaxes(0, 1) for name, values in states.items()}
