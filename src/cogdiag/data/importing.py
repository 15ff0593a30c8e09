"""Long tables and eye-tracker exports, one file or one per person, to an assessment."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from cogdiag.core.messages import has_code
from cogdiag.data.assessment import Assessment, write_assessment
from cogdiag.data.folders import OutputDirectory
from cogdiag.data.keys import plain_values, stray_codes
from cogdiag.data.labels import fold, listing, printable, quoted
from cogdiag.data.long import LONG_LAYOUT
from cogdiag.data.reading import read_assessment
from cogdiag.data.table import Column, Table
from cogdiag.data.trackers import LONG_TABLE, Export
from cogdiag.data.trials import MEASURES, ImportPlan, Trials, read_trials
from cogdiag.data.values import parse
from cogdiag.data.writing import write_table
from cogdiag.errors import InputError

__all__ = ["ImportPlan", "Imported", "import_trials"]

# A typical item takes between a tenth of a second and five minutes.
_USUAL_MEDIANS = {
    "ms": (100, np.inf, "too short for milliseconds"),
    "s": (0, 300, "too long for seconds"),
}


@dataclass(frozen=True, eq=False)
class Imported:
    """The wide tables, how many rows were read, and the ledger of those left out.

    Without a column of responses `scored` is false, and every response is missing.
    """

    data: Assessment
    scored: bool
    rows: int
    ledger: pd.DataFrame

    def write(self, folder: str | Path, *, force: bool = False) -> list[Path]:
        """Write ledger.csv, and those of responses.csv, times.csv and fixations.csv it has.

        `force` replaces the unedited tables of a previous import.
        """
        output = OutputDirectory(Path(folder), "import", force, [Path(self.data.source)])
        with output.stage() as staging:
            paths = write_assessment(self.data, staging, responses=self.scored)
            write_table(self.ledger, staging / "ledger.csv")
        return [*(Path(folder, path.name) for path in paths), Path(folder, "ledger.csv")]


def import_trials(sources: Any, plan: ImportPlan | None = None) -> Imported:
    """Convert long tables or eye-tracker exports to an Assessment.

    Args:
        sources: A path or a frame, or a list of them with the same columns. A file without a
            person column holds the person of its name.
        plan: Which columns to read and which rows to keep. By default, inferred from the labels.

    Returns:
        The wide `data`, and a `ledger` of every row that was left out.
    """
    plan = plan or ImportPlan()
    sources = list(sources) if isinstance(sources, list | tuple) else [sources]
    if not sources:
        raise InputError("There is no file to import.")
    files = [read_trials(source, plan, _stem(source)) for source in sources]
    for other in files:
        if _layout(other, plan) != _layout(files[0], plan):
            raise InputError(
                f"{other.source} and {files[0].source} have different columns. Export all files "
                "in the same way."
            )
    name = files[0].source + (f" and {len(files) - 1:,} more" if files[1:] else "")
    trials = pd.concat([file.frame for file in files], ignore_index=True)
    ledger = pd.concat([file.ledger for file in files], ignore_index=True)
    _check(trials, ledger, name)
    data = _assessment(trials, plan, name, files[0].separator)
    notes = [note for file in files for note in file.notes]
    notes += [note for note in data.notes if not has_code(note, LONG_LAYOUT)]
    times = data.times
    if times is not None and (plan.time_unit or _unit(times, files[0], name)) == "ms":
        data = replace(data, times=np.maximum(np.round(times), 1) / 1000)
        notes.append("Times were turned from milliseconds into seconds, to the millisecond.")
    warnings = data.warnings + _idle_filters(plan, ledger)
    data = replace(data, notes=tuple(dict.fromkeys(notes)), warnings=warnings)
    return Imported(data, "response" in trials, sum(file.rows for file in files), ledger)


def _layout(file: Trials, plan: ImportPlan) -> tuple[set[str], Export, str | None]:
    return set(file.frame), file.export, plan.time_unit or file.unit


def _stem(source: Any) -> str:
    return printable(Path(source).stem) if isinstance(source, str | os.PathLike) else "1"


def _check(trials: pd.DataFrame, ledger: pd.DataFrame, name: str) -> None:
    if trials.empty:
        raise InputError(
            f"{name}: every row was left out ({listing(ledger['reason'].unique())}). Check the "
            "values given to --keep and --drop, and the item's column."
        )
    if not {"response", "time", "fixations"}.intersection(trials):
        raise InputError(
            f"{name}: nothing to import. Name a column with --response-column, --time-column or "
            "--fixations-column."
        )
    pairs = trials[["person", "item"]].map(fold)
    for place in np.flatnonzero(pairs.duplicated())[:1]:
        first, second = (
            row for _, row in trials[(pairs == pairs.iloc[place]).all(axis=1)][:2].iterrows()
        )
        raise InputError(
            f"{first['file']}, row {first['row']}, and {second['file']}, row {second['row']}: "
            f"person {quoted(first['person'])} has item {quoted(first['item'])} twice. Leave one "
            "out with --drop or --keep, or tell them apart with a second --item-column. If these "
            "are two persons, name the column of their ids with --person-column."
        )


def _assessment(
    trials: pd.DataFrame, plan: ImportPlan, name: str, separator: str | None
) -> Assessment:
    keyed = "key" in trials or plan.key is not None
    if keyed and ("response" not in trials or ("key" in trials and plan.key is not None)):
        raise InputError(
            "To score answers, give --response-column and either --key-column or --key."
        )
    roles = [role for role in ("person", "item", *MEASURES) if role in trials]
    columns = {role: Column.of(trials[role].fillna("").tolist()) for role in roles}
    if "key" in columns:
        columns["response"] = _scored(columns["response"], columns.pop("key"), trials, plan.missing)
    columns.setdefault("response", Column.of([""] * len(trials)))
    rows = trials["row"].to_numpy()
    table = Table(name, tuple(columns), tuple(columns.values()), rows, "text", separator=separator)
    roles_by_name = {role: role for role in columns}
    data = read_assessment(table, key=plan.key, missing=plan.missing, columns=roles_by_name)
    return data.select(None)


def _scored(answers: Column, keys: Column, trials: pd.DataFrame, missing: Sequence[str]) -> Column:
    """Each row by its own key, which may differ by person where the options are shuffled."""
    parsed = parse([answers, keys], missing)
    said, right = plain_values(answers), plain_values(keys)
    answered, has_key = parsed[0].given[answers.codes], parsed[1].given[keys.codes]
    options = [key for key, given in zip(right, parsed[1].given, strict=True) if given]
    problems = {
        "has no key. Leave such rows out with --drop": ~has_key,
        "is unlike the keys. If it means no answer, declare it with --missing": (
            stray_codes(said, options)[answers.codes]
        ),
    }
    for problem, faulty in problems.items():
        for place in np.flatnonzero(answered & faulty)[:1]:
            row = trials.iloc[place]
            raise InputError(
                f"{row['file']}, row {row['row']}: the answer {quoted(row['response'])} of person "
                f"{quoted(row['person'])} to item {quoted(row['item'])} {problem}."
            )
    correct = np.array(said)[answers.codes] == np.array(right)[keys.codes]
    kept = np.where(
        answered, np.where(correct, "correct", "incorrect"), trials["response"].fillna("")
    )
    return Column.of(kept.tolist())


def _unit(times: NDArray[np.float64], file: Trials, name: str) -> str:
    """The label's unit, or else the one usual for the export, if the times bear it out."""
    unit = file.unit or ("s" if file.export is LONG_TABLE else "ms")
    given = times[~np.isnan(times)]
    least, most, problem = _USUAL_MEDIANS[unit]
    if file.unit != "s" and len(given) and not least <= np.median(given) <= most:
        raise InputError(
            f"{name}: the median time is {np.median(given):g}, which seems {problem}. Say which "
            "unit it is with --time-unit s or --time-unit ms."
        )
    return unit


def _idle_filters(plan: ImportPlan, ledger: pd.DataFrame) -> tuple[str, ...]:
    reasons = set(ledger["reason"])
    return tuple(
        printable(f"--drop {label}={value} left out no row. Check its spelling.")
        for label, values in plan.drop.items()
        for value in values
        if f"{label} is {value}" not in reasons
    )
