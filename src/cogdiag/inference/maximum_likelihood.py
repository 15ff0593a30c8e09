"""The search for the marginal maximum likelihood, and the verdict on where it ended."""

from dataclasses import dataclass

import numpy as np

from cogdiag.inference import convergence
from cogdiag.inference.modes import climb, curvature, find_modes, inverse_root
from cogdiag.inference.normal_approximation import NormalApproximation
from cogdiag.inference.optimise import squarem
from cogdiag.inference.target import Progress, Target, value_and_gradient

DRAWS = 1000
_CHECKED_DRAWS = 12
_ENOUGH = 1e-2
"""A maximum is reached when a Newton step would gain less log-likelihood than this."""


@dataclass(frozen=True)
class Maximum:
    target: Target
    approximation: NormalApproximation
    information: np.ndarray
    quadrature_error: float
    problems: list[str]
    warnings: list[str]


def _search(target: Target, starts: list[np.ndarray]) -> np.ndarray:
    """The highest point that the starts lead to."""
    if not (ascent := target.ascent):
        return find_modes(target.rough, starts, tolerance=1e-3)[0].position
    found = [squarem(ascent.step, ascent.vector(start), tolerance=1e-3) for start in starts]
    best = max(found, key=lambda optimum: optimum.value).position
    if not target.density.pilot():  # Steps are cheap, and boundaries show only at the very top.
        best = squarem(ascent.step, best, tolerance=1e-8).position
    return ascent.position(best)


def _examine(target: Target, position: np.ndarray) -> tuple[NormalApproximation, np.ndarray, float]:
    """The approximation here, its information matrix, and what a Newton step would still gain.

    With many persons, the outer products of their gradients estimate the information as well as
    the curvature does, in one pass over the data and not one for each parameter.
    """
    density = target.density
    if (ascent := target.ascent) and density.pilot():
        gradient, information = ascent.outer_products(position)
    else:
        gradient = value_and_gradient(density, position)[1]
        information = curvature(density, position, len(position), 1e-6)
    if ascent:
        free = ~ascent.held(position)
        information = information * np.outer(free, free)
    found = NormalApproximation.at(position, information, target.bounded)
    return found, information, float(((gradient @ found.root) ** 2).sum() / 2)


def _polish(
    target: Target, position: np.ndarray, information: np.ndarray | None
) -> tuple[NormalApproximation, np.ndarray, float]:
    """Maximise from `position`, preconditioned by `information`. Returns as `_examine` does."""
    if information is None:
        found, information, gain = _examine(target, position)
        if gain < _ENOUGH / 2 and found.is_maximum:
            return found, information, gain
    for _ in range(3):
        position = climb(target.density, position, 1e-9, inverse_root(information, 0.1)).position
        found, information, gain = _examine(target, position)
        if gain < _ENOUGH / 100 and found.is_maximum:
            break
    return found, information, gain


def maximise(
    target: Target, starts: list[np.ndarray], rng: np.random.Generator, progress: Progress
) -> Maximum:
    """The highest maximum above the starts, on a quadrature fine enough around it."""
    progress("Maximising the likelihood", 0, 0)
    position, rough = _search(target, starts), target.rough
    if target.ascent:
        return refine_maximum(target, position, None, rng, progress)
    information = curvature(rough.pilot() or rough, position, len(position), 1e-3)
    return refine_maximum(target.centred(position), position, information, rng, progress)


def refine_maximum(
    target: Target,
    position: np.ndarray,
    information: np.ndarray | None,
    rng: np.random.Generator,
    progress: Progress,
) -> Maximum:
    """Converge from a `position` near a maximum, refining the quadrature until it is accurate.

    `information` approximates that at `position`. None means that EM has converged there.
    """
    while True:
        found, information, gain = _polish(target, position, information)
        position, draws = found.centre, found.draw(_CHECKED_DRAWS, rng)
        top, *values = (value_and_gradient(target.density, x)[0] for x in (position, *draws))
        error = target.error(draws, np.array(values))
        good = error <= convergence.MAX_QUADRATURE_ERROR / 2
        if good or not (finer := target.refined(position)):
            break
        target = finer
        progress("Refining the grid", 0, 0)

    problems, warnings = convergence.quadrature_problems(error), []
    if not (gain < _ENOUGH and found.is_maximum):
        reason = "the information matrix is not positive semi-definite"
        if found.is_maximum:
            reason = f"the predicted log-likelihood gain is {gain:.2g} (tolerance {_ENOUGH})"
        problems.append(
            f"Maximum likelihood did not converge: {reason}. Use NUTS, or a model with fewer "
            "parameters."
        )
    drop = top - np.median(values)
    if not drop < 1.5 * found.root.shape[1] + 5:
        warnings.append(
            "The likelihood is far from normal around its maximum, so standard errors and "
            "intervals are rough. NUTS gives exact ones."
        )
    return Maximum(target, found, information, error, problems, warnings)
