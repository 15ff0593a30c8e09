"""What an audit finds, and the items that would mend all of it."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from cogdiag.data.labels import counted, fold, quoted
from cogdiag.data.qmatrix import QMatrix

ENOUGH_ITEMS = 3
"""Fewer items than this can't separate a skill from their own parameters."""

MOST_ADDED = 1000
_ROUNDS = 50

Row = Mapping[str, float]
"""An item to write: its non-zero weights, by rule."""


@dataclass(frozen=True)
class Finding:
    """`names` are the rules, attributes, components or items at fault.

    Adding the rows `add` to Q mends it. Where no row would, `advice` says what to do.
    """

    kind: str
    names: tuple[str, ...]
    problem: str
    add: tuple[Row, ...] = ()
    advice: str = ""

    @property
    def remedy(self) -> str:
        times = Counter(map(_describe, self.add))
        parts = [f"{counted(number, 'item')} with {needs}" for needs, number in times.items()]
        if len(parts) > 2 and self.add == tuple({name: 1.0} for name in self.names):
            parts = ["for each of these an item that needs nothing else"]
        elif len(parts) > 6:
            parts[5:] = ["more, which the audit lists"]
        return f"Add {'; '.join(parts)}. {self.advice}".strip() if parts else self.advice

    def __str__(self) -> str:
        return f"{self.problem} {self.remedy}"


def _describe(row: Row) -> str:
    parts = [quoted(rule) + f" = {weight:g}" * (weight != 1) for rule, weight in row.items()]
    return f"only {' and '.join(parts)}" if row else "no rule"


@dataclass(frozen=True)
class Design:
    """A model's Q-matrix, and how that model judges it or one with other rows."""

    q: QMatrix
    inspect: Callable[[QMatrix], list[Finding]]

    def without(self, items: Iterable[str]) -> Design:
        gone = set(map(fold, items))
        kept = [j for j, item in enumerate(self.q.items) if fold(item) not in gone]
        if len(kept) in (0, len(self.q.items)):
            return self
        labels = tuple(self.q.items[j] for j in kept)
        return replace(self, q=replace(self.q, items=labels, weights=self.q.weights[kept]))

    def additions(self, findings: list[Finding], labels: Iterator[str]) -> QMatrix:
        """Rows that mend all `findings` at once. Mending one can mend or uncover another."""
        q, first = self.q, len(self.q.items)
        for _ in range(_ROUNDS):
            mendable = [finding for finding in findings if finding.add]
            rows = [row for f in mendable if f.kind == mendable[0].kind for row in f.add]
            if not rows or len(q.items) - first >= MOST_ADDED:
                break
            weights = np.array([[row.get(rule, 0.0) for rule in q.rules] for row in rows])
            items = q.items + tuple(next(labels) for _ in rows)
            q = replace(q, items=items, weights=np.vstack([q.weights, weights]))
            findings = self.inspect(q)
        return QMatrix(q.items[first:], q.rules, q.weights[first:])


def new_labels(taken: Iterable[str]) -> Iterator[str]:
    folded = set(map(fold, taken))
    return (label for n in count(1) if (label := f"new_{n}") not in folded)
