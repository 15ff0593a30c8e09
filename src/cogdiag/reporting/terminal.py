"""Tables and notes for the terminal. A user's text is only ever displayed."""

from collections.abc import Iterable
from typing import Any

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from cogdiag.core.convergence import distrust
from cogdiag.core.messages import Message
from cogdiag.data.labels import as_warnings, printable

_WIDTH_OF_A_FILE = 160


def _console() -> Console:
    console = Console(highlight=False, markup=False, emoji=False)
    if not console.is_terminal:
        console.width = _WIDTH_OF_A_FILE
    return console


def _cell(value: Any) -> Text:
    if pd.isna(value):
        return Text("")
    return Text(f"{value:,.3f}" if isinstance(value, float) else printable(value))


def print_table(frame: pd.DataFrame, title: str, most: int = 40) -> None:
    """Print the first `most` rows, and say how many more there are."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name, kind in frame.dtypes.items():
        side = "right" if kind.kind in "iuf" else "left"
        table.add_column(_cell(name), justify=side, overflow="fold")  # type: ignore[arg-type]
    for row in frame.head(most).itertuples(index=False):
        table.add_row(*map(_cell, row))
    print_notes(["", title], "bold")
    _console().print(table)
    if len(frame) > most:
        print_notes([f"... and {len(frame) - most:,} more rows."], "dim")


def print_notes(lines: Iterable[str], style: str = "") -> None:
    console = _console()
    for line in lines:
        console.print(Text(printable(line), style), soft_wrap=True)


def print_warnings(warnings: Iterable[str]) -> None:
    print_notes(as_warnings(warnings), "yellow")


def print_findings(findings: tuple[str, ...], notes: tuple[str, ...]) -> None:
    print_notes([""])
    for line in findings:
        is_error = isinstance(line, Message) and line.severity == "error"
        print_notes([line], "bold red" if is_error else "")
    print_notes(notes, "dim")


def print_remarks(notes: Iterable[str], warnings: Iterable[str], converged: bool) -> None:
    print_notes(notes)
    print_notes(distrust(converged), "bold red")
    print_warnings(warnings)
