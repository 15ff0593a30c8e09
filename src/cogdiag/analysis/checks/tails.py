"""How far the data lie in the tails of their replicates."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cogdiag.analysis.arithmetic import ratio

RATE = 0.05
"""The most often that a flag or an alarm is raised where the model is true."""


def tail(at_least: np.ndarray, replicates: int) -> np.ndarray:
    """A p-value from how many replicates reach the data. The data count as one of them."""
    return (at_least + 1) / (replicates + 1)


@dataclass(frozen=True, eq=False)
class Contrast:
    """Statistics of (replicates, m) replicated data, and of the observed data.

    The observed are (m,), or (replicates, m) where the statistic depends on the draw. For those
    that are `one_sided`, only a large value is misfit.
    """

    observed: np.ndarray
    replicated: np.ndarray
    one_sided: np.ndarray | bool = False

    @classmethod
    def joined(cls, parts: list[Contrast]) -> Contrast:
        observed = [np.broadcast_to(part.observed, part.replicated.shape) for part in parts]
        one_sided = [np.full(part.replicated.shape[1], part.one_sided) for part in parts]
        return cls(*map(np.hstack, (observed, [part.replicated for part in parts], one_sided)))

    @cached_property
    def _counts(self) -> tuple[np.ndarray, np.ndarray]:
        return (self.replicated >= self.observed).sum(0), (self.replicated <= self.observed).sum(0)

    @property
    def p_value(self) -> np.ndarray:
        """The share of replicates above the data, with half of those that tie."""
        above, below = self._counts
        return 0.5 + (above - below) / (2 * len(self.replicated))

    @property
    def flag(self) -> np.ndarray:
        above, below = (tail(count, len(self.replicated)) <= RATE / 2 for count in self._counts)
        return above | (below & np.logical_not(self.one_sided))

    def _standard(self, values: np.ndarray) -> np.ndarray:
        # The scale treats the data as one more replicate. Otherwise a statistic that replicates
        # hardly ever move, such as the count of a rare score, would look more extreme in the data.
        pooled = np.vstack([self.replicated, np.atleast_2d(self.observed).mean(0)])
        z = ratio(np.atleast_2d(values) - pooled.mean(0), pooled.std(0))
        return np.maximum(z, np.where(self.one_sided, 0, -np.inf))

    @property
    def z(self) -> np.ndarray:
        return ratio(np.mean(self.observed - self.replicated, 0), self.replicated.std(0))

    @property
    def overall(self) -> float:
        """One p-value for all m statistics, sensitive to one large misfit and to many small."""
        observed, replicated = (self._standard(v) ** 2 for v in (self.observed, self.replicated))
        at_least = min((of(replicated, 1) >= of(observed, 1)).sum() for of in (np.max, np.sum))
        return min(1.0, 2 * float(tail(at_least, len(replicated))))
