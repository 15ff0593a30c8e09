"""Writing that never leaves half a file, and labels that stay text in a spreadsheet."""

import hashlib
import ntpath
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from cogdiag.data.folders import OutputFile, atomic_file
from cogdiag.data.values import NUMBER

# A spreadsheet runs a cell that starts like this. Apostrophes already in front get one more, so
# that `restore_label` can undo the guard exactly.
_FORMULA = r"'*[=+\-@\t\r]"
_GUARDED = re.compile(f"'{_FORMULA}")
_ROWS_AT_ONCE = 50_000


def restore_label(text: str) -> str:
    """Undo the apostrophe that `write_table` puts before a label that looks like a formula."""
    return text[1:] if _GUARDED.match(text) else text


def restore_labels(texts: pa.Array) -> pa.Array:
    """`restore_label` for a whole array."""
    return pc.replace_substring_regex(texts, f"^'({_FORMULA})", r"\1")


def file_name(label: str) -> str:
    """A label as a file's name: unchanged if harmless, else cleaned and told apart by a hash."""
    clean = re.sub(r"[^\w.-]", "_", label)[:50].strip(".-")
    if ntpath.isreserved(clean):  # a device on Windows, with any extension: CON, nul.1
        clean = f"_{clean}"
    if clean and clean == label:
        return label
    return f"{clean}_{hashlib.sha256(label.encode(errors='replace')).hexdigest()[:8]}"


def write_table(frame: pd.DataFrame, path: str | Path | OutputFile) -> None:
    """Write a frame as UTF-8 CSV. Its index is written only if it has a name."""
    with table_writer(path) as append:
        append(frame)


@contextmanager
def table_writer(path: str | Path | OutputFile) -> Iterator[Callable[[pd.DataFrame], None]]:
    """Yield a function that appends frames with the same columns to one atomic CSV file.

    A plain `path` is replaced unconditionally, so a path from the user needs an `OutputFile`.
    """
    staged_file = path.stage() if isinstance(path, OutputFile) else atomic_file(path)
    with staged_file as temporary, temporary.open("wb") as file:
        yield lambda frame: _append(frame, file)


def _append(frame: pd.DataFrame, file: BinaryIO) -> None:
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    if named:
        frame = frame.reset_index(named)
    if file.tell() == 0:
        header = _cells(pd.Series([str(label) for label in frame.columns], dtype="str"))
        file.write((",".join(header.to_pylist()) + "\n").encode())
    for start in range(0, len(frame), _ROWS_AT_ONCE):
        block = frame.iloc[start : start + _ROWS_AT_ONCE]
        columns = [_cells(column) for _, column in block.items()]
        rows = pc.binary_join_element_wise(*columns, ",", null_handling="replace")
        if isinstance(rows, pa.ChunkedArray):  # as the text of concatenated frames is
            rows = rows.combine_chunks()
        lines = pc.binary_join(pa.ListArray.from_arrays([0, len(rows)], rows), "\n")
        file.writelines([lines[0].as_buffer(), b"\n"])


@cache
def _probabilities() -> pa.Array:
    return pa.array(np.arange(10_001) / 10_000).cast(pa.string())


def _cells(column: pd.Series) -> pa.Array:
    # Arrow formats numbers about ten times as fast as pandas, with the same shortest digits.
    if column.dtype == np.float64 and len(column) > 10_000:
        # Looking up rounded probabilities is quicker still.
        steps = np.rint(column.to_numpy().clip(0, 1) * 10_000)
        if (steps / 10_000 == column.to_numpy()).all():
            return _probabilities().take(steps.astype(np.int16))
    if column.dtype.kind in "iuf":
        return pa.array(column, from_pandas=True).cast(pa.string())
    text = pa.array(column.astype("str"), from_pandas=True).cast(pa.string())
    risky = pc.match_substring_regex(text, f"^{_FORMULA}")
    if pc.any(risky).as_py():
        risky = pc.and_not(risky, pc.match_substring_regex(text, NUMBER))
        text = pc.if_else(risky, pc.binary_join_element_wise("'", text, ""), text)
    # Semicolons and tabs are quoted too: spreadsheets in many countries split on them.
    special = pc.match_substring_regex(text, '[",;\t\r\n]')
    if pc.any(special).as_py():
        inner = pc.replace_substring(text, '"', '""')
        text = pc.if_else(special, pc.binary_join_element_wise('"', inner, '"', ""), text)
    return text
