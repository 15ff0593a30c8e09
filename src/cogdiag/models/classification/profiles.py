"""How skill profiles are distributed in the population."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from cogdiag.data.assessment import Assessment
from cogdiag.errors import InputError
from cogdiag.models.base import Reported
from cogdiag.models.classification.part import DefaultPriors, Given, Part, Setting, each
from cogdiag.models.classification.structure import Maps, Structure, patterns
from cogdiag.models.classification.success import EDGE
from cogdiag.models.priors import Beta, Dirichlet, HalfNormal, Normal
from cogdiag.models.traits.model import STEEPEST
from cogdiag.numerics.constraints import (
    Array,
    Below,
    Probability,
    Real,
    Shape,
    SoftPositive,
    Weights,
    logistic,
    softplus,
)
from cogdiag.numerics.space import Values

RATE_BOUNDS = ("mastery_rate_lower", "mastery_rate_upper")

_LARGEST_LOGIT = 35.0
"""Keeps the product of every attribute's chance above zero."""


@dataclass(frozen=True)
class Profiles(Part):
    """Distributions without an ability have a single node, whose value they ignore."""

    name: ClassVar[str]
    traits: ClassVar[tuple[str, ...]] = ()

    def without_priors(self) -> Profiles:
        """The form that maximum likelihood fits."""
        return self

    def conditional(self, parameters: Values, ability: Array, maps: Maps) -> Array:
        """(P, G): each profile's probability at each ability."""
        raise NotImplementedError

    def mixed(self, parameters: Values, ability: Array, weights: Array, maps: Maps) -> Array:
        """(P,): `conditional @ weights`."""
        return self.conditional(parameters, ability, maps) @ weights

    def ability_likelihood(self, parameters: Values, ability: Array, mastered: Array) -> Array:
        """(n, G): in proportion to the probability of each of (n, K) profiles at each ability."""
        return np.ones((len(mastered), len(ability)))

    def draw_profiles(
        self, parameters: Values, ability: np.ndarray, maps: Maps, rng: np.random.Generator
    ) -> np.ndarray:
        """(n, K) booleans, for persons of (n,) abilities."""
        raise NotImplementedError


@dataclass(frozen=True)
class TabulatedProfiles(Profiles):
    """A probability for each profile, in a family too flexible to say how a class is split.

    A mastery rate is then identified only between its `RATE_BOUNDS`: the rates if nobody, and if
    everybody, in the classes that leave the attribute open has mastered it.
    """

    def compute_probabilities(self, parameters: Values, maps: Maps) -> Array:
        """Return the (P,) positive probabilities of the profiles."""
        raise NotImplementedError

    def conditional(self, parameters: Values, ability: Array, maps: Maps) -> Array:
        return self.compute_probabilities(parameters, maps)[:, None]

    def derived(self, parameters: Values, maps: Maps) -> Values:
        probabilities = self.compute_probabilities(parameters, maps)
        unidentified = maps.unidentified[maps.class_of]
        return {
            "mastery_rate": probabilities @ maps.profiles,
            RATE_BOUNDS[0]: probabilities @ (maps.profiles & ~unidentified),
            RATE_BOUNDS[1]: probabilities @ (maps.profiles | unidentified),
        }

    def draw_profiles(
        self, parameters: Values, ability: np.ndarray, maps: Maps, rng: np.random.Generator
    ) -> np.ndarray:
        weights = self.compute_probabilities(parameters, maps)
        return rng.choice(maps.profiles, len(ability), p=weights / weights.sum())

    def reported(self, structure: Structure) -> list[Reported]:
        rows = each("mastery_rate", structure.attributes)
        return [row._replace(bounds=RATE_BOUNDS) for row in rows]


@dataclass(frozen=True)
class Saturated(TabulatedProfiles):
    """The profiles of a class share its weight equally."""

    name = "saturated"

    def describe(self) -> str:
        return "profiles: a free weight for each class that responses can tell apart"

    def default_priors(self) -> DefaultPriors:
        return {"class_weight": (Weights(), Dirichlet(1))}

    def shape(self, structure: Structure) -> Shape:
        return structure.maps.class_size.shape

    def start(self, structure: Structure, data: Assessment, setting: Setting) -> Values:
        return {"class_weight": setting.maps.class_size / setting.maps.class_size.mean()}

    def natural(self, free: Values, setting: Setting) -> tuple[Values, Array]:
        return {"class_weight": free["class_weight"] / free["class_weight"].sum()}, 0.0

    def compute_top_level_log_prior(self, free: Values, setting: Setting) -> Array:
        # A Dirichlet prior is on the normalised weights. The sum of the free ones is auxiliary.
        is_dirichlet = isinstance(setting.priors["class_weight"], Dirichlet)
        values = self.natural(free, setting)[0] if is_dirichlet else free
        return super().compute_top_level_log_prior(values, setting)

    def draw(
        self, structure: Structure, setting: Setting, rng: np.random.Generator, given: Given
    ) -> Values:
        weights = super().draw(structure, setting, rng, given)
        if not weights["class_weight"].any():
            raise InputError('parameter "class_weight" is all zero. Give a positive weight.')
        return self.natural(weights, setting)[0]

    def compute_probabilities(self, parameters: Values, maps: Maps) -> Array:
        return ((parameters["class_weight"] + 1e-200) / maps.class_size)[maps.class_of]

    def reported(self, structure: Structure) -> list[Reported]:
        return super().reported(structure) + each("class_weight", structure.class_labels)


