"""All that the engines know of a model and its data."""

from collections.abc import Callable
from typing import Protocol, Self

import jax
import numpy as np

from cogdiag.numerics.compiling import compiled
from cogdiag.numerics.constraints import Array

Progress = Callable[[str, int, int], None]
"""Told the stage, how much of it is done, and of how much."""


class Density(Protocol):
    """An array tree that gives a log density inside compiled functions."""

    def __call__(self, position: Array) -> Array: ...

    def pilot(self) -> Self | None:
        """A much cheaper stand-in of the same shape, if the data are large."""


class Ascent(Protocol):
    """An EM algorithm, which moves a flat vector of probabilities."""

    def vector(self, position: np.ndarray) -> np.ndarray: ...

    def position(self, vector: np.ndarray) -> np.ndarray: ...

    def step(self, vector: np.ndarray) -> tuple[float, np.ndarray]:
        """The log-likelihood at this vector, and the next one."""

    def held(self, position: np.ndarray) -> np.ndarray:
        """Which coordinates sit at a corner of the likelihood, and count as on a boundary."""

    def outer_products(self, position: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The sums of the persons' gradients, and of their outer products."""


class Target(Protocol):
    @property
    def ascent(self) -> Ascent | None: ...

    @property
    def density(self) -> Density: ...

    @property
    def rough(self) -> Density:
        """A quicker and less exact density to search on, or else the same one."""

    @property
    def bounded(self) -> np.ndarray:
        """For each item-side coordinate, whether a limit of its parameter lies at infinity.

        Any further coordinates of a position belong to persons.
        """

    @property
    def costly(self) -> bool:
        """Whether a gradient takes long enough for spare draws to be felt."""

    def reported(self, positions: np.ndarray) -> np.ndarray:
        """The parameters that users read, at (..., item-side coordinates)."""

    def centred(self, position: np.ndarray) -> Self:
        """The same target with its quadrature chosen for the region around `position`."""

    def error(self, positions: np.ndarray, log_densities: np.ndarray) -> float:
        """The SD over these positions of the difference from a much finer quadrature."""

    def refined(self, position: np.ndarray) -> Self | None:
        """The same target with a finer quadrature, or None where there is no finer one."""


@compiled
def log_density(density: Density, position: Array) -> Array:
    return density(position)


@compiled
def value_and_gradient(density: Density, position: Array) -> tuple[Array, Array]:
    return jax.value_and_grad(density)(position)
