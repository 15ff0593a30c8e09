"""Any model's equations, compiled to be called from NumPy."""

from collections.abc import Mapping

import jax
import numpy as np

from cogdiag.models.base import Equations
from cogdiag.models.channels import Channel
from cogdiag.numerics.batches import Rows, chunks, count, joined
from cogdiag.numerics.compiling import compiled
from cogdiag.numerics.constraints import Array
from cogdiag.numerics.space import Values

_BATCH = 64


@compiled
def channels(equations: Equations, parameters: Values, states: Rows) -> Mapping[str, Channel]:
    return equations.channels(parameters, states)


@compiled
def expand(equations: Equations, free: Values) -> Values:
    return equations.expand(free)


@compiled
def _expand(equations: Equations, positions: Array) -> tuple[Values, Array]:
    def evaluate(position: Array) -> tuple[Values, Array]:
        free = equations.space.constrain(position)[0]
        return equations.expand(free), equations.compute_top_level_log_prior(free)

    return jax.vmap(evaluate)(positions)


def evaluate_positions(equations: Equations, positions: np.ndarray) -> tuple[Values, np.ndarray]:
    """Return the parameters and the top-level log prior at (..., size) positions.

    One compilation serves any number of positions.
    """
    flat = {"x": positions.reshape(-1, positions.shape[-1])}
    batches = [chunk["x"] for chunk, _ in chunks(flat, _BATCH)]
    expand_batch = _expand.prepare(equations, batches[0])
    values, log_priors = zip(*(expand_batch(equations, batch) for batch in batches), strict=True)
    shape = positions.shape[:-1]
    parameters = {
        k: v.reshape(shape + v.shape[1:]) for k, v in joined(list(values), count(flat)).items()
    }
    return parameters, np.concatenate(log_priors)[: count(flat)].reshape(shape)


def parameters_at(equations: Equations, positions: np.ndarray) -> Values:
    """Return the parameters at (..., size) positions."""
    return evaluate_positions(equations, positions)[0]
