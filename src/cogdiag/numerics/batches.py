"""Persons in equal chunks, so that memory stays bounded and compiled code is reused."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from cogdiag.numerics.compiling import array_tree
from cogdiag.numerics.constraints import Array, Shape

Rows = dict[str, Array]
"""Arrays whose first axis is the person."""

Term = Callable[[Any, Any, Rows], Array]

_CELLS_IN_CACHE = 2**18
_CELLS_ON_A_GPU = 2**25
_PILOT_PERSONS = 4000


def count(rows: Rows) -> int:
    return len(next(iter(rows.values())))


def take(rows: Rows, index: Any) -> Rows:
    return {name: values[index] for name, values in rows.items()}


def distinct(rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    """The first row of each distinct pattern, and each row's pattern.

    Patterns come sorted, so nothing downstream depends on the order of the persons.
    """
    raw = [np.ascontiguousarray(v).reshape(len(v), -1).view(np.uint8) for v in rows.values()]
    flat = np.hstack([np.packbits(part, axis=1) if part.max() <= 1 else part for part in raw])
    keys = flat.view(f"V{flat.shape[1]}").ravel()
    return np.unique(keys, return_index=True, return_inverse=True)[1:]


def chunk_size(persons: int, cells_per_person: int) -> int:
    """About as many persons as fit the processor's cache, in chunks of nearly equal size."""
    cells = _CELLS_IN_CACHE if jax.default_backend() == "cpu" else _CELLS_ON_A_GPU
    most = max(cells // cells_per_person, min(256, 2**23 // cells_per_person), 8)
    return 8 * math.ceil(persons / math.ceil(persons / most) / 8)


def padded(rows: Rows, first: int, shape: Shape) -> Rows:
    """The rows from `first` on, in exactly this shape: past the end, the last one repeats."""
    index = np.minimum(first + np.arange(math.prod(shape)), count(rows) - 1)
    return take(rows, index.reshape(shape))


def chunks(rows: Rows, size: int) -> Iterator[tuple[Rows, int]]:
    """`padded` chunks of `size` rows, each with how many are real."""
    for first in range(0, count(rows), size):
        yield padded(rows, first, (size,)), min(size, count(rows) - first)


def each(function: Callable[[Rows], Any], rows: Rows) -> Any:
    """`jax.lax.map`, without the cost of compiling a loop that would run once."""
    if count(rows) > 1:
        return jax.lax.map(function, rows)
    return jax.tree.map(lambda leaf: leaf[None], function(take(rows, 0)))


def joined(parts: list[Rows], real: int, axes: int = 1) -> Rows:
    """What came of `padded` rows in a shape of so many `axes`, without the padding."""
    return {
        name: np.concatenate([part[name] for part in parts]).reshape(
            len(parts) * math.prod(like.shape[:axes]), *like.shape[axes:]
        )[:real]
        for name, like in parts[0].items()
    }


@array_tree
class Patterns:
    """Distinct rows as (chunk, row, ...) arrays, of which the first `used` chunks count."""

    rows: Rows
    weights: Array
    used: Array

    @classmethod
    def of(cls, rows: Rows, cells_per_person: int) -> Patterns:
        first, pattern = distinct(rows)
        # Room grows in steps from the number of persons, so that another sample of the same
        # size nearly always has the same shape, and needs no compilation. For a small sample
        # less room would save nothing to speak of.
        steps = math.floor(math.log(len(pattern) / len(first), 1.5))
        room = max(math.ceil(len(pattern) / 1.5**steps), len(first), min(len(pattern), 512))
        # A gradient over more than 1,024 rows is slower, and under JAX 0.12 its scratch memory
        # piles up until the sampler's call ends.
        size = chunk_size(room, max(cells_per_person, _CELLS_IN_CACHE // 1024))
        shape = (math.ceil(room / size), size)
        order = np.random.default_rng(0).permutation(len(first))  # so that a pilot is a sample
        weights = np.zeros(math.prod(shape))
        weights[: len(first)] = np.bincount(pattern)[order]
        index = np.resize(first[order], shape)
        return cls(take(rows, index), weights.reshape(shape), np.int64(-(-len(first) // size)))

    def pilot(self) -> Patterns | None:
        """A few thousand patterns weighted to stand for all, or None where that saves little."""
        weights = np.asarray(self.weights)
        used = math.ceil(_PILOT_PERSONS / weights.shape[1])
        if 3 * used > int(self.used):
            return None
        weights = weights * weights.sum() / weights[:used].sum()
        return replace(self, weights=weights, used=np.int64(used))

    def total(self, term: Term, varying: Any, fixed: Any) -> Array:
        """Σ weight · term(varying, fixed, rows), differentiable in `varying`."""
        if len(self.weights) == 1:
            return (self.weights[0] * term(varying, fixed, take(self.rows, 0))).sum()
        return _total(term, varying, fixed, self)

    def accumulate(self, part: Callable[[Rows, Array], Any], like: Any) -> Any:
        """The float64 sum over chunks of `part(rows, weights)`, an array tree shaped `like`."""

        def add(chunk: Array, total: Any) -> Any:
            return jax.tree.map(jnp.add, total, part(take(self.rows, chunk), self.weights[chunk]))

        zero = jax.tree.map(lambda leaf: jnp.zeros(jnp.shape(leaf)), like)
        return jax.lax.fori_loop(0, self.used, add, zero)


@partial(jax.custom_vjp, nondiff_argnums=(0,))
def _total(term: Term, varying: Any, fixed: Any, patterns: Patterns) -> Array:
    return patterns.accumulate(lambda rows, w: (w * term(varying, fixed, rows)).sum(), 0.0)


def _total_and_gradient(term: Term, varying: Any, fixed: Any, patterns: Patterns) -> Any:
    # Each chunk's gradient is taken on the spot: reverse mode through the loop would keep every
    # chunk's (persons × states) terms.
    def part(rows: Rows, weights: Array) -> Any:
        return jax.value_and_grad(lambda at: (weights * term(at, fixed, rows)).sum())(varying)

    value, gradient = patterns.accumulate(part, (0.0, varying))
    return value, jax.tree.map(lambda g, like: g.astype(like.dtype), gradient, varying)


def _scale_gradient(term: Term, gradient: Any, by: Array) -> tuple[Any, None, None]:
    return jax.tree.map(lambda g: g * by.astype(g.dtype), gradient), None, None


_total.defvjp(_total_and_gradient, _scale_gradient)
