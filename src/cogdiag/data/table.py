"""A table as it was found, whatever its format: labels and cells, with no meaning yet."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cogdiag.data.labels import find, fold

_WORTH_MERGING = 100_000
_WORTH_THREADS = 20_000


def in_threads[Result](
    work: Callable[[Any], Result], parts: Iterable[Any], rows: int
) -> list[Result]:
    """Map over a table's parts, in threads if it is long: Arrow and NumPy release the lock."""
    if rows < _WORTH_THREADS:
        return list(map(work, parts))
    with ThreadPoolExecutor(min(4, pa.cpu_count())) as pool:
        return list(pool.map(work, parts))


@dataclass(frozen=True, eq=False)
class Column:
    """Cell n holds `values[codes[n]]`.

    A million responses are a handful of distinct values, so each is interpreted once, and a cell
    costs one byte.
    """

    codes: NDArray[np.integer]
    values: pa.Array

    @classmethod
    def of(cls, cells: pa.Array | pa.ChunkedArray | Sequence[str]) -> Column:
        if isinstance(cells, pa.ChunkedArray):
            cells = cells.combine_chunks()
        array = cells if isinstance(cells, pa.Array) else pa.array(cells, pa.string())
        encoded = array.dictionary_encode(null_encoding="encode")
        smallest = np.min_scalar_type(len(encoded.dictionary))
        return cls(encoded.indices.to_numpy().astype(smallest), encoded.dictionary)

    @classmethod
    def joined(cls, parts: Sequence[Column]) -> Column:
        values = pa.concat_arrays([part.values for part in parts])
        # Merging a million ids that are all different anyway would take a fifth of the reading.
        all_differ = len(values) == sum(len(part.codes) for part in parts) > _WORTH_MERGING
        merged = (
            cls(np.arange(len(values), dtype=np.uint32), values) if all_differ else cls.of(values)
        )
        recodes = np.split(merged.codes, np.cumsum([len(part.values) for part in parts]))
        codes = [
            recode.take(part.codes, mode="clip")
            for recode, part in zip(recodes, parts, strict=False)
        ]
        return cls(np.concatenate(codes), merged.values)

    @cached_property
    def texts(self) -> pa.Array:
        """The values as text without outer spaces; empty where absent."""
        values = self.values
        if pa.types.is_floating(values.type):
            # SPSS and R hold ids as floats, and a long one must not become 1.2e+11.
            whole = pc.and_(pc.equal(pc.floor(values), values), pc.less(pc.abs(values), 1e18))
            if pc.all(whole).as_py():
                values = values.cast(pa.int64(), safe=False)
        return pc.utf8_trim_whitespace(values.cast(pa.large_string()).fill_null(""))

    def text(self, row: int) -> str:
        return self.texts[int(self.codes[row])].as_py()

    def strings(self) -> pd.Index:
        return pd.Index(pd.array(self.texts.take(self.codes), dtype="str"))

    def carried(self) -> Any:
        """The cells for the output: text as it was written, other types as they were held."""
        if pa.types.is_string(self.values.type):
            return self.strings().where(~self.blank[self.codes]).array
        return self.values.take(self.codes).to_pandas().array

    @cached_property
    def blank(self) -> NDArray[np.bool_]:
        """Which values are empty."""
        written = pa.types.is_string(self.values.type)
        empty = pc.equal(self.texts, "") if written else self.values.is_null()
        return empty.to_numpy(zero_copy_only=False)

    def groups(self) -> tuple[NDArray[np.intp], list[str]]:
        """Each cell's group and each group's label, where case and spacing don't count."""
        texts = self.texts.to_pylist()
        recode, _ = pd.factorize(np.array([fold(text) for text in texts], dtype=object))
        groups, found = pd.factorize(recode[self.codes])
        spelled = np.unique(recode, return_index=True)[1]
        return groups, [texts[place] for place in spelled[found]]

    def take(self, rows: Any) -> Column:
        codes = self.codes[rows]
        used = np.zeros(len(self.values), dtype=bool)
        used[codes] = True
        if used.all():
            return Column(codes, self.values)
        recode = (np.cumsum(used) - used).astype(np.min_scalar_type(used.sum()))
        return Column(recode[codes], self.values.filter(used))

    def spread(self, rows: NDArray[np.integer]) -> Column:
        """As `take`, with an empty cell wherever the row is −1."""
        found = self.take(rows[rows >= 0])
        if len(found.codes) == len(rows):
            return found
        codes = np.full(len(rows), len(found.values), np.min_scalar_type(len(found.values)))
        codes[rows >= 0] = found.codes
        return Column(codes, pa.concat_arrays([found.values, pa.nulls(1, found.values.type)]))


@dataclass(frozen=True, eq=False)
class Table:
    """`labels` are all empty without a header; `rows` are numbered as the user sees them.

    `kind` is "text", "sheet", "frame" or "array". `indexed` says that the first column was a
    frame's index. `trailing` counts the blank rows that were cut from the end.
    """

    source: str
    labels: tuple[str, ...]
    columns: tuple[Column, ...]
    rows: NDArray[np.integer]
    kind: str
    notes: tuple[str, ...] = ()
    indexed: bool = False
    separator: str | None = None
    trailing: int = 0

    @classmethod
    def joined(cls, blocks: Sequence[Table]) -> Table:
        if len(blocks) == 1:
            return blocks[0]
        rows = np.concatenate([block.rows for block in blocks])
        parts = zip(*(block.columns for block in blocks), strict=True)
        columns = in_threads(Column.joined, parts, len(rows))
        return replace(blocks[0], columns=tuple(columns), rows=rows)

    @property
    def has_header(self) -> bool:
        return any(self.labels)

    def find(self, label: str) -> int:
        return find(label, self.labels, "column", self.source)

    def take(self, rows: Any) -> Table:
        columns = tuple(column.take(rows) for column in self.columns)
        return replace(self, columns=columns, rows=self.rows[rows])

    def only(self, places: Sequence[int]) -> Table:
        return replace(
            self,
            labels=tuple(self.labels[place] for place in places),
            columns=tuple(self.columns[place] for place in places),
        )

    def filled(self) -> NDArray[np.bool_]:
        """Which rows hold anything."""
        empty = np.arange(len(self.rows))
        for column in self.columns:
            if len(empty):
                empty = empty[column.blank[column.codes[empty]]]
        filled = np.ones(len(self.rows), dtype=bool)
        filled[empty] = False
        return filled

    def without_blank_rows(self) -> Table:
        filled = self.filled()
        return self if filled.all() else self.take(filled)

    def without_trailing_blanks(self) -> Table:
        """Spreadsheets leave rows of bare separators below the data. A frame's rows all count."""
        if self.kind not in ("text", "sheet"):
            return self
        filled = np.flatnonzero(self.filled())
        end = int(filled[-1]) + 1 if len(filled) else 0
        trailing = len(self.rows) - end
        return replace(self.take(slice(end)), trailing=trailing) if trailing else self

    def used_columns(self) -> list[int]:
        """The columns that have a label or a value."""
        pairs = enumerate(zip(self.labels, self.columns, strict=True))
        return [place for place, (label, column) in pairs if label or not column.blank.all()]
