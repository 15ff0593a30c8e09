"""Files of every format, frames and arrays, all as tables."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cogdiag.data import delimited
from cogdiag.data.frames import from_memory
from cogdiag.data.labels import printable, quoted
from cogdiag.data.limits import MAX_CELLS, check_table
from cogdiag.data.packaged import Sheet, read_with, reader_for
from cogdiag.data.table import Table
from cogdiag.errors import InputError


def source_name(source: Any, role: str) -> str:
    """What messages call this input: its path, or else its role."""
    return printable(os.fspath(source)) if isinstance(source, str | os.PathLike) else role


def read_table(source: Any, role: str, sheet: Sheet = None) -> Table:
    """The whole of a file, frame or array. `role` says what it should hold, such as "times"."""
    return Table.joined(list(read_blocks(source, role, sheet, whole=True)))


def read_blocks(
    source: Any, role: str, sheet: Sheet = None, *, whole: bool = False, ragged: bool = False
) -> Iterator[Table]:
    """Delimited text in several blocks, anything else in one. `whole` applies the cell limit."""
    name = source_name(source, role)
    if not isinstance(source, str | os.PathLike):
        yield source if isinstance(source, Table) else from_memory(source, name)
        return
    path, sheet = _locate(Path(source).expanduser(), sheet, name)
    reader = reader_for(path)
    if reader:
        yield read_with(reader, path, name, role, sheet)
        return
    if sheet is not None:
        raise InputError(f"{name} is a text file, so it has no sheet {quoted(sheet)}.")
    blocks = delimited.read_blocks(path, name, ragged=ragged)
    first = next(blocks)
    # A cell takes at least a byte, so only a large file needs its lines counted.
    large = whole and path.stat().st_size > MAX_CELLS // 2
    check_table(delimited.count_lines(path) - 1 if large else 1, len(first.labels), name)
    yield first
    yield from blocks


def _locate(path: Path, sheet: Sheet, name: str) -> tuple[Path, Sheet]:
    book, mark, part = path.name.rpartition("#")
    if mark and book and not path.exists():
        path, sheet = path.with_name(book), part
    if not path.is_file():
        problem = "is not a regular file" if os.path.lexists(path) else "does not exist"
        raise InputError(f"{name} {problem}. Give the path of a file that holds the table.")
    return path, sheet
