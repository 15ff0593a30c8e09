"""A table with a row per person and item."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cogdiag.core.messages import Message
from cogdiag.data.hints import ROLES, Hints
from cogdiag.data.ids import SAMPLE_ROWS, is_binary
from cogdiag.data.labels import fold, listing, quoted
from cogdiag.data.limits import check_cells, check_memory
from cogdiag.data.names import named, natural_order
from cogdiag.data.table import Column, Table
from cogdiag.data.values import parse
from cogdiag.data.wide import Wide, no_rows, refuse_blanks
from cogdiag.errors import InputError

LONG_LAYOUT = "long_layout"
"""The code of the note that a table was read as long."""


def is_long(table: Table, hints: Hints) -> bool:
    """Whether there is a row per person and item."""
    if "item" in hints.columns:
        return True
    places = named(table.labels, "item")
    head = table.take(slice(SAMPLE_ROWS)) if places else table
    has_person = "person" in hints.columns or named(table.labels, "person")
    if not has_person or not places:
        return False
    return bool(named(table.labels, "response")) or not all(is_binary(head, p) for p in places)


def role_column(
    table: Table, role: str, hints: Hints, option: str = "--column {}=NAME"
) -> int | None:
    """The column of a long table that the user named for a role, or the one usually so named."""
    if role in hints.columns:
        return table.find(hints.columns[role])
    taken = {fold(label) for label in (*hints.columns.values(), *hints.extras)}
    places = [
        place for place in named(table.labels, role) if fold(table.labels[place]) not in taken
    ]
    if len(places) > 1 and role == "response":
        parsed = parse([table.columns[place] for place in places], hints.missing)
        scored = [found.only_binary for found in parsed]
        places = [p for p, yes in zip(places, scored, strict=True) if yes != hints.keyed] or places
    elif len(places) > 1:
        places = [place for place in places if fold(table.labels[place]) == role] or places
    if len(places) > 1:
        raise InputError(
            f"{table.source}: any of {listing(table.labels[place] for place in places)} could be "
            f"the {role} column. Say which with {option.format(role)}."
        )
    return places[0] if places else None


def required_column(table: Table, role: str, hints: Hints) -> int:
    place = role_column(table, role, hints)
    if place is None:
        raise InputError(
            f"{table.source} has a row per person and item, but no {role} column among "
            f"{listing(table.labels, 12)}. Name it with --column {role}=NAME."
        )
    return place


@dataclass(frozen=True, eq=False)
class Long:
    """A long table, and for each person and item the position of its row, or −1."""

    table: Table
    person: int
    item: int
    persons: pd.Index
    items: tuple[str, ...]
    grid: NDArray[np.int32]

    @classmethod
    def of(cls, table: Table, person: int, item: int, nouns: Sequence[str] = ROLES) -> Long:
        table = table.without_blank_rows()
        if not len(table.rows):
            raise no_rows(table.source)
        refuse_blanks(table, person, nouns[0])
        refuse_blanks(table, item, nouns[1])
        (who, persons), (what, items) = table.columns[person].groups(), table.columns[item].groups()
        check_cells(len(persons), len(items), table.source)
        check_memory(
            12 * len(persons) * len(items), f"Reading {table.source}", "Use fewer persons."
        )
        grid = np.full((len(persons), len(items)), -1, dtype=np.int32)
        grid[who, what] = np.arange(len(who))
        for row in np.flatnonzero(grid[who, what] != np.arange(len(who)))[:1]:
            first, second = table.rows[row], table.rows[grid[who[row], what[row]]]
            raise InputError(
                f"{table.source}, rows {first} and {second}: {nouns[0]} "
                f"{quoted(persons[who[row]])} has {nouns[1]} {quoted(items[what[row]])} twice. "
                "Keep one row for each pair."
            )
        order = sorted(range(len(items)), key=lambda place: natural_order(items[place]))
        labels = tuple(items[place] for place in order)
        return cls(table, person, item, pd.Index(persons, dtype="str"), labels, grid[:, order])

    def wide(self, place: int) -> Wide:
        """One column, spread over the items."""
        table = self.table
        columns = tuple(table.columns[place].spread(rows) for rows in self.grid.T)
        text = f"{table.source}: a row per person and item; read {quoted(table.labels[place])}."
        note = Message(LONG_LAYOUT, "note", text, is_private=True)
        id_label, notes = table.labels[self.person], (*table.notes, note)
        return Wide(
            table.source, self.persons, id_label, self.items, columns, None, notes, table.separator
        )

    def with_background(self, wide: Wide, used: Sequence[int]) -> Wide:
        """Carry the other columns that are constant within each person, and name the rest."""
        anchor = self.grid.max(axis=1)
        who, _ = np.nonzero(self.grid >= 0)
        rows = self.grid[self.grid >= 0]
        carried, unused = {}, []
        for place in self.table.used_columns():
            label, column = self.table.labels[place], self.table.columns[place]
            if place in (self.person, self.item, *used) or not label:
                continue
            codes = Column.of(column.values).codes[column.codes]  # a long column may repeat values
            if np.array_equal(codes[rows], codes[anchor][who]):
                carried[label] = column.take(anchor)
            else:
                unused.append(label)
        notes = [f"{wide.source}: did not use {listing(unused)}."] if unused else []
        return replace(wide, background=carried, notes=(*wide.notes, *notes))


def as_long(table: Table, hints: Hints) -> Long:
    person, item = (required_column(table, role, hints) for role in ("person", "item"))
    return Long.of(table, person, item)
