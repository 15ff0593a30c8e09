"""Nodes and weights for integrating over independent standard normal traits."""

import math
from dataclasses import dataclass

import numpy as np

_LADDER = 1.1
"""Steps and radii are powers of this, so that similar fits share a grid and its compiled code."""


@dataclass(frozen=True)
class Accuracy:
    """What a quadrature is asked for.

    `tolerance` is the error allowed in one person's log-likelihood, `answered` the most items
    that a person answers, and `single` whether float32 may be used.
    """

    tolerance: float
    answered: int
    single: bool = False

    @property
    def dtype(self) -> type:
        return np.float32 if self.single else np.float64


def trapezoid_step(information: np.ndarray, tolerance: float) -> np.ndarray:
    """The step at which a normal posterior of precision 1 + information integrates to tolerance.

    The trapezoid rule's relative error on a normal curve of SD s is about exp(−2π²s²/step²).
    """
    step = math.pi * np.sqrt(2 / math.log(1 / tolerance) / (1 + information))
    return _LADDER ** np.round(np.log(step) / math.log(_LADDER))


def ball_radius(traits: int, tolerance: float, farthest_mode: float) -> float:
    """A radius that holds nearly all of the population and of the most extreme posterior."""
    population = math.sqrt(2 * math.log(3 / tolerance**2)) + 0.3 * (traits - 2)
    radius = max(population, farthest_mode + 0.3 * population) + (traits == 1)
    return _LADDER ** round(math.log(radius, _LADDER))


def ball_size(steps: np.ndarray, radius: float) -> float:
    """About how many nodes `ball_grid` would have."""
    half = len(steps) / 2
    return math.pi**half / math.gamma(half + 1) * float(np.prod(radius / steps))


def ball_grid(steps: np.ndarray, radius: float) -> tuple[np.ndarray, np.ndarray]:
    """(traits, G) equally spaced nodes nearest the origin, and their (G,) log weights.

    G is rounded up to one of a few sizes that vector instructions handle well. Each size costs a
    compilation, which for small grids is dearer than some spare nodes.
    """
    wanted = ball_size(steps, radius)
    unit = max(16 if 32 < wanted <= 64 else 32, 2 ** math.floor(math.log2(max(wanted, 1)) - 2))
    size = unit * math.ceil(wanted / unit)
    reach = radius * (size / wanted) ** (1 / len(steps))
    axes = [(np.arange(-n, n) + 0.5) * step for step in steps for n in [int(reach / step) + 2]]
    nodes = np.stack(np.meshgrid(*axes, indexing="ij")).reshape(len(steps), -1)
    nodes = nodes[:, np.sort(np.argsort((nodes**2).sum(0), kind="stable")[:size])]
    log_density = -(nodes**2).sum(0) / 2
    return nodes, log_density - np.logaddexp.reduce(log_density)


def lattice(traits: int, size: int) -> np.ndarray:
    """(traits, size) evenly spread points of the unit cube, which stay so under any shift.

    They are the multiples of (1, a, a², ...) / size, for the a whose rule has the least
    worst-case error on smooth periodic functions (Korobov's construction).
    """

    def points(a: int) -> np.ndarray:
        return np.outer([pow(a, m, size) for m in range(traits)], np.arange(size)) % size / size

    def error(a: int) -> float:
        x = points(a)
        return float((1 + 4 * (x**2 - x + 1 / 6)).prod(0).mean())

    return points(min(range(1, size // 2, 2 * max(1, size // 1024)), key=error))
