"""Data frames and arrays as tables."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from cogdiag.data.limits import check_table
from cogdiag.data.table import Column, Table
from cogdiag.errors import InputError


def cell_text(cell: Any) -> str:
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def from_memory(source: Any, name: str) -> Table:
    if isinstance(source, pd.DataFrame):
        return from_frame(source, name)
    try:
        if hasattr(source, "columns"):
            import narwhals

            frame = narwhals.from_native(source, eager_only=True).to_arrow()
            return from_frame(frame.to_pandas(types_mapper=pd.ArrowDtype), name)
        if isinstance(source, Mapping):
            return from_frame(pd.DataFrame(source), name)
        if getattr(source, "ndim", 2) == 2 and hasattr(source, "to_pandas"):  # xarray
            return from_frame(source.to_pandas(), name)
        nested = isinstance(source, list | tuple)
        array = np.array(source, dtype=object) if nested else np.asanyarray(source)
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} is not a table: {error}") from error
    if array.ndim != 2:
        raise InputError(
            f"{name} must be a path, a data frame or a two-dimensional array with rows of one "
            f"length, but is a {type(source).__name__} of shape {array.shape}."
        )
    check_table(len(array), array.shape[1], name)
    return replace(from_frame(pd.DataFrame(array, copy=False), name), kind="array")


def from_frame(frame: pd.DataFrame, name: str) -> Table:
    check_table(len(frame), len(frame.columns), name)
    if frame.columns.nlevels > 1:
        raise InputError(f"{name} has several levels of column labels. Keep only the items' level.")
    unlabelled = _is_default(frame.columns)
    labels = ["" if unlabelled else cell_text(label).strip() for label in frame.columns]
    columns = [_column(cells) for _, cells in frame.items()]
    # pd.concat repeats the row numbers, and those are no ids.
    repeats = (
        frame.index.name is None and frame.index.dtype.kind == "i" and not frame.index.is_unique
    )
    indexed = not _is_default(frame.index) and not repeats
    for level in reversed(range(frame.index.nlevels if indexed else 0)):
        index = frame.index.get_level_values(level)
        label = "" if index.name is None or unlabelled else str(index.name)
        if not label or label not in labels:
            labels.insert(0, label)
            columns.insert(0, _column(index.to_series()))
    rows = np.arange(len(frame)) + 1
    return Table(name, tuple(labels), tuple(columns), rows, "frame", indexed=indexed)


def _is_default(index: pd.Index) -> bool:
    return index.name is None and index.equals(pd.RangeIndex(len(index)))


def _column(cells: pd.Series) -> Column:
    if cells.dtype.kind not in "biuf" or isinstance(cells.dtype, pd.SparseDtype):
        return Column.of(pa.array(cells.astype("str"), from_pandas=True).cast(pa.string()))
    array = pa.array(cells, from_pandas=True)
    return Column.of(array.cast(pa.float64()) if pa.types.is_float16(array.type) else array)
