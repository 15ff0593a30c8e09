"""Prior distributions. One that reaches past its parameter's range is truncated to it."""

import math
import re
from collections.abc import Mapping
from dataclasses import astuple, dataclass, fields
from typing import Any, ClassVar

import numpy as np

from cogdiag.errors import InputError
from cogdiag.numerics.constraints import (
    Array,
    CorrelationFactor,
    PrecisionFactor,
    Real,
    Shape,
    Weights,
    logistic,
)


def _log(value: Array) -> Array:
    return value.__array_namespace__().log(value)


@dataclass(frozen=True)
class Prior:
    """Subclasses give a log density up to a constant, and the same distribution in SciPy."""

    label: ClassVar[str]
    support: ClassVar[tuple[float, float]] = (0.0, math.inf)

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if not math.isfinite(value) or (field.name != "mean" and value <= 0):
                kind = "a finite number" if field.name == "mean" else "a positive number"
                raise InputError(f"prior {self}: {field.name} must be {kind}.")

    def _written(self, digits: int) -> str:
        return f"{self.label}({', '.join(f'{value:.{digits}g}' for value in astuple(self))})"

    def __str__(self) -> str:
        return self._written(15)

    @property
    def rounded(self) -> str:
        """For reading. Its `str` keeps every digit, to be parsed again."""
        return self._written(4)

    def log_density(self, value: Array) -> Array:
        raise NotImplementedError

    def compute_log_kernel(self, value: Array) -> Array:
        """Return the part of `log_density` that power scaling perturbs: no Jacobian term."""
        return self.log_density(value)

    def in_scipy(self, stats: Any) -> Any:
        raise NotImplementedError

    def suits(self, constraint: Real) -> bool:
        low, high = constraint.support()
        covers = self.support[0] <= low and high <= self.support[1]
        return covers and not isinstance(constraint, CorrelationFactor | PrecisionFactor)

    def draw(self, rng: np.random.Generator, shape: Shape, constraint: Real) -> np.ndarray:
        from scipy import stats

        distribution = self.in_scipy(stats)
        low, high = distribution.cdf(constraint.support())
        return distribution.ppf(rng.uniform(low, high, size=shape))


@dataclass(frozen=True)
class Normal(Prior):
    mean: float
    sd: float
    label = "normal"
    support = (-math.inf, math.inf)

    def log_density(self, value: Array) -> Array:
        return -0.5 * ((value - self.mean) / self.sd) ** 2

    def in_scipy(self, stats: Any) -> Any:
        return stats.norm(self.mean, self.sd)


@dataclass(frozen=True)
class ScaledNormal(Normal):
    """For a rule whose weights are all below 0.5, the prior of its effect at the largest one."""

    label = "scaled_normal"


@dataclass(frozen=True)
class StandardizedNormal(Normal):
    """The prior of the effect of one SD of a rule's column, or of the average item's difficulty."""

    label = "standardized_normal"


@dataclass(frozen=True)
class HalfNormal(Prior):
    sd: float
    label = "half_normal"

    def log_density(self, value: Array) -> Array:
        return -0.5 * (value / self.sd) ** 2

    def in_scipy(self, stats: Any) -> Any:
        return stats.halfnorm(0, self.sd)


@dataclass(frozen=True)
class LogNormal(Prior):
    """`mean` and `sd` are those of the logarithm."""

    mean: float
    sd: float
    label = "lognormal"

    def log_density(self, value: Array) -> Array:
        return Normal(self.mean, self.sd).log_density(_log(value)) - _log(value)

    def in_scipy(self, stats: Any) -> Any:
        return stats.lognorm(self.sd, scale=math.exp(self.mean))


@dataclass(frozen=True)
class Gamma(Prior):
    shape: float
    rate: float
    label = "gamma"

    def log_density(self, value: Array) -> Array:
        return (self.shape - 1) * _log(value) - self.rate * value

    def in_scipy(self, stats: Any) -> Any:
        return stats.gamma(self.shape, scale=1 / self.rate)


@dataclass(frozen=True)
class InverseGamma(Prior):
    shape: float
    scale: float
    label = "inverse_gamma"

    def log_density(self, value: Array) -> Array:
        return -(self.shape + 1) * _log(value) - self.scale / value

    def in_scipy(self, stats: Any) -> Any:
        return stats.invgamma(self.shape, scale=self.scale)


@dataclass(frozen=True)
class Beta(Prior):
    a: float
    b: float
    label = "beta"
    support = (0.0, 1.0)

    def log_density(self, value: Array) -> Array:
        # A flat side adds no term: 0 · log 0 would be NaN where the value rounds to its limit.
        sides = ((self.a, value), (self.b, 1 - value))
        return sum(((power - 1) * _log(side) for power, side in sides if power != 1), 0 * value)

    def in_scipy(self, stats: Any) -> Any:
        return stats.beta(self.a, self.b)


@dataclass(frozen=True)
class LKJ(Prior):
    """det(R)^(concentration − 1) for a correlation matrix R, given as its Cholesky factor."""

    concentration: float
    label = "lkj"

    def log_density(self, value: Array) -> Array:
        return 2 * (self.concentration - 1) * _log((value * np.eye(len(value))).sum(1))

    def suits(self, constraint: Real) -> bool:
        return isinstance(constraint, CorrelationFactor)

    def draw(self, rng: np.random.Generator, shape: Shape, constraint: Real) -> np.ndarray:
        power = self.concentration + (shape[0] - 2 - np.tril_indices(shape[0], -1)[1]) / 2
        return constraint.constrain(np.arctanh(2 * rng.beta(power, power) - 1), shape)[0]


