"""What a page is made of: sections of findings, verdicts, pictures and tables."""

import base64
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import pandas as pd

from cogdiag.reporting.wording import number, span

if TYPE_CHECKING:
    from cogdiag.reporting.plots.canvas import Plot

MOST_ROWS = 500
MOST_COLUMNS = 6
_FIRST_CLAUSE = re.compile(r'(?:"[^"]*"|[^"])+?[.,:;](?= |$)')


class Cell(NamedTuple):
    """A value, and in smaller type its interval or a remark."""

    text: str
    detail: str = ""


INTERVAL = Cell("Estimate", "95% interval")


class Table(NamedTuple):
    """The first cell of each row names it. The first `text` columns hold words, not numbers."""

    title: str
    note: str
    headings: Sequence[Cell]
    rows: Sequence[Sequence[Cell]]
    text: int

    @property
    def narrow(self) -> bool:
        """Whether small type fits beside its value, which takes few columns and only one of it."""
        middle = (cell for row in self.rows for cell in row[self.text : -1])
        return len(self.headings) <= 4 and not any(cell.detail for cell in middle)


class Picture(NamedTuple):
    title: str
    note: str
    source: str
    size: tuple[int, int]


class Finding(NamedTuple):
    lead: str
    text: str = ""


class Verdict(NamedTuple):
    topic: str
    level: Literal["good", "caution", "bad", "unknown"]
    text: str


@dataclass(frozen=True)
class Section:
    """A topic in full. Its findings and verdicts open the report."""

    title: str
    text: Sequence[str] = ()
    pictures: Sequence[Picture] = ()
    tables: Sequence[Table] = ()
    details: Sequence[Verdict] = ()
    equations: Sequence[str] = ()
    listing: Sequence[str] = ()
    findings: Sequence[Finding] = ()
    verdicts: Sequence[Verdict] = ()


@dataclass(frozen=True)
class Document:
    kind: str
    title: str
    subtitle: str
    converged: bool
    findings: Sequence[Finding] = ()
    verdicts: Sequence[Verdict] = ()
    warnings: Sequence[str] = ()
    sections: Sequence[Section] = ()


def picture(figure: Plot, title: str, note: str) -> Picture:
    """As an image of its own: nothing in it can reach the page, and a reader can save it."""
    encoded = base64.b64encode(figure._repr_svg_().encode()).decode()
    width, height = (figure.get_size_inches() * 96).round().astype(int).tolist()
    return Picture(title, note, f"data:image/svg+xml;base64,{encoded}", (width, height))


Columns = dict[str | Cell, Iterable[Cell | str]]


def tables(
    title: str, note: str, columns: Mapping[Any, Iterable[Cell | str]], text: int = 1
) -> list[Table]:
    """The columns, of which the first names the rows, in as many tables as fit on a page."""
    first, *rest = (
        [cell if isinstance(cell, Cell) else Cell(cell) for cell in (heading, *column)]
        for heading, column in columns.items()
    )
    if len(first) - 1 > MOST_ROWS:
        note += f" The first {MOST_ROWS} of {len(first) - 1:,} rows are shown."
    made = []
    for start in range(0, len(rest), MOST_COLUMNS):
        headings, *rows = zip(first, *rest[start : start + MOST_COLUMNS], strict=True)
        made.append(
            Table(title + ", continued" * bool(start), note, headings, rows[:MOST_ROWS], text)
        )
    return made


def estimates(table: pd.DataFrame, column: str = "estimate", digits: int = 2) -> list[Cell]:
    """Each row's value above its interval, from `lower` to `upper`."""
    return [
        Cell("") if pd.isna(value) else Cell(number(value, digits), span(lower, upper, digits))
        for value, lower, upper in table[[column, "lower", "upper"]].itertuples(index=False)
    ]


def headed(text: str) -> Finding:
    """A finding that an analysis has put in words, led by its first clause."""
    lead = _FIRST_CLAUSE.match(text)
    return Finding(lead.group(), text[lead.end() :].lstrip()) if lead else Finding("", text)
