"""How commands end: the table that they write, and their exit status."""

from pathlib import Path
from typing import Any

import pandas as pd

from cogdiag.cli.reading import ReadOptions, collect_input_paths
from cogdiag.data.assessment import Assessment
from cogdiag.data.folders import OutputFile
from cogdiag.data.labels import printable
from cogdiag.data.writing import write_table
from cogdiag.errors import InputError
from cogdiag.reporting.terminal import print_notes

NOT_CONVERGED = 3
_NOT_CSV = (".xlsx", ".xls", ".sav", ".dta", ".rda", ".rds", ".parquet", ".nc", ".html", ".json")


def check_table_output(out: Path, command: str, force: bool, *inputs: Any) -> OutputFile:
    """Return the CSV output of `command`, or raise InputError before any work is done.

    `inputs` are the arguments that may name input files, as `collect_input_paths` takes them.
    """
    if out.is_dir():
        raise InputError(f"{printable(out)} is a directory. Give --out the name of a CSV file.")
    output = OutputFile(out, command, force, collect_input_paths(*inputs))
    output.check()
    if out.suffix.lower() in _NOT_CSV:
        raise InputError(f"{printable(out)} would hold a CSV table. End its name in .csv.")
    return output


def read_if_given(responses: Path | None, reading: ReadOptions) -> Assessment | None:
    if responses is None and reading != ReadOptions():
        raise InputError("the reading options need a file of responses. Give one, or drop them.")
    return None if responses is None else reading.read(responses)


def write_result(table: pd.DataFrame, output: OutputFile | None) -> None:
    if output:
        write_table(table, output)
        print_notes([f"Written to {output.path}."])


def exit_status(converged: bool) -> int:
    return 0 if converged else NOT_CONVERGED
