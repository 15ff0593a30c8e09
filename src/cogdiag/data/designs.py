"""Reading a test's design: its Q-matrix, and which rules make up each component."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cogdiag.data.formats import Sheet, read_table
from cogdiag.data.labels import listing, numbered, quoted, refuse_duplicates
from cogdiag.data.long import Long
from cogdiag.data.names import is_named, named
from cogdiag.data.qmatrix import QMatrix
from cogdiag.data.table import Column, Table
from cogdiag.data.values import TRUTH, Parsed, parse
from cogdiag.data.wide import SUMMARY, no_rows, refuse_blanks, refuse_rows_like
from cogdiag.errors import InputError

_MARKS = TRUTH | {"x": 1.0, "✓": 1.0, "yes": 1.0, "no": 0.0}


def read_q(source: Any, *, sheet: Sheet = None, unused: bool = False) -> QMatrix:
    """Read a Q-matrix: a row per item and a column per rule, or a row per item and rule.

    Args:
        source: A path, a frame or an array. A blank is 0, and an x is 1.
        sheet: The sheet of a workbook, or the object of an R file.
        unused: Allow a rule that no item uses.

    Returns:
        The weights, labelled by item and rule.
    """
    if isinstance(source, QMatrix):
        return source
    table = _tidy(read_table(source, "Q", sheet))
    item = _item_column(table)
    if item is None:
        items = numbered("item", len(table.rows))
    else:
        table = table.without_blank_rows()
        refuse_blanks(table, item, "item label")
        _refuse_numbered_rules(table, item)
        if (rule := _rule_column(table)) is not None and rule != item:
            table, item = _widened(table, item, rule), 0
        items = tuple(table.columns[item].strings())
        refuse_duplicates(items, "item", table.source)
    table = _rule_columns(table, item)
    rules = table.labels if table.has_header else numbered("rule", len(table.columns))
    weights = _weights(table, items, rules)
    if len(items) > 1 and _ends_in_summary(weights):  # an item may well be called "sum"
        refuse_rows_like(SUMMARY, pd.Index(items[-1:]), table.source)
    for place in () if unused else np.flatnonzero(~weights.any(axis=0))[:1]:
        raise InputError(
            f"{table.source}: rule {quoted(rules[place])} is used by no item. Remove the column, "
            "or check that the items' rows are the right ones."
        )
    return QMatrix(items, rules, weights, table.source, table.notes)


def _ends_in_summary(weights: NDArray[np.float64]) -> bool:
    """Whether the last row is the sum of the others, or their mean to one decimal."""
    others = weights[:-1]
    return any(np.allclose(weights[-1], row, atol=0.051) for row in (others.sum(0), others.mean(0)))


def _tidy(table: Table) -> Table:
    if table.kind in ("text", "sheet"):
        table = table.without_blank_rows().only(table.used_columns())
    if not len(table.rows) or not table.columns:
        raise no_rows(table.source)
    return table


def _is_text(parsed: Parsed) -> bool:
    return bool(parsed.words.any() and (parsed.words | ~parsed.given).all())


def _item_column(table: Table) -> int | None:
    parsed = parse(table.columns, words=_MARKS)
    distinct = [len(column.values) == len(table.rows) for column in table.columns]
    # A rule may well be called "question", so a column of 0 and 1 is never the labels.
    weights = [len(table.rows) > 2 and found.only_binary for found in parsed]
    by_label = [place for place in named(table.labels, "item") if not weights[place]]
    if by_label:
        return min(by_label, key=lambda p: (not distinct[p], table.labels[p].lower() != "item"))
    if parsed[0].words.sum() * 2 > len(parsed[0].words) or _is_text(parsed[0]):
        return 0
    for place, found in enumerate(parsed):
        if distinct[place] and found.words.all():
            return place
    if table.indexed or (table.has_header and not table.labels[0]):
        return 0
    first = parsed[0].numbers
    whole = distinct[0] and len(parsed) > 1 and (first % 1 == 0).all() and not weights[0]
    if whole and (
        is_named(table.labels[0], "person") or re.match(r"(?i)n[or]\b|#", table.labels[0])
    ):
        return 0
    return 0 if whole and _numbers_the_items(first, table) else None


def _numbers_the_items(first: NDArray[np.float64], table: Table) -> bool:
    """A rule counted 1, 2, 3 times is plausible; one counted 1 to 6 times is the numbering."""
    numbering = (np.diff(first) > 0).all() or np.ptp(first) == len(first) - 1
    if not numbering or len(first) > 5:
        return bool(numbering)
    if len(first) > 1 and first.max() > 1 and table.kind != "array":
        raise InputError(
            f"{table.source}: column {quoted(table.labels[0]) if table.labels[0] else 1} could be "
            "the items' numbers or a rule's weights. Label it \"item\", or if it is a rule, add a "
            'column "item" with the items\' labels.'
        )
    return False


def _refuse_numbered_rules(table: Table, item: int) -> None:
    """The 3 in a lone column "skill" is more likely the third skill than a weight."""
    if len(table.columns) != 2:
        return
    label, [parsed] = table.labels[1 - item], parse([table.columns[1 - item]])
    if is_named(label, "rule") and label[-1] not in "sS" and (parsed.numbers > 1).any():
        raise InputError(
            f"{table.source}: the numbers in {quoted(label)} could name rules or be one rule's "
            "weights. Give the rules names, such as R1 and R2, or label the column after its rule."
        )


def _rule_column(table: Table) -> int | None:
    """The column that names a rule on each row, if the table is long."""
    places = named(table.labels, "rule")
    return (
        places[0]
        if len(places) == 1 and _is_text(*parse([table.columns[places[0]]], words=_MARKS))
        else None
    )


def _widened(table: Table, item: int, rule: int) -> Table:
    others = [p for p, label in enumerate(table.labels) if label and p not in (item, rule)]
    parsed = parse([table.columns[place] for place in others], words=_MARKS)
    others = [place for place, found in zip(others, parsed, strict=True) if not _is_text(found)]
    if len(others) > 1:
        raise InputError(
            f"{table.source} names a rule on each row, so it may have one column of weights, but "
            f"has {listing(table.labels[place] for place in others)}. Remove the other columns, "
            f"or remove {quoted(table.labels[rule])} if those are the rules."
        )
    weights = table.columns[others[0]] if others else Column.of(["1"] * len(table.rows))
    for text in table.columns[rule].texts.to_pylist():
        if re.search("[,;+]", text):
            raise InputError(f"{table.source}: {quoted(text)} lists rules. Give each its own row.")
    long = Long.of(table, item, rule, ("item", "rule"))
    columns = (Column.of(long.persons.tolist()), *(weights.spread(rows) for rows in long.grid.T))
    rows = table.rows[long.grid.max(axis=1)]
    return replace(table, labels=("item", *long.items), columns=columns, rows=rows)


def _rule_columns(table: Table, item: int | None) -> Table:
    """Without the labels, the row numbers that R and pandas write, and any descriptions."""
    places = [place for place in range(len(table.columns)) if place != item]
    if item and (table.indexed or (table.has_header and not table.labels[0])):
        places.remove(0)
    parsed = parse([table.columns[place] for place in places], words=_MARKS)
    prose = [
        place
        for place, found in zip(places, parsed, strict=True)
        if table.labels[place] and _is_text(found) and not _has_marks(table.columns[place], found)
    ]
    aside = listing(table.labels[place] for place in prose)
    notes = (f"{table.source}: set aside the text in {aside}.",) if prose else ()
    table = replace(table, notes=table.notes + notes).only([p for p in places if p not in prose])
    if not table.columns:
        raise InputError(
            f"{table.source} has no rules. Give each rule a column, with 1 for each item that "
            "needs it."
        )
    if table.has_header and not all(table.labels):
        raise InputError(f"{table.source}: a column has values but no label. Name every rule.")
    refuse_duplicates(filter(None, table.labels), "rule", table.source)
    return table


def _has_marks(column: Column, parsed: Parsed) -> bool:
    """Whether the text is ticks, such as "y" or "*": a rule, then, and no description."""
    texts = column.texts.filter(parsed.words).to_pylist()
    return all(len(text) == 1 for text in texts) or (len(texts) == 1 and len(texts[0]) < 4)


def _weights(table: Table, items: tuple[str, ...], rules: tuple[str, ...]) -> NDArray[np.float64]:
    weights = np.empty((len(items), len(rules)))
    for place, parsed in enumerate(parse(table.columns, words=_MARKS)):
        column = table.columns[place]
        # An array has no blanks, so its NaN is a weight that went wrong.
        zero = column.blank & (table.kind != "array")
        weights[:, place] = np.where(zero, 0, parsed.numbers)[column.codes]
        for row in np.flatnonzero(np.isnan(weights[:, place]))[:1]:
            raise InputError(
                f"{table.source}, row {table.rows[row]}: item {quoted(items[row])}, rule "
                f"{quoted(rules[place])} has {quoted(column.text(int(row)) or 'NaN')}, which is "
                "not a finite number. Write 0 if the item doesn't need the rule."
            )
    return weights


def read_components(source: Any) -> dict[str, list[str]]:
    """Read each component's rules.

    The table has the columns "component" and "rule" (a cell may list several rules), or it has a
    column "rule" and a column of 0 and 1 for each component.
    """
    if isinstance(source, Mapping):
        return {str(name): _listed(rules) for name, rules in source.items()}
    table = _tidy(read_table(source, "components"))
    components, rules = named(table.labels, "component"), named(table.labels, "rule")
    if not rules or (not components and len(table.columns) < 2):
        raise InputError(
            f'{table.source} needs a header with the columns "component" and "rule", and a row '
            "for each rule of each component."
        )
    refuse_blanks(table, rules[0], "rule")
    labels = tuple(table.columns[rules[0]].strings())
    if not components:
        marks = _rule_columns(table, rules[0])
        used = _weights(marks, labels, marks.labels).T != 0
        return {
            name: [labels[row] for row in np.flatnonzero(column)]
            for name, column in zip(marks.labels, used, strict=True)
        }
    refuse_blanks(table, components[0], "component")
    groups, names = table.columns[components[0]].groups()
    found: dict[str, list[str]] = {name: [] for name in names}
    for group, cell in zip(groups, labels, strict=True):
        found[names[group]] += _listed(cell)
    return found


def _listed(rules: Any) -> list[str]:
    parts = re.split("[,;]", rules) if isinstance(rules, str) else map(str, rules)
    return [part.strip() for part in parts if part.strip()]
