"""Which columns of the responses are the items that a model asks for."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from typing import Any, NamedTuple

import pandas as pd

from cogdiag.data.labels import (
    counted,
    fold,
    listing,
    made_up,
    positions,
    quoted,
    refuse_two_readings,
    suggestion,
)
from cogdiag.data.names import is_named
from cogdiag.data.table import Column
from cogdiag.errors import InputError

# A shorter stem, such as the q of q7, occurs inside unrelated labels by chance.
_MIN_STEM_LENGTH = 4


@dataclass(frozen=True, eq=False)
class Undecided:
    """What reading found out about each column, kept until the items are known.

    `likely` are the items if no Q-matrix says otherwise, and `flags` the other columns of 0 and 1.
    `faults` says why a column can't be an item; `written` has the cells as the file did. `columns`
    lists all columns in the file's order. A long table's items are `ordered` only by their numbers.
    """

    labels: tuple[str, ...]
    likely: tuple[str, ...]
    flags: tuple[str, ...] = ()
    faults: Mapping[str, str] = field(default_factory=dict)
    written: Mapping[str, Column] = field(default_factory=dict)
    id_label: str | None = None
    by_position: bool = False
    columns: tuple[str, ...] = ()
    ordered: bool = True

    def take(self, rows: Any) -> Undecided:
        return replace(self, written={k: column.take(rows) for k, column in self.written.items()})


class Choice(NamedTuple):
    """The items, and the column of each: None if the table lacks it."""

    items: tuple[str, ...]
    labels: list[str | None]
    notes: tuple[str, ...]
    warnings: tuple[str, ...]


def choose(
    table: Undecided, items: Sequence[str] | None, *, partial: bool, source: str, persons: pd.Index
) -> Choice:
    notes: tuple[str, ...] = ()
    labels: list[str | None]
    if items is None:
        wanted, labels = table.likely, list(table.likely)
    elif _positional(table, wanted := tuple(items), source):
        labels = list(_by_position(table, len(wanted), source))
        notes = (f"{source}: items matched by position, the first as {quoted(wanted[0])}.",)
    else:
        labels = _by_label(table, wanted, partial, source, persons)
    for label in filter(None, labels):
        if label in table.faults:
            hint = " If this column is no item, name it with --extra." if items is None else ""
            raise InputError(table.faults[label] + hint)
    if items is None and len(wanted) == 1 and table.id_label is None and len(table.labels) > 2:
        raise InputError(
            f"{source} has no ids and only one column of 0 and 1, {quoted(wanted[0])}. If there is "
            "a row per person and item, name the columns with --column person=NAME, --column "
            "item=NAME and --column response=NAME."
        )
    if not wanted:
        raise InputError(f"{source} has no column of 0 and 1 to take for an item.")
    return Choice(wanted, labels, notes, _warnings(table, wanted, labels, source))


def _positional(table: Undecided, items: tuple[str, ...], source: str) -> bool:
    if not made_up(items) and not made_up(table.labels):
        # The request may be meant for the persons: where all labels agree, they decide.
        return table.by_position and None in positions(items, table.labels)
    if table.by_position:
        return True
    if not table.ordered:
        raise InputError(
            f"{source} has a row per person and item, so its items have no order in which to match "
            'a Q-matrix without item labels. Give the Q-matrix a column "item".'
        )
    if not table.written:  # selected before, so its numbering may have been adopted as labels
        return None in positions(items, table.labels)
    refuse_two_readings(table.likely if made_up(items) else items, source)
    return True


def _by_position(table: Undecided, count: int, source: str) -> tuple[str, ...]:
    for labels in (table.likely, table.labels):
        if len(labels) == count:
            return labels
    raise InputError(
        f"{source} has {counted(len(table.likely), 'item')} where the model has {count:,}, so they "
        "can't be matched by position. Give the responses and the Q-matrix the same item labels."
    )


def _by_label(
    table: Undecided, items: tuple[str, ...], partial: bool, source: str, persons: pd.Index
) -> list[str | None]:
    labels = [None if p is None else table.labels[p] for p in positions(items, table.labels)]
    absent = [item for item, label in zip(items, labels, strict=True) if label is None]
    if table.id_label and fold(table.id_label) in map(fold, absent):
        raise InputError(
            f"{source}: column {quoted(table.id_label)} holds ids, not the 0 and 1 of an item. "
            'If it is an item, check its values and add a column "person".'
        )
    if not absent:
        return labels
    if partial and len(absent) < len(items):
        _check_item_spelling(table, labels, absent, source)
        return labels
    taken = set(labels)
    spare = [label for label in table.labels if label not in taken]
    remedy = suggestion(absent[0], spare) if spare else "Add the column, or remove the item from Q."
    if len(absent) == len(items):
        transposed = positions(absent[:1], persons[:20_000].tolist()) != [None]
        remedy += (
            " The items seem to be in the rows: give a row to each person."
            if transposed and not absent[0].isdigit()
            else " If only the labels differ and the order is the same, give --by-position. "
            "If there is a row per person and item, give --column item=NAME."
        )
    noun = "item" if len(absent) == 1 else "items"
    raise InputError(f"{source}: no column for {noun} {listing(absent)}. {remedy}")


def _check_item_spelling(
    table: Undecided, labels: list[str | None], absent_items: list[str], source: str
) -> None:
    """Raise InputError if at least a third of the table's item columns are respelled items."""
    matched_labels = set(labels) - {None}
    unmatched_labels = [
        label for label in (*table.likely, *table.flags) if label not in matched_labels
    ]
    respelled = _find_respelled_items(unmatched_labels, absent_items)
    if 2 * len(respelled) < len(matched_labels):
        return
    examples = ", ".join(
        f"{quoted(label)} for {quoted(item)}" for label, item in list(respelled.items())[:3]
    )
    raise InputError(
        f"{source}: the columns match only {len(matched_labels):,} of the fit's "
        f"{counted(len(labels), 'item')}, and {counted(len(respelled), 'other column')} may be "
        f"items with another spelling ({examples}). Rename them to the fit's labels, or give "
        "--by-position if all items are there in the fit's order. If they are not the fit's "
        "items, name each with --extra."
    )


