"""What times and counts say of each person's traits, before their accuracy is heard.

Times are normal in speed, so they update the traits' normal prior exactly. Counts are integrated
over engagement on nodes placed around each person's own mode.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from cogdiag.models.classification.grid import Grid
from cogdiag.numerics.batches import Rows
from cogdiag.numerics.constraints import Array
from cogdiag.numerics.contraction import normalise
from cogdiag.numerics.space import Values

_STRETCH = 4.0
"""Engagement nodes spread out beyond about this many SDs, to cover the long tail of few counts."""


class Belief(NamedTuple):
    """Each person's normal distribution of the traits, and the log-likelihood that led to it."""

    log_likelihood: Array
    prior: Array
    pull: Array
    gain: Array

    def mean(self, trait: int) -> Array:
        return self.prior[trait, 1] * self.pull

    def covariance(self, a: int, b: int) -> Array:
        return self.prior[a, b] - self.prior[a, 1] * self.prior[b, 1] * self.gain


def after_times(parameters: Values, rows: Rows) -> Belief:
    """The likelihood is that of the log times, which no change of unit alters."""
    prior = parameters["person_covariance"]
    if "times" not in rows:
        nothing = jnp.zeros(len(rows["indicators"]))
        return Belief(nothing, prior, nothing, nothing)
    precision, gap = parameters["time_precision"] ** 2, parameters["time_intensity"] - rows["times"]
    weight = rows["has_times"] * precision
    total, pull = weight.sum(1), (weight * gap).sum(1)
    at_zero = (rows["has_times"] * jnp.log(precision / (2 * jnp.pi)) - weight * gap**2).sum(1)
    growth = 1 + total * prior[1, 1]
    log_likelihood = (at_zero + pull**2 * prior[1, 1] / growth - jnp.log(growth)) / 2
    return Belief(log_likelihood, prior, pull / growth, total / growth)


def log_rising(shape: Array, count: Array) -> Array:
    """log Γ(shape + count) − log Γ(shape) − count · log shape, to about 1e-8.

    Stirling's series four steps up. Unlike a difference of log-gammas, it keeps its digits as
    the shape grows towards the Poisson limit, and it takes a third of the time.
    """

    def series(x: Array) -> Array:
        inverse = 1 / x
        return inverse * (1 / 12 - inverse**2 * (1 / 360 - inverse**2 / 1260))

    def four(x: Array) -> Array:
        return x * (x + 1) * (x + 2) * (x + 3)

    up = shape + 4
    stirling = (up + count - 0.5) * jnp.log1p(count / up) + count * (jnp.log1p(4 / shape) - 1)
    return stirling + series(up + count) - series(up) - jnp.log(four(shape + count) / four(shape))