@dataclass(frozen=True)
class Dirichlet(Prior):
    """Symmetric. It is that of independent gamma weights, once they are divided by their sum."""

    concentration: float
    label = "dirichlet"

    def log_density(self, value: Array) -> Array:
        return Gamma(self.concentration, 1).log_density(value)

    def in_scipy(self, stats: Any) -> Any:
        return stats.gamma(self.concentration)

    def suits(self, constraint: Real) -> bool:
        return isinstance(constraint, Weights)


@dataclass(frozen=True)
class InverseWishart(Prior):
    """With the matrix `scale` × identity, for a covariance given as its `PrecisionFactor`.

    By Bartlett's decomposition the factor's entries are independent: chi and normal.
    """

    degrees: float
    scale: float
    label = "inverse_wishart"

    def _degrees(self, size: int) -> np.ndarray:
        return self.degrees - np.arange(size)[::-1]

    def log_density(self, value: Array) -> Array:
        powers = (self._degrees(len(value)) - 1) * _log(value.diagonal())
        return powers - self.scale * (value**2).sum(1) / 2

    def suits(self, constraint: Real) -> bool:
        return isinstance(constraint, PrecisionFactor)

    def draw(self, rng: np.random.Generator, shape: Shape, constraint: Real) -> np.ndarray:
        diagonal = np.diag(np.sqrt(rng.chisquare(self._degrees(shape[0]))))
        return (diagonal + np.tril(rng.standard_normal(shape), -1)) / math.sqrt(self.scale)


@dataclass(frozen=True)
class PooledNormal(Prior):
    """x_j ~ N(μ, spread²) for values along the first axis that share a location μ ~ N(mean, sd²).

    The location is integrated out, so the values are jointly normal.
    """

    mean: float
    sd: float
    spread: float
    label = "pooled_normal"
    support = (-math.inf, math.inf)

    def _transform(self, value: Array) -> tuple[Array, Array]:
        """Return the values on the normal scale, and the log derivative of that map."""
        return value, 0.0

    def _invert(self, transformed: np.ndarray) -> np.ndarray:
        return transformed

    def compute_log_kernel(self, value: Array) -> Array:
        transformed = self._transform(value)[0]
        average, count = (transformed.mean(0), len(value)) if value.ndim else (transformed, 1)
        between = (average - self.mean) ** 2 / (count * self.sd**2 + self.spread**2)
        return -(((transformed - average) / self.spread) ** 2 + between) / 2

    def log_density(self, value: Array) -> Array:
        return self.compute_log_kernel(value) + self._transform(value)[1]

    def in_scipy(self, stats: Any) -> Any:
        raise InputError(f"this model can't be simulated from the prior {self}. Give another.")

    def draw(self, rng: np.random.Generator, shape: Shape, constraint: Real) -> np.ndarray:
        location = rng.normal(self.mean, self.sd, shape[1:])
        return self._invert(rng.normal(location, self.spread, shape))

    def suits(self, constraint: Real) -> bool:
        return constraint.support() == self.support and super().suits(constraint)


@dataclass(frozen=True)
class PooledLogNormal(PooledNormal):
    """`PooledNormal` on the log scale."""

    label = "pooled_lognormal"
    support = (0.0, math.inf)

    def _transform(self, value: Array) -> tuple[Array, Array]:
        return _log(value), -_log(value)

    def _invert(self, transformed: np.ndarray) -> np.ndarray:
        return np.exp(transformed)


@dataclass(frozen=True)
class PooledLogitNormal(PooledNormal):
    """`PooledNormal` on the logit scale, for probabilities."""

    label = "pooled_logit_normal"
    support = (0.0, 1.0)

    def _transform(self, value: Array) -> tuple[Array, Array]:
        return _log(value) - _log(1 - value), -_log(value) - _log(1 - value)

    def _invert(self, transformed: np.ndarray) -> np.ndarray:
        return logistic(np.asarray(transformed))


def parse_prior(given: Prior | str) -> Prior:
    """A prior from text such as "normal(0, 2)"."""
    if isinstance(given, Prior):
        return given
    every: list[type[Prior]] = [
        k for base in Prior.__subclasses__() for k in (base, *base.__subclasses__())
    ]
    kinds = {kind.label: kind for kind in every}
    found = re.fullmatch(r"\s*([\w-]+)\s*\((.*)\)\s*", str(given).lower())
    try:
        kind = kinds[found[1].replace("-", "_")]  # type: ignore[index]
        numbers = [float(number) for number in found[2].split(",")]  # type: ignore[index]
        arguments = dict(zip((field.name for field in fields(kind)), numbers, strict=True))
    except KeyError, TypeError, ValueError:
        forms = (f"{k.label}({', '.join(f.name for f in fields(k))})" for k in kinds.values())
        raise InputError(f'prior "{given}" is none of: {", ".join(forms)}.') from None
    return kind(**arguments)


def choose_priors(
    defaults: Mapping[str, tuple[Real, Prior]], given: Mapping[str, Prior | str] | None
) -> dict[str, Prior]:
    """Each parameter's prior: the user's where there is one that suits its constraint."""
    chosen = {name: prior for name, (_, prior) in defaults.items()}
    for name, text in (given or {}).items():
        if name not in defaults:
            raise InputError(
                f'a prior is given for "{name}", which this model doesn\'t estimate. '
                f"It has priors for: {', '.join(defaults)}."
            )
        constraint, default = defaults[name]
        chosen[name] = parse_prior(text)
        if not chosen[name].suits(constraint):
            raise InputError(
                f"prior {chosen[name]} doesn't cover the values that {name} can take. "
                f"Its default is {default}."
            )
    return chosen
