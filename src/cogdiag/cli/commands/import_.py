"""`cogdiag import`: long tables and eye-tracker exports to the wide tables."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from cogdiag.cli.reading import Flag, Repeated, collect_input_paths, parse_pairs
from cogdiag.data.labels import counted, printable

if TYPE_CHECKING:
    from cogdiag.data.importing import Imported


def import_(
    files: Annotated[list[Path], Parameter(negative=())],
    /,
    *,
    out: Path,
    person_column: str | None = None,
    item_column: Repeated = (),
    response_column: str | None = None,
    key_column: str | None = None,
    time_column: str | None = None,
    fixations_column: str | None = None,
    key: Path | None = None,
    time_unit: Literal["ms", "s"] | None = None,
    keep: Repeated = (),
    drop: Repeated = (),
    missing: Repeated = (),
    sheet: str | None = None,
    literal: Flag = False,
    force: Flag = False,
) -> None:
    """Turn long tables and EyeLink or Tobii exports into wide tables.

    Writes responses.csv, times.csv and fixations.csv, and ledger.csv with every row left out.

    Parameters
    ----------
    files
        One export, or one for each person.
    out
        The folder to write to.
    person_column
        The persons' ids. By default the tracker's own column, or else each file's name.
    item_column
        The items' labels. Repeat it to join several columns with "_".
    response_column
        The accuracy (0 or 1), or the answer if there is a key.
    key_column
        The right answer on each row.
    time_column
        The response time.
    fixations_column
        The number of fixations. By default they are counted as the kind of export requires.
    key
        A file with the right answer to each item.
    time_unit
        The unit of the time column. By default the one in its label (rt_ms), or else ms for an eye
        tracker and s for other tables.
    keep
        COLUMN=VALUE: keep only such rows. Repeat for more values; * stands for any text.
    drop
        COLUMN=VALUE: leave out such rows, as in Condition=practice. Repeat for more.
    missing
        A code that means no answer, such as -99. Repeat for each code.
    sheet
        The sheet of a workbook that holds the export.
    literal
        Accept EyeLink's DURATION as the time, or its trial index as the item.
    force
        Replace the tables that an earlier run wrote to the folder.
    """
    from cogdiag.data.folders import OutputDirectory
    from cogdiag.data.importing import ImportPlan, import_trials

    output = OutputDirectory(out, "import", force, collect_input_paths(files, key))
    output.check(["ledger.csv"])
    roles = {
        "person": person_column,
        "response": response_column,
        "key": key_column,
        "time": time_column,
        "fixations": fixations_column,
    }
    plan = ImportPlan(
        item=item_column,
        columns={role: label for role, label in roles.items() if label is not None},
        keep=_filters(keep, "--keep"),
        drop=_filters(drop, "--drop"),
        missing=missing,
        key=key,
        time_unit=time_unit,
        sheet=sheet,
        literal=literal,
    )
    imported = import_trials(files, plan)
    with output.stage() as folder:
        written = [path.name for path in imported.write(folder)]
    for line in (*_summary(imported), f"Wrote {', '.join(written)} to {out}."):
        print(printable(line))
    for warning in imported.data.warnings:
        print(f"Warning: {warning}", file=sys.stderr)


def _filters(pairs: Sequence[str], option: str) -> dict[str, list[str]]:
    filters: dict[str, list[str]] = {}
    for pair in pairs:
        [(column, value)] = parse_pairs([pair], option).items()
        filters.setdefault(column, []).append(value)
    return filters


def _summary(imported: Imported) -> list[str]:
    data, left_out = imported.data, imported.ledger.groupby("reason", sort=False)["rows"].sum()
    return [
        f"{counted(len(data.persons), 'person')} × {counted(len(data.items), 'item')}, from "
        f"{imported.rows - left_out.sum():,} of {counted(imported.rows, 'row')}.",
        *(f"Left out {counted(rows, 'row')}: {reason}." for reason, rows in left_out.items()),
        *data.notes,
    ]
