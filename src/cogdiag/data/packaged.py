"""Workbooks and the files of SPSS, Stata, R and Parquet. A library loads when it is needed."""

import warnings
import zipfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cogdiag.data.frames import cell_text, from_frame, from_memory
from cogdiag.data.header import HEAD_ROWS, find_header
from cogdiag.data.labels import find, fold, listing, printable, quoted
from cogdiag.data.limits import check_memory, check_table
from cogdiag.data.table import Column, Table
from cogdiag.errors import InputError

Sheet = str | int | None
_USUAL_SHEETS = {
    "responses": ("data", "answers"),
    "q": ("q-matrix", "qmatrix", "q matrix", "q_matrix", "q.matrix"),
}
_Reader = Callable[[Path, str, str, Sheet], Table]


def reader_for(path: Path) -> _Reader | None:
    # Eye trackers name their text files .xls, so the content decides wherever it can.
    with path.open("rb") as file:
        start = file.read(4)
    by_content: dict[bytes, _Reader] = {b"PK\3\4": _workbook, b"\xd0\xcf\x11\xe0": _workbook}
    by_content |= {b"$FL2": _spss, b"$FL3": _spss, b"PAR1": _parquet}
    by_suffix = {".dta": _stata, ".rda": _r, ".rdata": _r, ".rds": _r}
    return by_content.get(start) or by_suffix.get(path.suffix.lower())


def read_with(reader: _Reader, path: Path, name: str, role: str, sheet: Sheet) -> Table:
    try:
        with warnings.catch_warnings(action="ignore"):
            return reader(path, name, role, sheet)
    except InputError, ImportError, KeyboardInterrupt, SystemExit:
        raise
    # On a damaged file these libraries raise anything, and a panic in Rust is no Exception.
    except BaseException as error:
        raise InputError(
            f"{name} is damaged, locked by a password, or not in the format that it seems "
            f"({quoted(error)}). Export the table again, as CSV if you can."
        ) from error


def _named_for(role: str, names: Sequence[str]) -> list[str]:
    usual = (fold(role), *_USUAL_SHEETS.get(fold(role), ()))
    return [name for name in names if fold(name).split("$")[-1] in usual]


def _choose(names: Sequence[str], name: str, role: str, sheet: Sheet, noun: str) -> str:
    """The sheet or R object that was asked for, is the only one, or is named after its role."""
    if sheet is not None:
        if str(sheet) not in names and str(sheet) in map(str, range(1, len(names) + 1)):
            return names[int(sheet) - 1]
        return names[find(str(sheet), names, noun, name)]
    fitting = names if len(names) == 1 else _named_for(role, names)
    if len(fitting) == 1:
        return fitting[0]
    if not names:
        raise InputError(f"{name} holds no table. Export it again.")
    raise InputError(
        f"{name} has the {noun}s {listing(names, 12)}. Say which holds the {role} by adding # "
        f"and its name to the path: {name}#{printable(names[-1])}"
    )


def _workbook(path: Path, name: str, role: str, sheet: Sheet) -> Table:
    import python_calamine

    with path.open("rb") as file:  # given a path, calamine would go by its suffix
        if file.read(2) == b"PK":
            size = sum(part.file_size for part in zipfile.ZipFile(file).infolist())
            check_memory(6 * size, f"Reading {name}", "Save the sheet as CSV.")
        file.seek(0)
        book = python_calamine.CalamineWorkbook.from_filelike(file)
    names = book.sheet_names
    if sheet is None and len(names) > 1 and not _named_for(role, names):
        names = [other for other in names if _holds_data(book.get_sheet_by_name(other))] or names
    chosen = book.get_sheet_by_name(_choose(names, name, role, sheet, "sheet"))
    if len(book.sheet_names) > 1:
        name = f"{name.removesuffix(f'#{sheet}')}#{printable(chosen.name)}"
    check_table(chosen.height, chosen.width, name)
    rows = [list(map(_sheet_text, row)) for row in chosen.to_python(preserve_errors=True)]
    labels, start, notes = find_header(rows, name)
    columns = (Column.of([row[place] for row in rows[start:]]) for place in range(len(labels)))
    numbers = np.arange(start, len(rows)) + (chosen.start or (0, 0))[0] + 1
    return Table(name, labels, tuple(columns), numbers, "sheet", notes)


def _sheet_text(cell: Any) -> str:
    """An error such as #REF! stays text: as an empty cell it would pass for missing or for 0."""
    return cell_text(getattr(cell, "value", cell))


def _holds_data(sheet: Any) -> bool:
    """False for an empty sheet, and for one of notes."""
    if sheet.height < 2 or sheet.width < 2:
        return False
    cells = (cell for row in sheet.to_python(nrows=HEAD_ROWS) for cell in row)
    return sheet.width > 2 or any(isinstance(cell, int | float) for cell in cells)


def _spss(path: Path, name: str, role: str, sheet: Sheet) -> Table:
    import pyreadstat

    _, about = pyreadstat.read_sav(path, metadataonly=True, user_missing=True)
    check_table(about.number_rows or 0, len(about.column_names), name)
    table = from_frame(pyreadstat.read_sav(path)[0], name)
    if not about.missing_ranges:
        return table
    note = f"{name}: used the missing codes that it declares for {listing(about.missing_ranges)}."
    return replace(table, notes=(note,))


def _stata(path: Path, name: str, role: str, sheet: Sheet) -> Table:
    import pyreadstat

    _, about = pyreadstat.read_dta(path, metadataonly=True)
    check_table(about.number_rows or 0, len(about.column_names), name)
    return from_frame(pyreadstat.read_dta(path)[0], name)


def _parquet(path: Path, name: str, role: str, sheet: Sheet) -> Table:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(path) as file:
        check_table(file.metadata.num_rows, file.metadata.num_columns, name)
        return from_frame(file.read().to_pandas(types_mapper=pd.ArrowDtype), name)


def _r(path: Path, name: str, role: str, sheet: Sheet) -> Table:
    import rdata

    content = rdata.conversion.convert(rdata.parser.parse_file(path), default_encoding="utf8")
    tables = dict(_r_tables(content, ""))
    chosen = tables[_choose(list(tables), name, role, sheet, "object")]
    if isinstance(chosen, np.ndarray):
        return from_memory(chosen, name)
    if not isinstance(chosen, pd.DataFrame):  # a matrix with row or column names
        chosen = chosen.to_pandas()
    if chosen.index.equals(pd.RangeIndex(1, len(chosen) + 1)):  # R's automatic row names
        chosen = chosen.reset_index(drop=True)
    return from_frame(chosen.rename_axis(None), name)


def _r_tables(content: Any, label: str) -> Iterator[tuple[str, Any]]:
    if isinstance(content, dict):
        for part, inner in content.items():
            yield from _r_tables(inner, f"{label}${part}" if label else str(part))
    elif getattr(content, "ndim", None) == 2:
        yield label, content
