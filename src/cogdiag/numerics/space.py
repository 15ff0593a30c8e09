"""A model's free parameters, declared once, and the flat vector that engines see."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from cogdiag.numerics.constraints import Array, Real, Shape

Values = dict[str, Array]
"""Parameter values by name."""


class Distribution(Protocol):
    def log_density(self, value: Array) -> Array: ...

    def compute_log_kernel(self, value: Array) -> Array: ...

    def draw(self, rng: np.random.Generator, shape: Shape, constraint: Real) -> np.ndarray: ...


@dataclass(frozen=True)
class Parameter:
    """`prior` is None where the model's own hierarchy gives the density."""

    name: str
    shape: Shape
    constraint: Real
    prior: Distribution | None

    @property
    def size(self) -> int:
        return self.constraint.size(self.shape)


@dataclass(frozen=True)
class Space:
    parameters: tuple[Parameter, ...]

    @property
    def size(self) -> int:
        return sum(parameter.size for parameter in self.parameters)

    @property
    def bounded(self) -> np.ndarray:
        """Which coordinates reach a parameter's limit by running off to infinity."""
        flags = [type(parameter.constraint) is not Real for parameter in self.parameters]
        return np.repeat(flags, [parameter.size for parameter in self.parameters])

    def get_indices(self, name: str) -> np.ndarray:
        """Return the coordinates of the parameter of this name."""
        sizes = [parameter.size for parameter in self.parameters]
        return np.flatnonzero(np.repeat([p.name == name for p in self.parameters], sizes))

    def constrain(self, position: Array) -> tuple[Values, Array]:
        """The parameters at `position`, and the log Jacobian."""
        values, log_jacobian, at = {}, 0.0, 0
        for parameter in self.parameters:
            x = position[at : at + parameter.size]
            values[parameter.name], term = parameter.constraint.constrain(x, parameter.shape)
            log_jacobian, at = log_jacobian + term, at + parameter.size
        return values, log_jacobian

    def unconstrain(self, values: Mapping[str, Array]) -> np.ndarray:
        return np.concatenate(
            [
                p.constraint.unconstrain(np.broadcast_to(values[p.name], p.shape).astype(float))
                for p in self.parameters
            ]
        )

    def log_prior(self, values: Values) -> Array:
        """Up to a constant."""
        return sum(p.prior.log_density(values[p.name]).sum() for p in self.parameters if p.prior)

    def compute_top_level_log_prior(self, values: Values) -> Array:
        """Return the log kernel that power scaling perturbs: parameters with their own `prior`."""
        return sum(
            p.prior.compute_log_kernel(values[p.name]).sum() for p in self.parameters if p.prior
        )

    def draw(self, rng: np.random.Generator) -> Values:
        return {
            p.name: p.prior.draw(rng, p.shape, p.constraint) for p in self.parameters if p.prior
        }
