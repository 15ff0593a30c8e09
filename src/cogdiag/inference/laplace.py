"""Maximum likelihood with normal random effects, integrated out by the Laplace approximation.

The Laplace log-likelihood is ℓ − ½ e′D⁻¹e − ½ log |I + DH|, where e are the effects, D their
covariance and H their information. Each iteration linearises the last term in the position,
maximises the SDs on a quadratic model of ℓ, and then maximises the other coordinates. Standard
errors use the restricted (REML) SDs, which allow for the estimated coefficients.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from cogdiag.inference.maximum_likelihood import Maximum, refine_maximum
from cogdiag.inference.modes import climb, curvature, find_modes, inverse_root
from cogdiag.inference.normal_approximation import NormalApproximation
from cogdiag.inference.target import Density, Progress, Target, value_and_gradient
from cogdiag.numerics.compiling import array_tree
from cogdiag.numerics.constraints import Array
from cogdiag.numerics.intervals import Z95
from cogdiag.numerics.random_effects import RandomEffects
from cogdiag.numerics.threads import in_parallel

_SD_GRID = np.geomspace(1e-3, 10, 4000)
"""The candidate SDs. The smallest is reported as 0."""
_MAX_SD_GROWTH = 3.0
_MAX_PROBES = 128
_MAX_ITERATIONS = 30
_GAIN_TOLERANCE = 2e-3
"""The search has converged when an iteration gains less log-likelihood."""


@array_tree
class _PenalizedDensity:
    density: Density
    precision: Array
    slope: Array

    def __call__(self, position: Array) -> Array:
        penalty = (self.precision * position / 2 - self.slope) @ position
        return self.density(position) - penalty

    def pilot(self) -> Self | None:
        pilot = self.density.pilot()
        return replace(self, density=pilot) if pilot else None


@dataclass(frozen=True, eq=False)
class _PenalizedTarget:
    """A `Target` plus `slope` · x − ½ `precision` · x²."""

    target: Target
    precision: np.ndarray
    slope: np.ndarray

    ascent = None

    @property
    def density(self) -> Density:
        return _PenalizedDensity(self.target.density, self.precision, self.slope)

    @property
    def rough(self) -> Density:
        return _PenalizedDensity(self.target.rough, self.precision, self.slope)

    @property
    def bounded(self) -> np.ndarray:
        return self.target.bounded

    @property
    def costly(self) -> bool:
        return self.target.costly

    def reported(self, positions: np.ndarray) -> np.ndarray:
        return self.target.reported(positions)

    def centred(self, position: np.ndarray) -> Self:
        return replace(self, target=self.target.centred(position))

    def error(self, positions: np.ndarray, log_densities: np.ndarray) -> float:
        penalties = positions**2 @ self.precision / 2 - positions @ self.slope
        return self.target.error(positions, log_densities + penalties)

    def refined(self, position: np.ndarray) -> Self | None:
        refined = self.target.refined(position)
        return replace(self, target=refined) if refined else None


def _build_precision(effects: RandomEffects, sds: np.ndarray, size: int) -> np.ndarray:
    precision = np.zeros(size)
    precision[effects.indices] = sds[effects.groups] ** -2.0
    return precision


@dataclass(frozen=True, eq=False)
class _QuadraticModel:
    """The second-order expansion of the unpenalised log-likelihood at `position`."""

    effects: RandomEffects
    position: np.ndarray
    gradient: np.ndarray
    information: np.ndarray
    bounded: np.ndarray

    def _eliminate(
        self, kept: np.ndarray, eliminated: np.ndarray, precision: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the information and gradient in `kept`, maximised over `eliminated`."""
        block = self.information[np.ix_(eliminated, eliminated)] + np.diag(precision[eliminated])
        position = self.position[eliminated]
        root = NormalApproximation.at(position, block, self.bounded[eliminated]).root
        cross = self.information[np.ix_(kept, eliminated)] @ root
        slope = (self.gradient[eliminated] - precision[eliminated] * position) @ root
        return self.information[np.ix_(kept, kept)] - cross @ cross.T, self.gradient[
            kept
        ] - cross @ slope

    def make_concave(self) -> Self:
        """Return the model with the signs of the effects' negative curvatures reversed.

        Where the data say little of an effect, its observed information can be negative. The
        expansion would then have no maximum under a weaker penalty.
        """
        indices, size = self.effects.indices, len(self.position)
        others = np.setdiff1d(np.arange(size), indices)
        values, vectors = np.linalg.eigh(self._eliminate(indices, others, np.zeros(size))[0])
        information = self.information.copy()
        information[np.ix_(indices, indices)] -= 2 * vectors * np.minimum(values, 0) @ vectors.T
        return replace(self, information=information)

    def compute_profile(self, group: int, sds: np.ndarray, *, restricted: bool) -> np.ndarray:
        """Return the log-likelihood of each SD of `_SD_GRID` for one group, up to a constant.

        It is adjusted for the estimated slopes and guessing (Cox and Reid, 1987), which would
        otherwise absorb the effects. The `restricted` one is adjusted for the coefficients too.
        """
        effects, size = self.effects, len(self.position)
        own, precision = (
            effects.indices[effects.groups == group],
            _build_precision(effects, sds, size),
        )
        information, gradient = self._eliminate(own, np.setdiff1d(np.arange(size), own), precision)
        values, vectors = np.linalg.eigh(information)
        values = np.maximum(values, 0)
        scores = gradient @ vectors + values * (self.position[own] @ vectors)
        variance = _SD_GRID[:, None] ** 2
        fit_term = (scores**2 * variance / (1 + values * variance)).sum(1)
        if not restricted:
            others = np.setdiff1d(np.arange(size), [*own, *effects.coefficient_indices])
            values = np.abs(np.linalg.eigvalsh(self._eliminate(own, others, precision)[0]))
        return (fit_term - np.log1p(values * variance).sum(1)) / 2

    def maximize_sds(self, sds: np.ndarray, *, restricted: bool) -> tuple[np.ndarray, float]:
        """Return the SDs after coordinate ascent from `sds`, and the predicted gain."""
        limits = np.maximum(_MAX_SD_GROWTH * sds, np.inf if restricted else 0.5)
        sds, gain = sds.copy(), 0.0
        for group in list(range(len(sds))) * (1 if len(sds) == 1 else 3):
            profile = self.compute_profile(group, sds, restricted=restricted)
            best = profile[limits[group] >= _SD_GRID].argmax()
            gain += profile[best] - np.interp(sds[group], _SD_GRID, profile)
            sds[group] = _SD_GRID[best]
        return sds, gain

    def compute_log_volume(self, sds: np.ndarray) -> float:
        """Return the Laplace term −½ log |I + DH| of the effects, with D their covariance."""
        indices, scale = self.effects.indices, sds[self.effects.groups]
        scaled = self.information[np.ix_(indices, indices)] * np.outer(scale, scale)
        return -float(np.log1p(np.abs(np.linalg.eigvalsh(scaled))).sum()) / 2


