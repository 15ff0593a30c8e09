"""The covariance of ability and the process channels' traits."""

from dataclasses import dataclass

import numpy as np

from cogdiag.data.assessment import Assessment
from cogdiag.errors import InputError
from cogdiag.models.base import Reported
from cogdiag.models.classification.part import (
    DefaultPriors,
    Given,
    Part,
    Priors,
    Setting,
    correlation,
    pairs,
    positive_definite,
)
from cogdiag.models.classification.structure import Maps, Structure
from cogdiag.models.priors import Gamma, Normal
from cogdiag.models.traits.model import inseparable
from cogdiag.numerics.constraints import Array, CorrelationFactor, Positive, Real
from cogdiag.numerics.space import Parameter, Values


def _cholesky(matrix: Array) -> Array:
    # Spelled out: LAPACK's would wake a pool of threads in every gradient.
    xp, columns = matrix.__array_namespace__(), []
    for i in range(len(matrix)):
        columns.append(matrix[i] / xp.sqrt(xp.maximum(matrix[i, i], 1e-30)))
        matrix = matrix - columns[-1] * columns[-1][:, None]
    return xp.stack(columns, axis=1)


def _compute_log_prior(factor: Array, setting: Setting) -> Array:
    scale, loading = factor.diagonal()[1:], factor[np.tril_indices(len(factor), -1)]
    log_prior = setting.priors["person_scale"].log_density(scale).sum()
    return log_prior + setting.priors["person_loading"].log_density(loading).sum()


@dataclass(frozen=True)
class PersonCovariance(Part):
    """Σ = LL′ with L₁₁ = 1. The priors are on L: `person_scale` on its diagonal, the rest loadings.

    The sampler moves in SDs and partial correlations with ability last, since data fix those of
    the channels' traits well, and in L that would be a thin curved ridge.
    """

    traits: tuple[str, ...]

    def describe(self) -> str:
        return f"{', '.join(self.traits)}: correlated normal traits, ability with variance 1"

    def default_priors(self) -> DefaultPriors:
        return {"person_scale": (Positive(), Gamma(1, 1)), "person_loading": (Real(), Normal(0, 1))}

    def free(self, structure: Structure, priors: Priors) -> list[Parameter]:
        size = len(self.traits)
        return [
            Parameter("process_sd", (size - 1,), Positive(), None),
            Parameter("trait_factor", (size, size), CorrelationFactor(), None),
        ]

    def start(self, structure: Structure, data: Assessment, setting: Setting) -> Values:
        return {"process_sd": 0.4, "trait_factor": np.eye(len(self.traits))}

    def natural(self, free: Values, setting: Setting) -> tuple[Values, Array]:
        xp, size = free["process_sd"].__array_namespace__(), len(self.traits)
        sd = xp.concat([free["process_sd"], xp.ones(1)])
        root = xp.roll(sd[:, None] * free["trait_factor"], 1, axis=0)
        covariance = (root[:, None] * root).sum(-1)
        factor = _cholesky(covariance)
        log_scale = xp.log(factor.diagonal()[1:])
        log_jacobian = size * xp.log(sd).sum() - (np.arange(size - 1, 0, -1) * log_scale).sum()
        return {"person_covariance": covariance}, _compute_log_prior(factor, setting) + log_jacobian

    def compute_top_level_log_prior(self, free: Values, setting: Setting) -> Array:
        covariance = self.natural(free, setting)[0]["person_covariance"]
        return _compute_log_prior(_cholesky(covariance), setting)

    def draw(
        self, structure: Structure, setting: Setting, rng: np.random.Generator, given: Given
    ) -> Values:
        size, priors = len(self.traits), setting.priors
        factor = np.diag([1, *priors["person_scale"].draw(rng, (size - 1,), Positive())])
        factor += np.tril(priors["person_loading"].draw(rng, (size, size), Real()), -1)
        covariance = factor @ factor.T
        sd = np.sqrt(covariance.diagonal())
        related = given.get("person_correlation", correlation(covariance))
        np.fill_diagonal(related, 1)
        covariance = np.outer(sd, sd) * positive_definite("person_correlation", related)
        covariance = given.covariance("person_covariance", covariance)
        if not np.isclose(covariance[0, 0], 1):
            raise InputError("person_covariance must give ability, its first trait, variance 1.")
        return {"person_covariance": covariance}

    def derived(self, parameters: Values, maps: Maps) -> Values:
        return {"person_correlation": correlation(parameters["person_covariance"])}

    def reported(self, structure: Structure) -> list[Reported]:
        covariances = pairs("person_covariance", self.traits, diagonal=True)[1:]
        return covariances + pairs("person_correlation", self.traits, diagonal=False)

    def warnings(self, structure: Structure, parameters: Values) -> list[str]:
        return inseparable(self.traits, parameters["person_correlation"])
