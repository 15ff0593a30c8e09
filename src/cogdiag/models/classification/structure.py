"""What a Q-matrix and an item rule imply, before any data.

A *cell* is one item's group of equally successful profiles, and has one success probability.
A *class* is a set of profiles that share their cell on every item, so that no response can tell
them apart. Profiles are numbered as binary numbers, the first attribute being the highest digit.
"""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from cogdiag.data.qmatrix import QMatrix
from cogdiag.errors import InputError
from cogdiag.models.classification.rules.base import ItemRule
from cogdiag.numerics.constraints import Array

MAX_TABLE = 20_000_000
"""The most cells × classes."""


def patterns(attributes: int) -> np.ndarray:
    """(2^K, K) booleans: every profile, in order."""
    return (np.arange(2**attributes)[:, None] >> np.arange(attributes)[::-1] & 1).astype(bool)


def profile_number(mastered: Array) -> Array:
    return mastered.astype(int) @ 2 ** np.arange(mastered.shape[-1])[::-1]


def profile_label(digits: np.ndarray) -> str:
    """As in "[00101]": without the brackets, spreadsheets would read the number 101."""
    return f"[{''.join(digits.astype(int).astype(str))}]"


class Maps(NamedTuple):
    """What compiled code reads: J items, K attributes, S cells, C classes, P profiles."""

    profiles: Array
    """(P, K)"""
    class_of: Array
    """(P,)"""
    class_size: Array
    """(C,)"""
    holds: Array
    """(C, 2K): whether any profile of a class has each attribute, then whether any lacks it."""
    unidentified: Array
    """(C, K): the attributes that vary among the profiles which the answered items confound."""
    cell: Array
    """(J, C)"""
    item: Array
    """(S,)"""
    lowest: Array
    """(J,): the cell of those who master nothing."""
    highest: Array
    """(J,): the cell of those who master everything."""
    level: Array
    """(S,): how many steps a cell lies above its item's lowest."""
    below: Array
    """(S, ·): the cells one step down, padded with the item's lowest."""

    def membership(self) -> Array:
        """(S, C): whether each class lies in each cell."""
        return self.cell[self.item] == np.arange(len(self.item))[:, None]


class _Lattice(NamedTuple):
    """An item's groups: each pattern's group, and each group's least pattern and steps down."""

    group: np.ndarray
    least: np.ndarray
    level: np.ndarray
    below: list[np.ndarray]


@cache
def _lattice(rule: ItemRule, required: int) -> _Lattice:
    mastered = patterns(required)
    group = rule.group(mastered).astype(int)
    least = mastered[np.unique(group, return_index=True)[1]]
    fewer = group[np.arange(len(group))[:, None] & ~(2 ** np.arange(required))]
    size = len(least)
    upper, lower = np.divmod(np.unique(group[:, None] * size + fewer), size)
    upper, lower = upper[upper != lower], lower[upper != lower]
    below = np.split(lower, np.searchsorted(upper, np.arange(1, size)))
    level = np.zeros(size, int)
    for each in np.argsort(least.sum(1), kind="stable")[1:]:
        level[each] = level[below[each]].max() + 1
    return _Lattice(group, least, level, below)


def _compute_holds(class_of: np.ndarray, profiles: np.ndarray) -> np.ndarray:
    """Return `Maps.holds` for this partition of the profiles."""
    holds = np.zeros((class_of.max() + 1, 2 * profiles.shape[1]), bool)
    np.logical_or.at(holds, class_of, np.hstack([profiles, ~profiles]))
    return holds


@dataclass(frozen=True, eq=False)
class Structure:
    """`unanswered_items` have no response in the calibration data, so they identify nothing."""

    q: QMatrix
    rule: ItemRule
    unanswered_items: tuple[str, ...] = ()

    @property
    def items(self) -> tuple[str, ...]:
        return self.q.items

    @property
    def attributes(self) -> tuple[str, ...]:
        return self.q.rules

    @cached_property
    def _needs(self) -> np.ndarray:
        return self.q.weights > 0

    def _groups(self, needs: np.ndarray, profiles: np.ndarray) -> np.ndarray:
        return _lattice(self.rule, int(needs.sum())).group[profile_number(profiles[:, needs])]

    def _classes(self, rows: np.ndarray, profiles: np.ndarray, cells: int) -> np.ndarray:
        class_of = np.zeros(len(profiles), int)
        for needs in np.unique(rows, axis=0):
            pairs = class_of * len(profiles) + self._groups(needs, profiles)
            class_of = np.unique(pairs, return_inverse=True)[1]
            if cells * (class_of.max() + 1) > MAX_TABLE:
                raise InputError(
                    f"{self.q.source}: {cells:,} success probabilities × at least "
                    f"{class_of.max() + 1:,} classes of profiles are past the limit of "
                    f"{MAX_TABLE:,}. Merge attributes, or fit parts of the test one by one."
                )
        return class_of

    @cached_property
    def maps(self) -> Maps:
        profiles = patterns(len(self.attributes))
        lattices = [_lattice(self.rule, int(count)) for count in self._needs.sum(1)]
        sizes = np.array([len(lattice.level) for lattice in lattices])
        lowest, item = np.cumsum(sizes) - sizes, np.repeat(np.arange(len(sizes)), sizes)
        class_of = self._classes(self._needs, profiles, len(item))
        first, class_size = np.unique(class_of, return_index=True, return_counts=True)[1:]
        holds = merged_holds = _compute_holds(class_of, profiles)
        if self.unanswered_items:
            answered_rows = self._needs[~np.isin(self.items, self.unanswered_items)]
            merged_class_of = self._classes(answered_rows, profiles, len(item))
            merged_holds = _compute_holds(merged_class_of, profiles)[merged_class_of[first]]
        steps = [lower for lattice in lattices for lower in lattice.below]
        below = np.zeros((len(item), max(map(len, steps))), int)
        for row, lower in zip(below, steps, strict=True):
            row[: len(lower)] = lower
        groups = np.stack([self._groups(needs, profiles[first]) for needs in self._needs])
        return Maps(
            profiles=profiles,
            class_of=class_of,
            class_size=class_size,
            holds=holds,
            unidentified=np.logical_and(*np.hsplit(merged_holds, 2)),
            cell=lowest[:, None] + groups,
            item=item,
            lowest=lowest,
            highest=lowest + sizes - 1,
            level=np.concatenate([lattice.level for lattice in lattices]),
            below=lowest[item, None] + below,
        )

    @cached_property
    def open_attributes(self) -> np.ndarray:
        """(C, K): the attributes on which a class's profiles differ."""
        return np.logical_and(*np.hsplit(self.maps.holds, 2))

    @cached_property
    def class_labels(self) -> list[str]:
        """As in "[1*0]", with a star for each open attribute."""
        digits = np.where(np.hsplit(self.maps.holds, 2)[0], "1", "0")
        return [f"[{''.join(row)}]" for row in np.where(self.open_attributes, "*", digits)]

    @cached_property
    def cell_labels(self) -> list[str]:
        """The attributes mastered in each cell's least pattern, as in "rotation+encoding"."""
        return [
            "+".join(np.array(self.attributes)[needs][least]) or "none"
            for needs in self._needs
            for least in _lattice(self.rule, int(needs.sum())).least
        ]