@dataclass(frozen=True, eq=False)
class LaplaceMaximum:
    """`maximum.approximation` is centred on the estimates, with the covariance under `sds`.

    `sds` are the restricted estimates, and `profiles` their (G, grid) restricted log-likelihoods.
    `sampling_variances` are typical of each group's effects without the penalty. The integrated
    log-likelihood is that at the estimates plus `log_likelihood_offset`.
    """

    maximum: Maximum
    effects: RandomEffects
    sds: np.ndarray
    profiles: np.ndarray
    sampling_variances: np.ndarray
    log_likelihood_offset: float

    @cached_property
    def _sd_probabilities(self) -> np.ndarray:
        """(G, grid) posterior under Jeffreys' prior, which gives the coefficients t tails."""
        prior = _SD_GRID**2 / (_SD_GRID**2 + self.sampling_variances[:, None])
        weights = prior * np.exp(self.profiles - self.profiles.max(1, keepdims=True))
        return weights / weights.sum(1, keepdims=True)

    def summarize_sds(self) -> dict[str, np.ndarray]:
        """Return each SD's standard error `sd` and its 95% likelihood-ratio interval."""
        estimates = self.maximum.approximation.centre[self.effects.sd_indices]
        is_inside = self.profiles >= self.profiles.max(1, keepdims=True) - Z95**2 / 2
        grid = np.append(0, _SD_GRID[1:])
        mean, square = self._sd_probabilities @ grid, self._sd_probabilities @ grid**2
        return {
            "sd": np.sqrt(square - mean**2),
            "lower": np.minimum(np.where(is_inside, grid, np.inf).min(1), estimates),
            "upper": np.maximum((is_inside * grid).max(1), estimates),
        }

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Return (count, size) positions whose coefficients carry the uncertainty of the SDs."""
        effects, normal = self.effects, self.maximum.approximation
        positions = normal.draw(count, rng)
        # Each antithetic pair shares its SDs, so that the draws keep their mean.
        sds = np.column_stack(
            [rng.choice(_SD_GRID, count // 2, p=p) for p in self._sd_probabilities]
        )
        sds = sds.repeat(2, axis=0)
        ratio = np.sqrt(
            (sds**2 + self.sampling_variances) / (self.sds**2 + self.sampling_variances)
        )
        ratio = np.column_stack([ratio, np.ones(count)])[:, effects.coefficient_groups]
        shift = (ratio - 1) * (positions - normal.centre)[:, effects.coefficient_indices]
        positions[:, effects.coefficient_indices] += shift
        positions[:, effects.indices] -= shift @ effects.design.T
        positions[:, effects.sd_indices] = sds
        return positions


def _expand_at(
    target: _PenalizedTarget, effects: RandomEffects, position: np.ndarray, information: np.ndarray
) -> _QuadraticModel:
    """Return the expansion of the unpenalised log-likelihood, from the penalised `information`."""
    gradient = value_and_gradient(target.density, position)[1]
    gradient = gradient + target.precision * position - target.slope
    information = information - np.diag(target.precision)
    return _QuadraticModel(effects, position, gradient, information, target.bounded).make_concave()


def _compute_log_volume_gradient(
    density: Density, quadratic: _QuadraticModel, sds: np.ndarray
) -> np.ndarray:
    """Return the gradient of `compute_log_volume` in the position.

    Without it, slopes are inflated by about a factor exp(items / 2 persons). It is half the sum
    of the gradient's second derivatives along the columns of a root of (H + D⁻¹)⁻¹. Past
    `_MAX_PROBES` columns, several share a direction, since H is nearly diagonal.
    """
    indices, position = quadratic.effects.indices, quadratic.position
    precision = np.diag(sds[quadratic.effects.groups] ** -2.0)
    root = inverse_root(quadratic.information[np.ix_(indices, indices)] + precision, floor=1e-2)
    count, step = min(len(indices), _MAX_PROBES), 0.02
    signs = np.random.default_rng(0).choice([-1.0, 1.0], (len(indices), 1))
    moves = np.zeros((count, len(position)))
    moves[:, indices] = step * (root @ (signs * np.eye(count)[np.arange(len(indices)) % count])).T
    evaluate = value_and_gradient.prepare(density, position)
    here, *moved = in_parallel(
        lambda point: evaluate(density, point)[1],
        [position, *(position + moves), *(position - moves)],
    )
    return (np.array(moved) - here).sum(0) / (2 * step**2)


class _Step(NamedTuple):
    """`position` maximises `target`, which has this `information` and log volume `slope`."""

    target: _PenalizedTarget
    position: np.ndarray
    information: np.ndarray
    sds: np.ndarray
    slope: np.ndarray
    gain: float


def _take_step(
    target: _PenalizedTarget, effects: RandomEffects, position: np.ndarray, sds: np.ndarray
) -> _Step:
    """Update the SDs and then the position, with the log volume linearised at `position`."""
    density, size = target.density.pilot() or target.density, len(position)
    quadratic = _expand_at(target, effects, position, curvature(density, position, size, 1e-6))
    slope = _compute_log_volume_gradient(density, quadratic, sds)
    quadratic = replace(quadratic, gradient=quadratic.gradient + slope)
    sds, gain = quadratic.maximize_sds(sds, restricted=False)
    # Where the likelihood levels off towards a limit, a linear term would have no maximum.
    damping = np.abs(slope)
    precision = _build_precision(effects, sds, size) + damping
    target = replace(target, precision=precision, slope=slope + damping * position)
    information = quadratic.information + np.diag(precision)
    optimum = climb(target.density, position, 1e-6, inverse_root(information, floor=0.1))
    gain += optimum.value - value_and_gradient(target.density, position)[0]
    return _Step(target, optimum.position, information, sds, slope, gain)


def maximize_laplace(
    target: Target,
    effects: RandomEffects,
    starts: list[np.ndarray],
    rng: np.random.Generator,
    progress: Progress,
) -> LaplaceMaximum:
    """Return the maximum of the likelihood with the `effects` integrated out."""
    progress("Maximising the likelihood", 0, 0)
    sds, size = starts[0][effects.sd_indices], len(starts[0])
    penalized = _PenalizedTarget(target, _build_precision(effects, sds, size), np.zeros(size))
    position = find_modes(penalized.rough, starts, tolerance=1e-3)[0].position
    penalized, relaxation, last_move = penalized.centred(position), 1.0, None
    for _ in range(_MAX_ITERATIONS):
        step = _take_step(penalized, effects, position, sds)
        if (gain := step.gain) < _GAIN_TOLERANCE:
            break
        # The steps ignore the log volume's curvature, so they can overshoot in a cycle. Aitken's
        # relaxation shortens them.
        move = np.append(step.position - position, step.sds - sds).clip(-1, 1)
        if last_move is not None:
            change = move - last_move
            relaxation *= -(last_move @ change) / max(change @ change, 1e-300)
            relaxation = float(np.clip(relaxation, 0.1, 1)) if relaxation > 0 else 1.0
        position = position + relaxation * (step.position - position)
        penalized, sds, last_move = step.target, sds + relaxation * (step.sds - sds), move
    maximum = refine_maximum(step.target, step.position, step.information, rng, progress)
    if not gain < 5 * _GAIN_TOLERANCE:
        maximum.problems.append(
            f"Maximum likelihood did not converge: the last update of {effects.sd_parameter} "
            "gained "
            f"{gain:.2g} in log-likelihood (tolerance {5 * _GAIN_TOLERANCE:g}). Use NUTS."
        )
    return _summarize_maximum(maximum, effects, step.sds, step.slope)


def _summarize_maximum(
    maximum: Maximum, effects: RandomEffects, sds: np.ndarray, slope: np.ndarray
) -> LaplaceMaximum:
    """`slope` is the gradient of the log volume."""
    penalized, position = maximum.target, maximum.approximation.centre.copy()
    assert isinstance(penalized, _PenalizedTarget)
    quadratic, size = _expand_at(penalized, effects, position, maximum.information), len(position)
    quadratic = replace(quadratic, gradient=quadratic.gradient + slope)
    restricted = quadratic.maximize_sds(sds, restricted=True)[0]
    information = quadratic.information + np.diag(_build_precision(effects, restricted, size))
    penalty = float(position**2 @ _build_precision(effects, sds, size)) / 2
    position[effects.sd_indices] = np.where(sds > _SD_GRID[0], sds, 0)
    approximation = NormalApproximation.at(position, information, penalized.bounded)
    groups, diagonal = range(len(sds)), np.abs(quadratic.information.diagonal()[effects.indices])
    return LaplaceMaximum(
        replace(maximum, target=penalized.target, approximation=approximation),
        effects,
        restricted,
        np.array([quadratic.compute_profile(g, restricted, restricted=True) for g in groups]),
        np.array([1 / max(diagonal[effects.groups == g].mean(), 1e-6) for g in groups]),
        quadratic.compute_log_volume(sds) - penalty,
    )
