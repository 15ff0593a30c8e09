"""Standard errors, intervals and draws from the curvature at a maximum of the likelihood."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, stdtrit

from cogdiag.numerics.intervals import TAILS


@dataclass(frozen=True)
class NormalApproximation:
    """Around `centre`, `root @ z` has the estimates' covariance for standard normal z.

    Coordinates at a boundary, and the directions in `flat`, about which the data say nothing,
    are held fixed.
    """

    centre: np.ndarray
    root: np.ndarray
    boundary: np.ndarray
    flat: np.ndarray
    bounded: np.ndarray
    is_maximum: bool

    @classmethod
    def at(
        cls, centre: np.ndarray, information: np.ndarray, bounded: np.ndarray
    ) -> NormalApproximation:
        boundary = np.abs(information.diagonal()) < np.where(bounded, 1e-2, 1e-4)
        scale = np.abs(information.diagonal()[~boundary]) ** -0.5
        values, vectors = np.linalg.eigh(
            information[~boundary][:, ~boundary] * np.outer(scale, scale)
        )
        directions = np.zeros((len(centre), len(values)))
        directions[~boundary] = scale[:, None] * vectors
        known = values > 2e-5
        root = directions[:, known] / np.sqrt(values[known])
        flat = directions[:, ~known] / np.linalg.norm(directions[:, ~known], axis=0)
        return cls(centre, root, boundary, flat, bounded, bool((values > -1e-2).all()))

    def moved(self, z: np.ndarray) -> np.ndarray:
        """Positions at (n, ·) standard normal coordinates."""
        move = z @ self.root.T
        return self.centre + np.where(self.bounded, _tamed(move), move)

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        z = rng.standard_normal((count // 2, self.root.shape[1]))
        return self.moved(np.hstack([z, -z]).reshape(count, -1))

    def errors(self, function: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """The delta method's standard error of each value of `function`.

        A value that rests on a boundary or a flat direction gets NaN.
        """
        steps = 1e-5 * np.eye(len(self.centre))
        slopes = (function(self.centre + steps) - function(self.centre - steps)).T / 2e-5
        # Holding a boundary fixed is usual. Any real share of a flat direction leaves no limit.
        fixed = np.hstack([slopes[:, self.boundary], 10 * slopes @ self.flat])
        unknown = np.linalg.norm(fixed, axis=1) >= 0.1 * np.linalg.norm(slopes, axis=1)
        return np.where(unknown, np.nan, np.linalg.norm(slopes @ self.root, axis=1))


def _tamed(move: np.ndarray) -> np.ndarray:
    """Near a limit the log scale stretches a modest error into a huge one, so a long move is
    taken on the parameter's own scale."""
    return np.where(np.abs(move) > 1, np.sign(move) * (1 + np.log(np.abs(move).clip(1))), move)


def wald_limits(
    estimate: float, error: float, low: float, high: float, degrees_of_freedom: float = np.inf
) -> np.ndarray:
    """A 95% interval, formed on the log or logit scale of a range with one or two ends."""
    reach = stdtrit(degrees_of_freedom, TAILS[1]) * error * np.array([-1, 1])
    if low == -np.inf or np.isnan(error):
        return estimate + reach
    above, below = estimate - low, high - estimate
    move = reach * (1 / above + 1 / below)
    move = np.where(move * (below - above) > 0, _tamed(move), move)
    if high == np.inf:
        return low + above * np.exp(move)
    return low + (high - low) * expit(np.log(above / below) + move)
