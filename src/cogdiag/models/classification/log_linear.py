"""Log-linear profiles: a main effect for each attribute and an interaction for each pair.

    log P(α) = Σ_k u_k x_k + Σ_{k<l} v_kl x_k x_l + constant,  x = α − ½,  v_kl ~ N(μ, σ²)

v_kl is the log odds ratio of attributes k and l, given the others. Pairs are in the order of
`np.triu_indices`. No parameter has size 2^K, so neither has any stored draw.
"""

from dataclasses import dataclass

import numpy as np

from cogdiag.data.assessment import Assessment
from cogdiag.models.base import Reported
from cogdiag.models.classification.part import (
    DefaultPriors,
    Given,
    Priors,
    Setting,
    each,
    pairs,
)
from cogdiag.models.classification.profiles import Profiles, TabulatedProfiles
from cogdiag.models.classification.structure import Maps, Structure, patterns
from cogdiag.models.priors import HalfNormal, Normal
from cogdiag.numerics.constraints import Array, Real, SoftPositive
from cogdiag.numerics.random_effects import RandomEffects
from cogdiag.numerics.space import Parameter, Space, Values

MAIN_EFFECT = "attribute_main_effect"
INTERACTION = "attribute_interaction"
INTERACTION_MEAN = "attribute_interaction_mean"
INTERACTION_SD = "attribute_interaction_sd"

_INFORMATION_PER_PERSON = 0.01
"""Approximate Fisher information for one v_kl. It is 1/16 if profiles are observed and uniform."""


def estimate_interaction_information(person_count: int) -> np.ndarray:
    """Return the approximate precision of one interaction's likelihood."""
    return np.array(_INFORMATION_PER_PERSON * person_count)


def _compute_log_weights(main_effect: Array, interaction: Array) -> Array:
    """Return (2^K,) unnormalised log probabilities, from (K,) u and upper triangular (K, K) v.

    The two halves of the attributes meet in one matrix product, which avoids a (2^K, K) array.
    """
    half = len(main_effect) // 2
    head, tail = slice(None, half), slice(half, None)
    first, second = patterns(half) - 0.5, patterns(len(main_effect) - half) - 0.5
    rows, columns = (
        ((main_effect[part] + x @ interaction[part, part]) * x).sum(1)
        for x, part in ((first, head), (second, tail))
    )
    return (rows[:, None] + columns + first @ interaction[head, tail] @ second.T).ravel()


