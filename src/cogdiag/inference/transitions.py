"""A run of NUTS transitions: the one compiled function behind warm-up and sampling."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from blackjax.mcmc import hmc, nuts

from cogdiag.inference.metric import Metric
from cogdiag.inference.target import Density
from cogdiag.numerics.compiling import compiled
from cogdiag.numerics.constraints import Array

LONGEST_RUN = 100
STATISTICS = ("log_density", "divergent", "steps", "acceptance", "step_size", "energy")


class Chain(NamedTuple):
    """A chain at `origin + metric(u)`. `moments` sums u, its gradient, and their squares."""

    key: Array
    iteration: Array
    origin: Array
    u: Array
    log_density: Array
    gradient: Array
    step_size: Array
    moments: Array


class Run(NamedTuple):
    """By transition: the item-side coordinates of u and its gradient, and `STATISTICS`."""

    u: Array
    gradient: Array
    statistics: Array


@compiled
def advance(
    density: Density, metric: Metric, chain: Chain, kept: Array, gains: Array, aim: Array, n: Array
) -> tuple[Chain, Run]:
    """Make `n` transitions, keeping as many coordinates of each as `kept` is long.

    After transition i the log step size moves by gains[i] × (acceptance − aim).
    """
    kernel, size = nuts.build_kernel(), len(kept)
    key = jax.random.wrap_key_data(chain.key, impl="threefry2x32")

    def rounded(u: Array) -> Array:
        return density(chain.origin + metric(u))

    def transition(i: Array, carried: tuple[Chain, Array]) -> tuple[Chain, Array]:
        now, records = carried
        (u, value, gradient), info = kernel(
            jax.random.fold_in(key, now.iteration),
            hmc.HMCState(now.u, now.log_density, now.gradient),
            rounded,
            now.step_size,
            jnp.ones_like(now.u),
        )
        acceptance = jnp.nan_to_num(info.acceptance_rate)
        statistics = (value, info.is_divergent, info.num_integration_steps, acceptance)
        record = jnp.hstack([u[:size], gradient[:size], *statistics, now.step_size, info.energy])
        return now._replace(
            iteration=now.iteration + 1,
            u=u,
            log_density=value,
            gradient=gradient,
            step_size=now.step_size * jnp.exp(gains[i] * (acceptance - aim)),
            moments=now.moments + jnp.stack([u, gradient, u**2, gradient**2]),
        ), records.at[i].set(record)

    empty = jnp.zeros((LONGEST_RUN, 2 * size + len(STATISTICS)))
    moved, records = jax.lax.fori_loop(0, n, transition, (chain, empty))
    return moved, Run(*jnp.split(records, [size, 2 * size], axis=1))
