"""Parameters as a report's tables."""

import pandas as pd

from cogdiag.reporting.document import INTERVAL, Cell, Columns, Section, Table, estimates, tables
from cogdiag.reporting.parts import Parts
from cogdiag.reporting.wording import words


def first_of_each(labels: pd.Series) -> pd.Series:
    return labels.where(labels != labels.shift(), "")


def listed(title: str, rows: pd.DataFrame) -> list[Table]:
    """A row for each estimate."""
    if rows.empty:
        return []
    kinds = rows["parameter"]
    names = rows["name"].where(rows["name"] != kinds, rows["component"])
    columns = {
        "Parameter": first_of_each(kinds.map(words)),
        "Of": map(
            Cell, names, rows["component"].where(rows["component"] != names, ""), strict=True
        ),
        INTERVAL: estimates(rows),
    }
    return tables(title, "", columns, text=2)


def item_tables(rows: pd.DataFrame) -> list[Table]:
    """A row for each item, and a column for each kind of parameter and component."""
    names = pd.Index(rows["name"].unique())
    columns: Columns = {"Item": [Cell(name) for name in names]}
    for (kind, component), own in rows.groupby(["parameter", "component"], sort=False):
        columns[Cell(words(kind), component)] = estimates(own.set_index("name").reindex(names))
    return tables("By item", "Each estimate has its 95% interval.", columns)


def appendix(found: Parts) -> Section:
    made = [*item_tables(found.by_item), *listed("Further parameters", found.technical)]
    return Section("Tables of parameters", ["Every value is also in parameters.csv."], tables=made)
