"""A part of a classification model: some parameters, with all that is said about them.

`natural` and `derived` use their arguments' own array library, so that they serve both compiled
code and NumPy, and specifying a model doesn't load JAX.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from cogdiag.data.assessment import Assessment
from cogdiag.data.labels import quoted
from cogdiag.errors import InputError
from cogdiag.models.base import Reported
from cogdiag.models.classification.structure import Maps, Structure
from cogdiag.models.priors import Prior
from cogdiag.numerics.constraints import Array, Real, Shape
from cogdiag.numerics.space import Parameter, Values

Priors = Mapping[str, Prior]
DefaultPriors = dict[str, tuple[Real, Prior]]


class Setting(NamedTuple):
    """All that `Part.natural` reads beside the free values.

    `offsets` and `guides` come from the data; as arrays, they need no new compilation. `guides`
    are rough summaries of the likelihood, by which hierarchies choose the sampler's coordinates.
    """

    maps: Maps
    priors: Priors
    offsets: Values
    guides: Values


@dataclass(frozen=True)
class Given:
    """Parameter values that a user has fixed for a simulation."""

    values: Mapping[str, Any]
    used: set[str] = field(default_factory=set)

    def get(self, name: str, drawn: np.ndarray, constraint: Real | None = None) -> np.ndarray:
        """The given value in the shape of `drawn`, or else `drawn`."""
        if name not in self.values:
            return drawn
        self.used.add(name)
        low, high = (constraint or Real()).support()
        try:
            value = np.broadcast_to(np.asarray(self.values[name], dtype=float), drawn.shape).copy()
        except TypeError, ValueError:
            raise InputError(
                f"parameter {quoted(name)} must be one number or have the shape {drawn.shape}."
            ) from None
        if not (np.isfinite(value) & (low <= value) & (value <= high)).all():
            raise InputError(f"parameter {quoted(name)} must be finite, from {low:g} to {high:g}.")
        return value

    def check_consistency(self, parameters: Values) -> None:
        """Refuse a given value that another given value has overridden in `parameters`."""
        for name in self.values:
            if name not in parameters or name == "class_weight":  # Only its ratios count.
                continue
            is_equal = np.isclose(self.values[name], parameters[name], atol=1e-6)
            if name == "person_correlation":  # One number stands for the off-diagonal entries.
                np.fill_diagonal(is_equal, True)
            if not is_equal.all():
                raise InputError(
                    f"parameter {quoted(name)} contradicts another given parameter that determines "
                    "it. Give only one of them."
                )

    def covariance(self, name: str, drawn: np.ndarray) -> np.ndarray:
        return positive_definite(name, self.get(name, drawn)) if name in self.values else drawn


def positive_definite(name: str, matrix: np.ndarray) -> np.ndarray:
    if not np.allclose(matrix, matrix.T) or np.linalg.eigvalsh(matrix)[0] < -1e-12:
        raise InputError(f"parameter {quoted(name)} must be a symmetric, positive definite matrix.")
    return matrix


def correlation(covariance: Array) -> Array:
    sd = covariance.diagonal() ** 0.5
    return covariance / sd / sd[:, None]


def each(parameter: str, names: tuple[str, ...] | list[str]) -> list[Reported]:
    return [Reported(parameter, name, "", (i,)) for i, name in enumerate(names)]


def pairs(parameter: str, names: tuple[str, ...], *, diagonal: bool) -> list[Reported]:
    upper = zip(*np.triu_indices(len(names), 0 if diagonal else 1), strict=True)
    return [Reported(parameter, f"{names[i]}:{names[j]}", "", (int(i), int(j))) for i, j in upper]


@dataclass(frozen=True)
class Part:
    """By default, a part's parameters are free as they stand, each with its own prior."""

    def describe(self) -> str:
        raise NotImplementedError

    def default_priors(self) -> DefaultPriors:
        raise NotImplementedError

    def shape(self, structure: Structure) -> Shape:
        raise NotImplementedError

    def free(self, structure: Structure, priors: Priors) -> list[Parameter]:
        return [
            Parameter(name, self.shape(structure), constraint, priors[name])
            for name, (constraint, _) in self.default_priors().items()
        ]

    def start(self, structure: Structure, data: Assessment, setting: Setting) -> Values:
        """Free values to search from."""
        raise NotImplementedError

    def natural(self, free: Values, setting: Setting) -> tuple[Values, Array]:
        """Its parameters, and whatever of their log prior the free values' own priors leave out."""
        return {name: free[name] for name in self.default_priors()}, 0.0

    def compute_top_level_log_prior(self, free: Values, setting: Setting) -> Array:
        """Return the log density of the priors in `default_priors`, without any Jacobian."""
        priors = setting.priors
        return sum(priors[name].log_density(free[name]).sum() for name in self.default_priors())

    def draw(
        self, structure: Structure, setting: Setting, rng: np.random.Generator, given: Given
    ) -> Values:
        """What `natural` gives, as `given` or else from the prior."""
        drawn = {
            name: setting.priors[name].draw(rng, self.shape(structure), constraint)
            for name, (constraint, _) in self.default_priors().items()
        }
        return {
            name: given.get(name, value, self.default_priors()[name][0])
            for name, value in drawn.items()
        }

    def derived(self, parameters: Values, maps: Maps) -> Values:
        """What is only reported, from every part's parameters."""
        return {}

    def reported(self, structure: Structure) -> list[Reported]:
        raise NotImplementedError

    def warnings(self, structure: Structure, parameters: Values) -> list[str]:
        return []
