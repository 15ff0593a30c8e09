"""An assessment: what each person answered to each item, and how."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cogdiag.data.cells import MISSING
from cogdiag.data.folders import OutputDirectory
from cogdiag.data.labels import as_warnings, fold, listing, quoted
from cogdiag.data.selection import Undecided, choose
from cogdiag.data.writing import file_name, write_table
from cogdiag.errors import InputError

__all__ = ["MISSING", "Assessment", "write_assessment"]

_CHANNEL_DOMAINS: dict[str, tuple[str, Callable[[NDArray[np.float64]], NDArray[np.bool_]]]] = {
    "times": ("a positive finite number", lambda times: times > 0),
    "fixations": ("a non-negative integer", lambda counts: np.abs(np.rint(counts)) == counts),
}
_VALIDATION_CHUNK_SIZE = 1 << 16  # cells; the temporary arrays then fit in the CPU cache


@dataclass(frozen=True, eq=False)
class Assessment:
    """Tables of persons × items. `responses` and `subtasks` hold 0, 1 or MISSING.

    `times` and `fixations` are NaN where missing. `extras` holds the columns that are carried to
    the output, indexed by person. `notes` say what was read and set aside. A freshly read
    assessment is `undecided` about which columns are items, until `select` settles that.
    """

    persons: pd.Index
    items: tuple[str, ...]
    responses: NDArray[np.int8]
    times: NDArray[np.float64] | None = None
    fixations: NDArray[np.float64] | None = None
    subtasks: Mapping[str, NDArray[np.int8]] = field(default_factory=dict)
    extras: pd.DataFrame | None = None
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    source: str = "responses"
    undecided: Undecided | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "persons", pd.Index(self.persons, dtype="str", name="person"))
        object.__setattr__(self, "items", tuple(self.items))
        subtasks = {
            name: self._validate_binary(table, f"subtasks[{quoted(name)}]")
            for name, table in self.subtasks.items()
        }
        object.__setattr__(self, "responses", self._validate_binary(self.responses, "responses"))
        object.__setattr__(self, "subtasks", subtasks)
        for name in _CHANNEL_DOMAINS:
            if (table := getattr(self, name)) is not None:
                object.__setattr__(self, name, self._validate_channel(table, name))

    def _validate_array(self, table: Any, name: str) -> NDArray[Any]:
        """Return `table` as a numeric array of shape (persons, items)."""
        array, shape = np.asarray(table), (len(self.persons), len(self.items))
        if array.shape != shape:
            raise InputError(f"{name} has shape {array.shape}, not persons × items {shape}.")
        try:
            return array if array.dtype.kind in "biuf" else array.astype(np.float64)
        except TypeError, ValueError:
            raise InputError(f"{name} is not numeric. Read it with read_assessment.") from None

    def _validate_binary(self, table: Any, name: str) -> NDArray[np.int8]:
        array = self._validate_array(table, name)
        # For integers, two reductions decide it without a temporary array.
        if array.dtype.kind == "f" or array.min(initial=0) < MISSING or array.max(initial=0) > 1:
            is_valid = np.isin(array, (MISSING, 0, 1))
            self._check_cells(array, is_valid, name, f"0, 1 or {MISSING} (missing)")
        return array.astype(np.int8, copy=False)

    def _validate_channel(self, table: Any, name: str) -> NDArray[np.float64]:
        array = self._validate_array(table, name).astype(np.float64, copy=False)
        if self.undecided is not None:  # the reader has checked every cell
            return array
        expected, is_in_domain = _CHANNEL_DOMAINS[name]
        row_count = max(1, _VALIDATION_CHUNK_SIZE // max(1, len(self.items)))
        for start in range(0, len(array), row_count):
            chunk = array[start : start + row_count]
            is_valid = (is_in_domain(chunk) & (chunk < np.inf)) | np.isnan(chunk)
            self._check_cells(chunk, is_valid, name, f"{expected} or NaN (missing)", start)
        return array

    def _check_cells(
        self,
        array: NDArray[Any],
        is_valid: NDArray[np.bool_],
        name: str,
        expected: str,
        first_row: int = 0,
    ) -> None:
        if not is_valid.all():
            row, column = divmod(int(is_valid.argmin()), len(self.items))
            raise InputError(
                f"{name}: person {quoted(self.persons[first_row + row])} has "
                f"{array[row, column]:g} for item {quoted(self.items[column])}; expected "
                f"{expected}. Recode it, or read the table with read_assessment(missing=...)."
            )

    def __repr__(self) -> str:
        parts = [f"{len(self.persons):,} persons × {len(self.items):,} items"]
        parts += [name for name in ("times", "fixations") if getattr(self, name) is not None]
        parts += [f"subtask {quoted(name)}" for name in self.subtasks]
        lines = [*self.notes, *as_warnings(self.warnings)]
        return "\n  ".join([f"Assessment of {', '.join(parts)}", *lines])

    def select(self, items: Sequence[str] | None, *, partial: bool = False) -> Assessment:
        """The assessment with exactly these items, in this order and spelling.

        Other columns become extras. None takes every column that is an item. With `partial`, an
        item that the table lacks is missing for everyone instead of refused.
        """
        if self.undecided is None and (items is None or tuple(items) == self.items):
            return self
        undecided = self.undecided or Undecided(self.items, self.items)
        wanted, labels, notes, warnings = choose(
            undecided, items, partial=partial, source=self.source, persons=self.persons
        )
        places = {label: place for place, label in enumerate(self.items)}
        columns = np.array([-1 if label is None else places[label] for label in labels], dtype=int)
        unchanged = np.array_equal(columns, np.arange(len(self.items)))

        def pick(table: NDArray[Any]) -> NDArray[Any]:
            picked = table.take(columns, axis=1)
            picked[:, columns < 0] = MISSING if table.dtype.kind == "i" else np.nan
            return picked

        taken = set(labels)
        extras = self._extras([label for label in self.items if label not in taken], undecided)
        if extras is not None and (self.undecided or extras is not self.extras):
            notes += (f"{self.source}: carried to the output, not modelled: {listing(extras)}.",)
        kept = tuple(text for text in self.warnings if text not in undecided.faults.values())
        return replace(
            self,
            items=wanted,
            extras=extras,
            notes=self.notes + notes,
            warnings=kept + warnings,
            undecided=None,
            **({} if unchanged else self._tables(pick)),
        )

    def _extras(self, labels: list[str], undecided: Undecided) -> pd.DataFrame | None:
        """The extras with these of the items added, as they were written if that is known."""
        if not labels:
            return self.extras
        columns = {} if self.extras is None else {k: v.array for k, v in self.extras.items()}
        for label in labels:
            scored = self.responses[:, self.items.index(label)]
            columns[label] = (
                undecided.written[label].carried()
                if label in undecided.written
                else pd.arrays.IntegerArray(scored.copy(), scored == MISSING)
            )
        order = {label: place for place, label in enumerate(undecided.columns)}
        ordered = sorted(columns, key=lambda label: order.get(label, 0))
        return pd.DataFrame({label: columns[label] for label in ordered}, index=self.persons)

    def take(self, rows: Any) -> Assessment:
        """These persons only: positions, a slice or a mask."""
        return replace(
            self,
            persons=self.persons[rows],
            extras=None if self.extras is None else self.extras.iloc[rows],
            undecided=self.undecided and self.undecided.take(rows),
            **self._tables(lambda table: table[rows]),
        )

    def fingerprint(self) -> str:
        """A hash of the persons, items and responses that ignores the order of rows and columns."""
        items = [fold(item) for item in self.items]
        rows = self.persons.argsort()
        digest = hashlib.sha256(json.dumps([self.persons[rows].tolist(), sorted(items)]).encode())
        digest.update(self.responses[rows][:, np.argsort(items)].tobytes())
        return digest.hexdigest()

    def _tables(self, change: Callable[[NDArray[Any]], NDArray[Any]]) -> dict[str, Any]:
        return {
            "responses": change(self.responses),
            "times": None if self.times is None else change(self.times),
            "fixations": None if self.fixations is None else change(self.fixations),
            "subtasks": {name: change(table) for name, table in self.subtasks.items()},
        }


def write_assessment(
    data: Assessment, folder: str | Path, *, responses: bool = True, force: bool = False
) -> list[Path]:
    """Write responses.csv and, if present, times.csv, fixations.csv and subtask_NAME.csv.

    Args:
        data: The assessment to write.
        folder: The output directory.
        responses: Whether to write responses.csv.
        force: Replace the unedited tables of a previous call. No other file is ever replaced.

    Returns:
        The paths of the files.
    """
    data = data.select(None)
    tables = {"responses": data.responses, "times": data.times, "fixations": data.fixations}
    tables |= {f"subtask_{name}": table for name, table in data.subtasks.items()}
    file_names = []
    output = OutputDirectory(Path(folder), "write_assessment", force, [Path(data.source)])
    with output.stage() as staging:
        for name, table in tables.items():
            if table is None or (name == "responses" and not responses):
                continue
            frame = pd.DataFrame(table, columns=list(data.items))
            if table.dtype.kind == "i":
                frame = frame.astype("Int8").mask(table == MISSING)
            if name == "responses" and data.extras is not None:
                frame = pd.concat([frame, data.extras.reset_index(drop=True)], axis=1)
            frame.insert(
                0, "id" if "person" in frame else "person", data.persons, allow_duplicates=True
            )
            file_names.append(f"{file_name(name)}.csv")
            write_table(frame, staging / file_names[-1])
    return [Path(folder, name) for name in file_names]
