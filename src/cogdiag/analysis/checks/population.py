"""Checks that draw new persons from the population, and give them the data's missing pattern."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from cogdiag.analysis.arithmetic import ratio
from cogdiag.analysis.checks.tails import Contrast
from cogdiag.analysis.sample import Sample, spaced_draws
from cogdiag.models.audit.classical import rest_correlation, rest_sums

FEWEST_IN_COMMON = 20
"""A pair of items is judged if this many persons answered both."""


class Design:
    """Who answered what, and the summaries of any (n, J) 0/1 table under that pattern."""

    def __init__(self, responses: np.ndarray) -> None:
        self.answered = (responses >= 0).astype(np.float32)
        self._complete = bool(self.answered.all())
        self.in_common = (self.answered.T @ self.answered).astype(float)
        self.pairs = np.nonzero(np.triu(self.in_common >= FEWEST_IN_COMMON, 1))
        self._longest = int(self.answered.sum(1).max())

    def right(self, responses: np.ndarray) -> np.ndarray:
        return (responses == 1) * self.answered

    def scores(self, right: np.ndarray) -> np.ndarray:
        """How many persons have each total score."""
        return np.bincount(right.sum(1).astype(int), minlength=self._longest + 1)

    def correlations(self, right: np.ndarray) -> np.ndarray:
        """Of each of the `pairs`, among those who answered both; 0 where an item is constant."""
        first, second = self.pairs
        both = right.T @ right
        own = both.diagonal()[:, None] if self._complete else right.T @ self.answered
        own, count = np.broadcast_to(own, both.shape), self.in_common[first, second]
        a, b = own[first, second] / count, own[second, first] / count
        return ratio(both[first, second] / count - a * b, np.sqrt(a * (1 - a) * b * (1 - b)))

    def rest_correlations(self, right: np.ndarray) -> np.ndarray:
        """Of each item with the rest of the test; 0 where either is constant."""
        return np.nan_to_num(rest_correlation(rest_sums(right, self.answered)))

    def by_item(self, values: np.ndarray) -> np.ndarray:
        """The sum of the values of each item's pairs."""
        return sum(np.bincount(side, values, len(self.in_common)) for side in self.pairs)  # type: ignore[return-value]


@dataclass(frozen=True, eq=False)
class Pairs:
    """Correlations of the `design`'s pairs. `largest` is the greatest |z| of each replicate."""

    design: Design
    observed: np.ndarray
    mean: np.ndarray
    sd: np.ndarray
    z: np.ndarray
    largest: np.ndarray


@dataclass(frozen=True, eq=False)
class Population:
    scores: Contrast
    by_item: dict[str, Contrast]
    pairs: Pairs


def _replicates(
    sample: Sample, design: Design, count: int, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    model = sample.fit.model
    for index in spaced_draws(sample.fit, count):
        parameters = sample.fit.draw(index)
        states = model.draw_population(parameters, len(sample.rows), rng)
        yield design.right(sample.responses(parameters, states).draw(rng))


def _moments(design: Design, tables: Iterator[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    count, total, squared = 0, np.zeros(len(design.pairs[0])), np.zeros(len(design.pairs[0]))
    for values in map(design.correlations, tables):
        count, total, squared = count + 1, total + values, squared + values**2
    mean = total / count
    # A pair that never varied in these few replicates must not get an endless z.
    least = 0.5 / np.sqrt(design.in_common[design.pairs])
    return mean, np.maximum(np.sqrt(np.maximum(squared / count - mean**2, 0)), least)


def replicate_population(sample: Sample, replicates: int, rng: np.random.Generator) -> Population:
    """Total scores, and the association of items with each other.

    A first run of replicates standardises each pair's correlation. A second then shows how large
    the standardised values get by chance, so no replicates × pairs array is needed.
    """
    design = Design(sample.data.responses)
    mean, sd = _moments(design, _replicates(sample, design, replicates // 2, rng))

    def summary(right: np.ndarray) -> tuple[np.ndarray, ...]:
        z = (design.correlations(right) - mean) / sd
        rest = design.rest_correlations(right)
        return design.scores(right), rest, design.by_item(z**2), np.abs(z).max(initial=0)

    right = design.right(sample.data.responses)
    each = zip(*map(summary, _replicates(sample, design, replicates, rng)), strict=True)
    scores, rest, dependence, largest = map(
        Contrast, summary(right), map(np.array, each), strict=True
    )
    observed = design.correlations(right)
    pairs = Pairs(design, observed, mean, sd, (observed - mean) / sd, largest.replicated)
    # Fitting draws the model's correlations toward the data's, so a small value is no misfit.
    dependence = replace(dependence, one_sided=True)
    return Population(scores, {"rest_correlation": rest, "dependence": dependence}, pairs)
