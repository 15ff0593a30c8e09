"""The item hierarchy: (intercept, interaction, intensities)_j ~ MVN(item_mean, item_covariance).

Inside, the intensities come first, and the covariance is held as the lower triangular T whose
T′T is its inverse. Data fix the intensities well, so they are sampled as they are. How well they
fix intercepts and interactions varies, so those are sampled as standard scores under the product
of their prior and a rough normal likelihood, the *guide*: non-centred with few persons, centred
with many. The guide changes coordinates only, never the posterior.
"""

from dataclasses import dataclass

import numpy as np

from cogdiag.data.assessment import Assessment
from cogdiag.models.base import Reported
from cogdiag.models.classification.part import (
    DefaultPriors,
    Given,
    Part,
    Priors,
    Setting,
    correlation,
    each,
    pairs,
)
from cogdiag.models.classification.process import Process
from cogdiag.models.classification.structure import Maps, Structure
from cogdiag.models.classification.success import chances, fixed_success, starting_logits
from cogdiag.models.priors import InverseWishart, Normal, Prior
from cogdiag.numerics.constraints import Array, PrecisionFactor, Real, SoftPositive, logistic
from cogdiag.numerics.space import Parameter, Values

_ACCURACY: DefaultPriors = {
    "item_intercept": (Real(), Normal(-1.096, 2**0.5)),
    "item_interaction": (SoftPositive(), Normal(2.219, 1)),
}


def accuracy_guide(maps: Maps, responses: np.ndarray) -> np.ndarray:
    """(2, 2, J): rough precisions, then rough values, of each item's two log odds."""
    ends = np.stack([maps.lowest, maps.highest])
    logit = starting_logits(maps, responses)[ends]
    masters = (maps.cell == maps.highest[:, None]) @ maps.class_size / len(maps.class_of)
    masters = 0.15 + 0.7 * masters  # attributes go together more often than by chance
    persons = (responses >= 0).sum(0) * np.stack([1 - masters, masters])
    return np.stack([0.5 * persons * logistic(logit) * logistic(-logit), logit])


def _guided(score: Array, block: Array, rest: Array, guide: Array) -> tuple[Array, Array]:
    """(2, J) intercepts and interactions from their standard scores, and the log Jacobian.

    Under the prior, block @ values + rest is standard normal.
    """
    xp, ((low, high), (at_low, at_high)) = score.__array_namespace__(), guide
    precision = (block[:, :, None] * block[:, None]).sum(0)
    pull = -(block[:, :, None] * rest[:, None]).sum(0)
    cross, second = precision[0, 1] + high, precision[1, 1] + high
    first = precision[0, 0] + low + high - cross**2 / second
    second_pull = pull[1] + high * at_high
    first_pull = pull[0] + low * at_low + high * at_high - cross * second_pull / second
    intercept = first_pull / first + score[0] / xp.sqrt(first)
    interaction = (second_pull - cross * intercept) / second + score[1] / xp.sqrt(second)
    return xp.stack([intercept, interaction]), -xp.log(first * second).sum() / 2


def _chances(intercept: Array, interaction: Array) -> Values:
    xp = intercept.__array_namespace__()
    logit = xp.stack([intercept, intercept + interaction], axis=1).ravel()
    return {"success": logistic(logit), "failure": logistic(-logit)}


