"""A table with a row per person: its ids, and its other columns."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cogdiag.data.hints import Hints
from cogdiag.data.ids import counts_rows, person_column
from cogdiag.data.labels import (
    counted,
    fold_all,
    numbered,
    quoted,
    refuse_duplicates,
)
from cogdiag.data.names import is_named
from cogdiag.data.table import Column, Table
from cogdiag.errors import InputError

SUMMARY = (
    "a summary",
    "((grand|item|column) )?(total|sum|mean|average|avg|summe|gesamt|mittelwert|moyenne)s?"
    "( score| correct)?:?",
)
# Scanners put the key among the answer sheets, where it would count as a perfect score.
ANSWER_KEY = ("the answer key", "(answer.?)?key")


@dataclass(frozen=True, eq=False)
class Wide:
    """A row per person. `id_label` is None if the table has no ids, and `rows` if it was long.

    `background` holds the columns of a long table that describe the person. `trailing` counts
    the blank rows cut from the end of a table without ids.
    """

    source: str
    persons: pd.Index
    id_label: str | None
    labels: tuple[str, ...]
    columns: tuple[Column, ...]
    rows: NDArray[np.integer] | None
    notes: tuple[str, ...] = ()
    separator: str | None = None
    background: Mapping[str, Column] = field(default_factory=dict)
    trailing: int = 0

    def cell(self, place: int, faulty: NDArray[np.bool_]) -> str:
        """The start of a message about the first cell of a column with one of these values."""
        column = self.columns[place]
        row = int(np.argmax(faulty[column.codes]))
        line = "" if self.rows is None else f", row {self.rows[row]}"
        return (
            f"{self.source}{line}: person {quoted(self.persons[row])}, item "
            f"{quoted(self.labels[place])} has {quoted(column.text(row))}"
        )


@dataclass(frozen=True)
class WideLayout:
    """Where a wide table has its ids, and which of its other columns count."""

    person: int | None
    places: tuple[int, ...]
    labels: tuple[str, ...]

    @classmethod
    def of(cls, table: Table, hints: Hints) -> WideLayout:
        person = person_column(table, hints) if table.columns else None
        if person is not None and is_named(table.labels[person], "item"):
            raise InputError(
                f"{table.source} has items in its rows (column {quoted(table.labels[person])}). "
                "Give a row to each person and a column to each item, or name the persons' column "
                "of a long table with --column person=NAME."
            )
        used = table.used_columns() if table.has_header else range(len(table.columns))
        places = [place for place in used if place != person]
        if person and table.has_header and not table.labels[0] and counts_rows(table.columns[0]):
            places = [place for place in places if place]
        if not places:
            raise InputError(
                f"{table.source} has no column of answers. Give each item a column, separated by "
                "commas, semicolons, tabs or spaces."
            )
        if not any(table.labels[place] for place in places):
            return cls(person, tuple(places), numbered("item", len(places)))
        refuse_duplicates(filter(None, table.labels), "column", table.source)
        labels = tuple(table.labels[place] or f"column {place + 1}" for place in places)
        return cls(person, tuple(places), labels)

    def apply(self, table: Table, before: int = 0) -> Wide:
        """The table's rows as persons. Without ids they are numbered on from `before`."""
        if self.person is None:
            persons = pd.RangeIndex(before + 1, before + len(table.rows) + 1).astype("str")
            id_label, note = None, "no id column, so persons are numbered by row"
        else:
            table = table.without_blank_rows()
            refuse_blanks(table, self.person, "person id")
            persons, id_label = table.columns[self.person].strings(), table.labels[self.person]
            note = f"ids are in column {quoted(id_label) if id_label else self.person + 1}"
        columns = tuple(table.columns[place] for place in self.places)
        notes = (*table.notes, f"{table.source}: a row per person; {note}.")
        trailing = table.trailing if self.person is None else 0
        notes += (trailing_note(table.source, trailing),) if trailing else ()
        return Wide(
            table.source,
            persons,
            id_label,
            self.labels,
            columns,
            table.rows,
            notes,
            table.separator,
            trailing=trailing,
        )


def refuse_blanks(table: Table, place: int, noun: str) -> None:
    column = table.columns[place]
    if column.blank.any():
        row = table.rows[np.argmax(column.blank[column.codes])]
        raise InputError(
            f"{table.source}, row {row}: no {noun} in column "
            f"{quoted(table.labels[place] or place + 1)}. Fill it in, or remove the row if it "
            "holds units, totals or a note."
        )


def refuse_rows_like(kind: tuple[str, str], labels: pd.Index, source: str) -> None:
    """Refuse a SUMMARY or an ANSWER_KEY among the rows, where it would pass for data."""
    noun, pattern = kind
    for label in labels[labels.str.fullmatch(pattern, case=False)]:
        raise InputError(
            f"{source}: the row {quoted(label)} looks like {noun}. Remove it, or if it is data, "
            "give it another label."
        )


class SeenIds:
    """Refuses a repeated id across blocks, at eight bytes a person."""

    def __init__(self) -> None:
        self._room = self._hashes = np.zeros(0, dtype=np.int64)

    def __len__(self) -> int:
        return len(self._hashes)

    def add(self, wide: Wide) -> None:
        new = np.arange(len(self), len(self) + len(wide.persons))
        if wide.id_label is not None:
            new = np.fromiter(map(hash, fold_all(wide.persons.tolist())), np.int64, len(new))
        # Merged in place: a slightly larger copy for each block would fragment the heap.
        size = len(self) + len(new)
        if size > len(self._room):
            self._room = np.empty(max(2 * size, 2**22), np.int64)
            self._room[: len(self)] = self._hashes
        merged = self._room[:size]
        merged[len(self) :] = np.sort(new)
        merged.sort(kind="stable")
        if (merged[1:] == merged[:-1]).any():
            copies = merged.searchsorted(new, "right") - merged.searchsorted(new)
            here = pd.Series(new).groupby(new).transform("size").to_numpy()
            row = np.argmax(pd.Index(new).duplicated() | (copies > here))
            line = "" if wide.rows is None else f", row {wide.rows[row]}"
            raise InputError(
                f"{wide.source}{line}: person {quoted(wide.persons[row])} appears twice (case and "
                "spacing don't count). Remove one row or give it its own id. If the ids are in "
                "another column, give --column person=NAME; for a long table, --column item=NAME."
            )
        self._hashes = merged


def trailing_note(source: str, count: int) -> str:
    """Without ids, a spreadsheet's leftovers look just like last persons who have no values."""
    return (
        f"{source}: set aside {counted(count, 'row')} of bare separators at the end. If one is a "
        "person, write NA in it."
    )


def no_rows(source: str) -> InputError:
    return InputError(f"{source} has no rows of data. Export the table again.")


def as_wide(table: Table, hints: Hints) -> Wide:
    """A whole wide table, checked."""
    table = table.without_trailing_blanks()
    if not len(table.rows):
        raise no_rows(table.source)
    wide = WideLayout.of(table, hints).apply(table)
    SeenIds().add(wide)
    return wide
