"""A study as the terminal shows it."""

import pandas as pd

from cogdiag.reporting.terminal import (
    print_notes,
    print_table,
    print_warnings,
)
from cogdiag.studies.result import Study


def _with_errors(table: pd.DataFrame) -> pd.DataFrame:
    """Each figure and its Monte Carlo error in one cell, without columns that say nothing."""
    table = table.copy()
    for name in [column for column in table if f"{column}_se" in table]:
        table[name] = [
            "" if pd.isna(value) else f"{value:.3f}" + ("" if pd.isna(se) else f" ({se:.3f})")
            for value, se in zip(table[name], table.pop(f"{name}_se"), strict=True)
        ]
    return table[[name for name in table if (table[name].astype(object) != "").any()]]


def _sections(study: Study) -> list[tuple[str, pd.DataFrame]]:
    """The tables that sum a study up, by title."""
    persons, tests = study.person_recovery, study.calibration
    if len(persons):
        persons = persons[~persons["measure"].isin(["coverage", "correlation", "skill_accuracy"])]
    found = [
        ("Convergence", study.convergence),
        ("Parameter recovery, pooled over each kind", study.overview),
        ("Person recovery", persons),
        ("Smallest sample that meets each target", study.sample_size),
    ]
    if len(tests):
        worst = tests.sort_values("p_value").drop(columns="ranks").head(8)
        texts = {name: worst[name].map("{:.2g}".format) for name in ("p_value", "p_adjusted")}
        found.append(("The least uniform ranks", worst.assign(**texts)))
    unused = ["model"] if len(study.plan.models) == 1 else []
    return [
        (title, _with_errors(table.drop(columns=unused))) for title, table in found if len(table)
    ]


def print_study(study: Study) -> None:
    print_notes([study.headline()], "bold")
    print_notes([*study.notes, "Monte Carlo standard errors are in brackets."])
    for title, table in _sections(study):
        print_table(table, title, most=len(table))
    if study.calibrated is not None:
        print_notes(["", study.verdict()], "bold green" if study.calibrated else "bold red")
    print_warnings(study.warnings)