@dataclass(frozen=True)
class LogLinear(TabulatedProfiles):
    """Under maximum likelihood (not `is_sampled`), the interactions are random effects.

    As free parameters they would run to infinity in small samples, and take the mastery rates with
    them. A single pair has no σ.

    The sampler's coordinates are the interactions' average a and standard scores z:

        v = a + r σ (z − mean z),  μ = a + σ mean z,  r = (1 + information · σ²)^(−1/2)

    This is the non-centred form for few persons (r = 1), and tends to the centred form for many.
    `information` changes the coordinates only, never the posterior.
    """

    attribute_count: int
    is_sampled: bool = True

    name = "log-linear"

    @property
    def _pair_count(self) -> int:
        return self.attribute_count * (self.attribute_count - 1) // 2

    @property
    def _has_hierarchy(self) -> bool:
        return self._pair_count > (0 if self.is_sampled else 1)

    def without_priors(self) -> Profiles:
        return LogLinear(self.attribute_count, is_sampled=False)

    def describe(self) -> str:
        return (
            f"log P(profile) = Σ {MAIN_EFFECT} × x + Σ {INTERACTION} × x × x′ + constant, "
            "with x = mastery − ½"
        )

    def default_priors(self) -> DefaultPriors:
        priors: DefaultPriors = {MAIN_EFFECT: (Real(), Normal(0, 2))}
        if self._has_hierarchy:
            priors[INTERACTION_MEAN] = (Real(), Normal(0, 4 / (self.attribute_count - 1)))
            priors[INTERACTION_SD] = (SoftPositive(), HalfNormal(1))
        return priors

    def free(self, structure: Structure, priors: Priors) -> list[Parameter]:
        free = [Parameter(MAIN_EFFECT, (self.attribute_count,), Real(), priors[MAIN_EFFECT])]
        if self._has_hierarchy and not self.is_sampled:
            free += [
                Parameter("interaction_average", (1,), Real(), None),
                Parameter(INTERACTION_SD, (1,), Real(), None),
                Parameter("interaction_deviation", (self._pair_count,), Real(), None),
            ]
        elif self._has_hierarchy:
            free += [
                Parameter("interaction_average", (1,), Real(), None),
                Parameter(INTERACTION_SD, (1,), SoftPositive(), priors[INTERACTION_SD]),
                Parameter("interaction_score", (self._pair_count,), Real(), None),
            ]
        elif self._pair_count:
            free.append(Parameter(INTERACTION, (self._pair_count,), Real(), None))
        return free

    def start(self, structure: Structure, data: Assessment, setting: Setting) -> Values:
        average = 2 / self.attribute_count
        return {
            MAIN_EFFECT: 0.0,
            INTERACTION: average,
            INTERACTION_SD: 0.5,
            "interaction_average": average,
            "interaction_score": 0.0,
            "interaction_deviation": 0.0,
        }

    def describe_random_effects(self, space: Space) -> RandomEffects | None:
        """Return the layout of the interactions in the `space` of maximum likelihood."""
        if not len(indices := space.get_indices("interaction_deviation")):
            return None
        return RandomEffects(
            indices=indices,
            groups=np.zeros(len(indices), int),
            sd_indices=space.get_indices(INTERACTION_SD),
            coefficient_indices=space.get_indices("interaction_average"),
            coefficient_groups=np.zeros(1, int),
            design=np.ones((len(indices), 1)),
            degrees_of_freedom=np.array([len(indices) - 1]),
            sd_parameter=INTERACTION_SD,
            coefficient_parameters=(INTERACTION_MEAN,),
        )

    def natural(self, free: Values, setting: Setting) -> tuple[Values, Array]:
        if not self._has_hierarchy:
            return {name: free[name] for name in (MAIN_EFFECT, INTERACTION) if name in free}, 0.0
        average, sd = free["interaction_average"], free[INTERACTION_SD]
        values = {MAIN_EFFECT: free[MAIN_EFFECT], INTERACTION_SD: sd}
        if not self.is_sampled:
            interaction = average + free["interaction_deviation"]
            return values | {INTERACTION: interaction, INTERACTION_MEAN: average}, 0.0
        score = free["interaction_score"]
        ratio = (1 + setting.guides[INTERACTION] * sd**2) ** -0.5
        deviation, mean = ratio * (score - score.mean()), average + sd * score.mean()
        # The normal density of v, times the Jacobian σ (r σ)^(pair_count − 1).
        log_prior = (self._pair_count - 1) * sd.__array_namespace__().log(ratio).sum()
        log_prior -= ((deviation - score.mean()) ** 2).sum() / 2
        values |= {INTERACTION: average + sd * deviation, INTERACTION_MEAN: mean}
        return values, log_prior + setting.priors[INTERACTION_MEAN].log_density(mean).sum()

    def compute_top_level_log_prior(self, free: Values, setting: Setting) -> Array:
        return super().compute_top_level_log_prior(self.natural(free, setting)[0], setting)

    def draw(
        self, structure: Structure, setting: Setting, rng: np.random.Generator, given: Given
    ) -> Values:
        values: Values = {}
        for name, (constraint, _) in self.default_priors().items():
            shape = (self.attribute_count if name == MAIN_EFFECT else 1,)
            drawn = setting.priors[name].draw(rng, shape, constraint)
            values[name] = given.get(name, drawn, constraint)
        if not self._pair_count:
            return values
        drawn = rng.normal(values[INTERACTION_MEAN], values[INTERACTION_SD], self._pair_count)
        values[INTERACTION] = interaction = given.get(INTERACTION, drawn)
        if INTERACTION in given.values:
            # The drawn μ and σ did not generate these interactions, so report their own moments.
            values[INTERACTION_MEAN] = given.get(INTERACTION_MEAN, interaction.mean(keepdims=True))
            values[INTERACTION_SD] = given.get(INTERACTION_SD, interaction.std(keepdims=True))
        return values

    def compute_probabilities(self, parameters: Values, maps: Maps) -> Array:
        main_effect, size = parameters[MAIN_EFFECT], self.attribute_count
        xp = main_effect.__array_namespace__()
        # Index 0 is the zero on and below the diagonal.
        index = np.zeros((size, size), int)
        index[np.triu_indices(size, 1)] = 1 + np.arange(self._pair_count)
        interaction = xp.concat([xp.zeros(1), parameters.get(INTERACTION, xp.zeros(0))])[index]
        log_weights = _compute_log_weights(main_effect, interaction)
        weights = xp.exp(log_weights - log_weights.max())
        return weights / weights.sum() + 1e-100  # The logarithm and its gradient stay finite.

    def reported(self, structure: Structure) -> list[Reported]:
        rows = super().reported(structure) + each(MAIN_EFFECT, structure.attributes)
        pair_rows = pairs(INTERACTION, structure.attributes, diagonal=False)
        rows += each(INTERACTION, [row.name for row in pair_rows])
        if self._has_hierarchy:
            rows += each(INTERACTION_MEAN, ["all pairs"]) + each(INTERACTION_SD, ["all pairs"])
        return rows
