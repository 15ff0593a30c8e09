"""`cogdiag diagnose`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from cogdiag.cli.reading import Flag, ReadOptions, collect_input_paths

if TYPE_CHECKING:
    import pandas as pd

    from cogdiag.data.folders import OutputDirectory
    from cogdiag.fitting.result import Fit


def diagnose(
    fit: Path,
    responses: Path | None = None,
    /,
    *,
    out: Path | None = None,
    tables: Path | None = None,
    force: Flag = False,
    level: float | None = None,
    undecided: Annotated[tuple[float, float], Parameter(negative=())] = (0.2, 0.8),
    reading: ReadOptions = ReadOptions(),
) -> int:
    """Judge who has mastered each component and rule, or each attribute.

    Exits with status 3 if the fit can't be trusted.

    Args:
        fit: A fit's folder, or its fit.nc.
        responses: Other persons' responses. By default, the fit's own persons are diagnosed.
        out: A CSV file to write, with a row per person and skill.
        tables: A folder for the tables about the whole group: the skills and, for the fit's own
            persons, how well each attribute's masters and each strategy's users do.
        force: Replace the tables of an earlier run, and this command's --out file even if edited.
        level: The chance of success that counts as mastery of a component or rule. By default
            the fit's own.
        undecided: The two probabilities of mastery between which no verdict is given.
    """
    import cogdiag
    from cogdiag.cli.results import check_table_output, exit_status, read_if_given, write_result
    from cogdiag.data.folders import OutputDirectory
    from cogdiag.data.provenance import DIAGNOSIS_TABLES_COMMAND
    from cogdiag.fitting.storage import load
    from cogdiag.reporting.terminal_decisions import print_diagnosis

    inputs = collect_input_paths(fit, responses, reading)
    output = check_table_output(out, "diagnose", force, inputs) if out else None
    tables_output = tables and OutputDirectory(tables, DIAGNOSIS_TABLES_COMMAND, force, inputs)
    if tables_output:
        tables_output.check(["skills.csv"])
    fitted, new = load(fit), read_if_given(responses, reading)
    found = cogdiag.diagnose(fitted, new, level=level, undecided=undecided)
    print_diagnosis(found)
    if tables_output:
        groups = {} if responses else _of_groups(fitted, found.mastery)
        _write_tables({"skills": found.skills} | groups, tables_output)
    write_result(found.mastery, output)
    return exit_status(found.converged)


def _of_groups(fit: Fit, mastery: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """By file name, the comparisons of the types that the `mastery` table sorts persons into."""
    import pandas as pd

    from cogdiag.analysis.strategies import performance_by_attribute, strategies

    if "strategy" not in mastery:
        return {"attributes": performance_by_attribute(fit)} if "profile" in mastery else {}
    found = {k: v for k, v in vars(strategies(fit)).items() if isinstance(v, pd.DataFrame)}
    return {"attributes": found.pop("attributes")} | {f"strategy_{k}": v for k, v in found.items()}


def _write_tables(tables: dict[str, pd.DataFrame], output: OutputDirectory) -> None:
    from cogdiag.data.writing import write_table
    from cogdiag.reporting.terminal import print_notes

    with output.stage() as staging:
        for name, table in tables.items():
            write_table(table, staging / f"{name}.csv")
    print_notes([f"Written to {output.path}: {', '.join(f'{name}.csv' for name in tables)}."])
