"""Maps from free coordinates to constrained parameters, each with its log Jacobian.

The maps use their argument's own array library, so they serve NumPy and traced JAX alike, and
declaring a model's parameters doesn't load JAX.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

Array = Any
"""A NumPy array, or a JAX array inside a compiled function."""

Shape = tuple[int, ...]


def softplus(x: Array) -> Array:
    return x.__array_namespace__().logaddexp(x, 0.0)


def logistic(logit: Array) -> Array:
    return logit.__array_namespace__().exp(-softplus(-logit))


@dataclass(frozen=True)
class Real:
    """No constraint, and the base of the others."""

    def support(self) -> tuple[float, float]:
        return -math.inf, math.inf

    def size(self, shape: Shape) -> int:
        return math.prod(shape)

    def constrain(self, x: Array, shape: Shape) -> tuple[Array, Array]:
        """The value of flat coordinates `x`, and the log Jacobian of the map."""
        return x.reshape(shape), 0.0

    def unconstrain(self, value: np.ndarray) -> np.ndarray:
        return value.ravel()


@dataclass(frozen=True)
class Positive(Real):
    """exp(x): for scales, whose uncertainty grows with their size."""

    def support(self) -> tuple[float, float]:
        return 0.0, math.inf

    def constrain(self, x: Array, shape: Shape) -> tuple[Array, Array]:
        return x.__array_namespace__().exp(x).reshape(shape), x.sum()

    def unconstrain(self, value: np.ndarray) -> np.ndarray:
        return np.log(value).ravel()


@dataclass(frozen=True)
class SoftPositive(Positive):
    """unit · log(1 + exp(x)): for values whose posterior is nearly normal above `unit`."""

    unit: float = 1.0

    def constrain(self, x: Array, shape: Shape) -> tuple[Array, Array]:
        value = softplus(x)
        return self.unit * value.reshape(shape), (x - value + math.log(self.unit)).sum()

    def unconstrain(self, value: np.ndarray) -> np.ndarray:
        return (value / self.unit + np.log(-np.expm1(-value / self.unit))).ravel()


@dataclass(frozen=True)
class Probability(Real):
    """The logistic function of x."""

    def support(self) -> tuple[float, float]:
        return 0.0, 1.0

    def constrain(self, x: Array, shape: Shape) -> tuple[Array, Array]:
        log_value = -softplus(-x)
        return x.__array_namespace__().exp(log_value).reshape(shape), (2 * log_value - x).sum()

    def unconstrain(self, value: np.ndarray) -> np.ndarray:
        return (np.log(value) - np.log1p(-value)).ravel()


@dataclass(frozen=True)
class Below(Probability):
    """`limit` times the logistic function of x."""

    limit: float

    def support(self) -> tuple[float, float]:
        return 0.0, self.limit

    def constrain(self, x: Array, shape: Shape) -> tuple[Array, Array]:
        share, log_jacobian = super().constrain(x, shape)
        return self.limit * share, log_jacobian + x.size * math.log(self.limit)

    def unconstrain(self, value: np.ndarray) -> np.ndarray:
        return super().unconstrain(value / self.limit)


@dataclass(frozen=True)
class CorrelationFactor(Real):
    """The Cholesky factor of a correlation matrix, from partial correlations tanh(x).

    The Jacobian is that of the map to the correlation matrix, where its prior is stated.
    """

    def support(self) -> tuple[float, float]:
        return -1.0, 1.0

    def size(self, shape: Shape) -> int:
        return shape[0] * (shape[0] - 1) // 2

    def constrain(self, x: Array, shape: Shape) -> tuple[Array, Array]:
        xp, size = x.__array_namespace__(), shape[0]
        rows, columns = np.tril_indices(size, -1)
        place = np.zeros((size, size, len(rows)))
        place[rows, columns, np.arange(len(rows))] = 1
        log_rest = 2 * (math.log(2) - x - softplus(-2 * x))  # log(1 − tanh²)
        before = np.triu(np.ones(shape), 1)
        length = xp.exp((place * log_rest).sum(-1) @ before / 2)
        factor = ((place * xp.tanh(x)).sum(-1) + np.eye(size)) * length
        return factor, ((size - columns) / 2 * log_rest).sum()

    def unconstrain(self, value: np.ndarray) -> np.ndarray:
        length = np.sqrt(np.cumsum(value[:, ::-1] ** 2, axis=1)[:, ::-1])
        below = np.tril_indices(len(value), -1)
        return np.arctanh(value[below] / length[below])


@dataclass(frozen=True)
class Weights(Positive):
    """Positive numbers of which only the ratios count."""


@dataclass(frozen=True)
class PrecisionFactor(Real):
    """The lower triangular T, with diagonal exp(x), of a covariance matrix whose inverse is T′T."""

    def size(self, shape: Shape) -> int:
        return shape[0] * (shape[0] + 1) // 2

    def constrain(self, x: Array, shape: Shape) -> tuple[Array, Array]:
        xp, (rows, columns) = x.__array_namespace__(), np.tril_indices(shape[0])
        place = np.zeros((*shape, len(rows)))
        place[rows, columns, np.arange(len(rows))] = 1
        log_diagonal = x * (rows == columns)
        return (place * xp.where(rows == columns, xp.exp(log_diagonal), x)).sum(
            -1
        ), log_diagonal.sum()

    def unconstrain(self, value: np.ndarray) -> np.ndarray:
        return (np.tril(value, -1) + np.diag(np.log(value.diagonal())))[np.tril_indices(len(value))]