def _mode(
    parameters: Values, rows: Rows, mean: Array, variance: Array, steps: int
) -> tuple[Array, Array]:
    """Engagement's mode, and the SD that its curvature implies."""
    level, shape = jnp.exp(parameters["visual_intensity"]), parameters["fixation_shape"]
    counts, weight = rows["fixations"], rows["has_fixations"] * (level * shape / (level + shape))
    total = weight.sum(1)
    rough = jnp.log(((weight * counts / level).sum(1) + 0.5) / (total + 0.5))
    start = (total * rough + mean / variance) / (total + 1 / variance)

    def newton(_: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        expected = jnp.exp(state[0])[:, None] * level
        pressure = (counts + rows["has_fixations"] * shape) * expected / (shape + expected)
        slope = (counts - pressure).sum(1) - (state[0] - mean) / variance
        curvature = (pressure * shape / (shape + expected)).sum(1) + 1 / variance
        return state[0] + jnp.clip(slope / curvature, -1, 1), curvature

    mode, curvature = jax.lax.fori_loop(0, steps, newton, (start, total))
    return mode, curvature**-0.5


class Engagement(NamedTuple):
    """(n, M) nodes, their spacing and posterior weights, and the counts' (n,) log-likelihood."""

    nodes: Array
    widths: Array
    weights: Array
    log_likelihood: Array


def after_counts(
    parameters: Values, rule: Grid, rows: Rows, belief: Belief, *, split_at_zero: bool
) -> Engagement:
    """With `split_at_zero`, zero lies midway between two nodes, so signs can be counted."""
    mean, variance = belief.mean(-1), belief.covariance(-1, -1) + 1e-12
    frozen, *prior = jax.lax.stop_gradient((parameters, mean, variance))
    mode, sd = _mode(frozen, rows, prior[0], prior[1], steps=8 if rule.skewed else 2)
    even, step = rule.engagement[None], rule.engagement[1] - rule.engagement[0]
    if split_at_zero:
        zero = _STRETCH * jnp.arcsinh(-mode / sd / _STRETCH)
        even = even + ((zero + step / 2) % step - step / 2)[:, None]
    moves = sd[:, None] * _STRETCH * jnp.sinh(even / _STRETCH)
    widths = sd[:, None] * step * jnp.cosh(even / _STRETCH)

    counts, shape, intensity = (
        rows["fixations"], parameters["fixation_shape"], parameters["visual_intensity"],
    )  # fmt: skip
    odds = jnp.exp(mode)[:, None] * (jnp.exp(intensity) / shape)
    trials, total = counts + rows["has_fixations"] * shape, counts.sum(1)
    at_mode = log_rising(shape, counts) + counts * intensity - trials * jnp.log1p(odds)
    at_mode = at_mode.sum(1) + total * mode - rows["log_factorials"]
    # Changes from the mode are small enough for float32.
    trials, chance, growth = (
        x.astype(rule.dtype) for x in (trials, odds / (1 + odds), jnp.expm1(moves))
    )
    cost = (trials[:, None] * jnp.log1p(chance[:, None] * growth[..., None])).sum(-1)
    nodes = mode[:, None] + moves
    log_joint = (
        total[:, None] * moves - cost - (nodes - mean[:, None]) ** 2 / (2 * variance[:, None])
    )
    log_total, terms, scale = normalise(log_joint + jnp.log(jnp.cosh(even / _STRETCH)))
    log_volume = jnp.log(sd * step / jnp.sqrt(2 * jnp.pi * variance))
    return Engagement(nodes, widths, terms / scale[:, None], at_mode + log_total + log_volume)


class Ability(NamedTuple):
    """Ability given the process data: normals at (n, M) `centres` with a common (n, 1) `sd`."""

    weights: Array
    centres: Array
    sd: Array

    def standard(self, rule: Grid) -> Array:
        """(n, M, G): the grid in each normal's standard units."""
        centres, sd, nodes = (x.astype(rule.dtype) for x in (self.centres, self.sd, rule.ability))
        return (nodes - centres[..., None]) / sd[..., None]

    def on_grid(self, rule: Grid) -> Array:
        """(n, M, G) weights that add to 1 for each person."""
        curve = jnp.exp(-jnp.minimum(self.standard(rule) ** 2 / 2, 60))
        return curve * (self.weights.astype(rule.dtype) / curve.sum(-1))[..., None]


def ability_given(
    belief: Belief, engagement: Engagement | None, rule: Grid, skewed: bool
) -> Ability:
    """Every form has the exact mean and variance; only the `skewed` one has the higher moments."""
    centres, variance = belief.mean(0)[:, None], belief.covariance(0, 0)[:, None]
    weights = jnp.ones_like(centres)
    if engagement:
        prior = belief.covariance(-1, -1)[:, None] + 1e-12
        slope = belief.covariance(0, -1)[:, None] / prior
        mean = (engagement.weights * engagement.nodes).sum(1, keepdims=True)
        spread = (engagement.weights * (engagement.nodes - mean) ** 2).sum(1, keepdims=True)
        centres += slope * (mean - belief.mean(-1)[:, None])
        variance += slope**2 * (spread - prior)
        if skewed:
            # Near a singular covariance each normal would fall between the grid's nodes, so it
            # takes over some of the spread of the centres.
            room = (variance - (0.7 * rule.step) ** 2) / (slope**2 * spread + 1e-30)
            slope *= jnp.sqrt(jnp.clip(room, 1e-12, 1))
            centres += slope * (engagement.nodes - mean)
            weights, variance = engagement.weights, variance - slope**2 * spread
    sd = jnp.sqrt(jnp.maximum(variance, (0.35 * rule.step) ** 2))
    return Ability(weights, jnp.clip(centres, rule.ability[0], rule.ability[-1]), sd)
