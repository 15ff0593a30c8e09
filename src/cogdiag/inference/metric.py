"""The linear map that makes a posterior round for the sampler, and how warm-up improves it."""

import numpy as np

from cogdiag.inference.modes import curvature, inverse_root
from cogdiag.inference.target import Density
from cogdiag.numerics.compiling import array_tree
from cogdiag.numerics.constraints import Array

MAX_DENSE = 1500


@array_tree
class Metric:
    """x = factor · u for the first coordinates, and scale × u for the rest."""

    factor: Array
    scale: Array

    @classmethod
    def at(cls, density: Density, positions: list[np.ndarray], size: int) -> Metric:
        """From the mean curvature at these positions, in their first `size` coordinates."""
        each = [curvature(density.pilot() or density, x, size, 1e-2) for x in positions]
        information, total = np.mean(each, axis=0), len(positions[0])
        dense = min(len(information), MAX_DENSE)
        scale = np.full(total, 0.5)
        scale[: len(information)] = np.maximum(np.abs(information.diagonal()), 0.5) ** -0.5
        return cls(inverse_root(information[:dense, :dense], floor=0.5), scale[dense:])

    def __call__(self, u: Array) -> Array:
        dense = len(self.factor)
        if not len(self.scale):
            return self.factor @ u
        return u.__array_namespace__().concat([self.factor @ u[:dense], self.scale * u[dense:]])

    def then(self, change: Metric) -> Metric:
        return Metric(self.factor @ change.factor, self.scale * change.scale)

    def transposed(self) -> Metric:
        return Metric(self.factor.T, self.scale)


def _power(matrix: np.ndarray, power: float) -> np.ndarray:
    values, vectors = np.linalg.eigh(matrix)
    return vectors * np.maximum(values, 1e-12) ** power @ vectors.T


def rounding(draws: np.ndarray, gradients: np.ndarray, variances: np.ndarray) -> Metric:
    """The further map that makes draws and their gradients look most alike.

    `draws` and `gradients` are (n, dense coordinates), and `variances` those of both in every
    coordinate. The geometric mean of the draws' covariance and the inverse of the gradients' is
    exact for a normal posterior from very few draws, since their sampling errors cancel.
    """
    count, dense = draws.shape
    scale = ((count * variances[0] + 5) / (count * variances[1] + 5)) ** 0.25
    prior = 5 * np.eye(dense) / count
    spread = np.atleast_2d(np.cov(draws / scale[:dense], rowvar=False)) + prior
    steepness = np.atleast_2d(np.cov(gradients * scale[:dense], rowvar=False)) + prior
    root = _power(steepness, 0.5)
    factor = np.linalg.solve(root, _power(root @ spread @ root, 0.25))
    return Metric(scale[:dense, None] * factor, scale[dense:])