def _split_label(label: str) -> tuple[str, tuple[str, ...]]:
    """Return a label's letters and its numbers: ("item", ("7",)) for "Item_07"."""
    numbers = tuple(digits.lstrip("0") for digits in re.findall(r"\d+", label))
    return re.sub(r"[\W\d_]", "", fold(label)), numbers


def _find_respelled_items(labels: Sequence[str], items: Sequence[str]) -> dict[str, str]:
    """Return the item among `items` that each of `labels` resembles, for those that resemble one.

    The numbers must agree, since item41 is a new item and no spelling of item14. The letters must
    be similar, unless the numbers alone pair at least half of `items` (Q7 for item7).
    """
    items_by_numbers: dict[tuple[str, ...], dict[str, str]] = defaultdict(dict)
    for item in items:
        letters, numbers = _split_label(item)
        items_by_numbers[numbers][letters] = item
    similar, same_numbers = {}, {}
    for label in labels:
        letters, numbers = _split_label(label)
        candidates = items_by_numbers.get(numbers, {})
        if letters in candidates:
            similar[label] = candidates[letters]
        elif not candidates or is_named(letters, "background"):
            continue
        elif matches := get_close_matches(letters, candidates, n=1, cutoff=0.8) or [
            other for other in candidates if len(other) >= _MIN_STEM_LENGTH and other in letters
        ]:
            similar[label] = candidates[matches[0]]
        elif numbers:
            same_numbers[label] = next(iter(candidates.values()))
    paired = similar | same_numbers
    return paired if 2 * len(paired) >= len(items) else similar


def _warnings(
    table: Undecided, items: tuple[str, ...], labels: list[str | None], source: str
) -> tuple[str, ...]:
    taken, warnings = set(labels), []
    if left := [label for label in (*table.likely, *table.flags) if label not in taken]:
        warnings.append(
            f"{source}: not modelled, but looks like an item: {listing(left)}. If it is one, give "
            "it a row in Q; if not, name it with --extra."
        )
    if absent := [item for item, label in zip(items, labels, strict=True) if label is None]:
        warnings.append(
            f"{source}: no column for {counted(len(absent), 'item')} ({listing(absent)}), taken as "
            "not presented." + (f" {suggestion(absent[0], left)}" if left else "")
        )
    return tuple(warnings)