def _chances(mastered: Array, logit: Array) -> Array:
    """(n, G) probabilities of (n, K) patterns of independent attributes, from (K, G) log odds."""
    log_chances = mastered.astype(logit.dtype) @ logit - softplus(logit).sum(0)
    return logit.__array_namespace__().exp(log_chances)


def _products(logit: Array) -> Array:
    """(2^K, G): the `_chances` of every pattern."""
    return _chances(patterns(len(logit)), logit)


@dataclass(frozen=True)
class Independent(Profiles):
    name = "independent"

    def describe(self) -> str:
        return "profiles: independent attributes, each with its mastery rate"

    def default_priors(self) -> DefaultPriors:
        return {"mastery_rate": (Probability(), Beta(1, 1))}

    def shape(self, structure: Structure) -> Shape:
        return (len(structure.attributes),)

    def start(self, structure: Structure, data: Assessment, setting: Setting) -> Values:
        return {"mastery_rate": 0.5}

    def logits(self, parameters: Values, ability: Array) -> Array:
        """(K, G) log odds of mastery."""
        rate = parameters["mastery_rate"].clip(EDGE, 1 - EDGE)
        return rate.__array_namespace__().log(rate / (1 - rate))[:, None] + 0 * ability

    def conditional(self, parameters: Values, ability: Array, maps: Maps) -> Array:
        return _products(self.logits(parameters, ability))

    def mixed(self, parameters: Values, ability: Array, weights: Array, maps: Maps) -> Array:
        # Two halves of the attributes meet in one matrix product, and no (P, G) table is made.
        logit = self.logits(parameters, ability)
        half = len(logit) // 2
        return (_products(logit[:half]) * weights @ _products(logit[half:]).T).ravel()

    def ability_likelihood(self, parameters: Values, ability: Array, mastered: Array) -> Array:
        return _chances(mastered, self.logits(parameters, ability))

    def draw_profiles(
        self, parameters: Values, ability: np.ndarray, maps: Maps, rng: np.random.Generator
    ) -> np.ndarray:
        chance = logistic(self.logits(parameters, ability)).T
        return rng.random(chance.shape) < chance

    def reported(self, structure: Structure) -> list[Reported]:
        names = dict.fromkeys([*self.default_priors(), "mastery_rate"])
        return [row for name in names for row in each(name, structure.attributes)]


@dataclass(frozen=True)
class HigherOrder(Independent):
    """Attributes are independent given one standard normal ability."""

    name = "higher-order"
    traits = ("ability",)

    def describe(self) -> str:
        return "logit P(mastery) = attribute_slope × ability − attribute_difficulty"

    def default_priors(self) -> DefaultPriors:
        return {
            "attribute_slope": (SoftPositive(), HalfNormal(2)),
            "attribute_difficulty": (Real(), Normal(0, 2)),
        }

    def start(self, structure: Structure, data: Assessment, setting: Setting) -> Values:
        return {"attribute_slope": 1.5, "attribute_difficulty": 0.0}

    def without_priors(self) -> Profiles:
        return _BoundedSlopes()

    def logits(self, parameters: Values, ability: Array) -> Array:
        slope, difficulty = parameters["attribute_slope"], parameters["attribute_difficulty"]
        logit = slope[:, None] * ability - difficulty[:, None]
        return logit.clip(-_LARGEST_LOGIT, _LARGEST_LOGIT)

    def derived(self, parameters: Values, maps: Maps) -> Values:
        ability = np.linspace(-6, 6, 241)
        weights = np.exp(-(ability**2) / 2)
        return {
            "mastery_rate": logistic(self.logits(parameters, ability)) @ weights / weights.sum()
        }


@dataclass(frozen=True)
class _BoundedSlopes(HigherOrder):
    """Likelihoods often rise all the way to a step in ability, which no grid can integrate."""

    def default_priors(self) -> DefaultPriors:
        return super().default_priors() | {"attribute_slope": (Below(STEEPEST), HalfNormal(2))}