@dataclass(frozen=True)
class Hierarchy(Part):
    """`accuracy` says whether the intercepts and interactions belong to it."""

    channels: tuple[Process, ...]
    accuracy: bool

    @property
    def _means(self) -> DefaultPriors:
        intensities = {c.intensity: (Real(), Normal(c.published_mean, 1)) for c in self.channels}
        return {**intensities, **(_ACCURACY if self.accuracy else {})}

    @property
    def _shown(self) -> np.ndarray:
        """The inner places of the members, in the order in which they are reported."""
        return np.roll(np.arange(len(self._means)), 2 * self.accuracy)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(list(self._means)[i] for i in self._shown)

    def describe(self) -> str:
        return f"{', '.join(self.names)}: normal over items (under NUTS)"

    def default_priors(self) -> DefaultPriors:
        covariance = (PrecisionFactor(), InverseWishart(len(self.names), 1))
        return {f"{n}_mean": self._means[n] for n in self.names} | {"item_covariance": covariance}

    def _hyperparameters(self, priors: Priors) -> list[Parameter]:
        means = [
            Parameter(f"{name}_mean", (1,), constraint, priors[f"{name}_mean"])
            for name, (constraint, _) in self._means.items()
        ]
        shape = (len(means), len(means))
        return [
            *means,
            Parameter("item_factor", shape, PrecisionFactor(), priors["item_covariance"]),
        ]

    def free(self, structure: Structure, priors: Priors) -> list[Parameter]:
        score = Parameter("accuracy_score", (2, len(structure.items)), Real(), None)
        return self._hyperparameters(priors) + ([score] if self.accuracy else [])

    def start(self, structure: Structure, data: Assessment, setting: Setting) -> Values:
        means = {c.intensity: c.item_levels(data).mean() for c in self.channels}
        intercepts = setting.guides["accuracy"][1, 0]
        means |= {"item_intercept": intercepts.mean(), "item_interaction": 2.2}
        free = {f"{n}_mean": mean - setting.offsets.get(n, 0) for n, mean in means.items()}
        return free | {"item_factor": np.eye(len(self.names)), "accuracy_score": 0.0}

    def _mean(self, free: Values, setting: Setting) -> Array:
        means = [free[f"{name}_mean"] + setting.offsets.get(name, 0) for name in self._means]
        return means[0].__array_namespace__().concat(means)

    def _moments(self, mean: Array, factor: Array) -> Values:
        root = factor.__array_namespace__().linalg.inv(factor)[self._shown]
        return {"item_mean": mean[self._shown], "item_covariance": root @ root.T}

    def natural(self, free: Values, setting: Setting) -> tuple[Values, Array]:
        factor, mean, known = free["item_factor"], self._mean(free, setting), len(self.channels)
        xp, values = factor.__array_namespace__(), self._moments(mean, factor)
        intensities = xp.stack([free[channel.intensity] for channel in self.channels])
        standard = (factor[:, :known, None] * intensities).sum(1) - (factor * mean).sum(1)[:, None]
        log_prior = intensities.shape[1] * xp.log(factor.diagonal()).sum()
        if self.accuracy:
            block, rest = factor[known:, known:], standard[known:]
            guide = setting.guides["accuracy"]
            logits, log_jacobian = _guided(free["accuracy_score"], block, rest, guide)
            standard += (factor[:, known:, None] * logits).sum(1)
            values, log_prior = values | _chances(*logits), log_prior + log_jacobian
        return values, log_prior - (standard**2).sum() / 2

    def compute_top_level_log_prior(self, free: Values, setting: Setting) -> Array:
        priors, factor = setting.priors, free["item_factor"]
        names = [f"{name}_mean" for name in self._means]
        log_prior = sum(priors[name].log_density(free[name]).sum() for name in names)
        # The prior's density is that of the factor T. This removes the Jacobian of Σ = (T′T)⁻¹.
        powers = 2 * len(factor) + 1 - np.arange(len(factor))
        correction = powers * factor.__array_namespace__().log(factor.diagonal())
        return log_prior + (priors["item_covariance"].log_density(factor) + correction).sum()

    def draw(
        self, structure: Structure, setting: Setting, rng: np.random.Generator, given: Given
    ) -> Values:
        free = {
            p.name: p.prior.draw(rng, p.shape, p.constraint)
            for p in self._hyperparameters(setting.priors)
            if p.prior
        }
        drawn = self._moments(self._mean(free, setting), free["item_factor"])
        mean = given.get("item_mean", drawn["item_mean"])
        covariance = given.covariance("item_covariance", drawn["item_covariance"])
        items = rng.multivariate_normal(
            mean, covariance, len(structure.items), check_valid="ignore"
        )
        members, untouched = dict(zip(self.names, items.T, strict=True)), set(given.used)
        values = {c.intensity: given.get(c.intensity, members[c.intensity]) for c in self.channels}
        if self.accuracy:
            success = _chances(members["item_intercept"], members["item_interaction"])["success"]
            values |= chances(fixed_success(success, setting.maps, given))
        if given.used != untouched:
            # Items that were set by hand owe nothing to the moments that were drawn.
            mean, covariance = self._described(values, setting.priors["item_covariance"])
        moments = {"item_mean": mean, "item_covariance": covariance}
        return values | {name: given.get(name, value) for name, value in moments.items()}

    def _described(self, values: Values, prior: Prior) -> tuple[np.ndarray, np.ndarray]:
        """The items' own mean, and their covariance as the prior would shrink it."""
        assert isinstance(prior, InverseWishart)
        members = [values[channel.intensity] for channel in self.channels]
        if self.accuracy:
            low, high = np.log(values["success"] / values["failure"]).reshape(-1, 2).T
            members = [low, high - low, *members]
        mean = np.mean(members, axis=1)
        gaps = members - mean[:, None]
        scatter = gaps @ gaps.T + prior.scale * np.eye(len(mean))
        return mean, scatter / (prior.degrees + gaps.shape[1])

    def derived(self, parameters: Values, maps: Maps) -> Values:
        return {"item_correlation": correlation(parameters["item_covariance"])}

    def reported(self, structure: Structure) -> list[Reported]:
        return [
            *each("item_mean", self.names),
            *pairs("item_covariance", self.names, diagonal=True),
            *pairs("item_correlation", self.names, diagonal=False),
        ]
