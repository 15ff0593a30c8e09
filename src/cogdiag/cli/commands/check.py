"""`cogdiag check`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Any

import cogdiag
from cogdiag.cli.modelling import ModelOptions
from cogdiag.cli.reading import Flag, ReadOptions, collect_input_paths
from cogdiag.errors import InputError


def check(
    fit: str,
    responses: Path | None = None,
    /,
    *,
    out: Path | None = None,
    force: Flag = False,
    before_fitting: Flag = False,
    replicates: int = 200,
    persons: int | None = None,
    seed: int = 1,
    specification: ModelOptions = ModelOptions(),
    reading: ReadOptions = ReadOptions(),
) -> int:
    """Check a fit against its data and give its reliability, or check a model's priors.

    Misfit is a finding, not an error. The status is 3 only if the fit did not converge.

    Args:
        fit: A fit's folder, or its fit.nc. With --before-fitting, a model's name instead.
        responses: With --before-fitting, data to set beside what the priors expect.
        out: A folder to write every table to.
        force: Replace the output of another run in that folder.
        before_fitting: Show what data the priors expect, of a model given as for `cogdiag fit`.
        replicates: How many data sets to simulate.
        persons: Check at most this many, chosen at random. By default 500 to 5,000.
        seed: The same seed gives the same result.
    """
    from cogdiag.cli.results import exit_status, read_if_given
    from cogdiag.data.folders import OutputDirectory
    from cogdiag.fitting.storage import load
    from cogdiag.reporting import terminal_check
    from cogdiag.reporting.terminal import print_notes

    if not before_fitting and (
        responses or (specification, reading) != (ModelOptions(), ReadOptions())
    ):
        raise InputError(
            "a fit is checked with its own model and data. To check a model's priors, add "
            "--before-fitting."
        )
    if out and (out / "fit.nc").exists():
        raise InputError(f"{out} holds a fit. Choose another --out, such as {out / 'check'}.")
    inputs = collect_input_paths(fit, responses, specification, reading)
    with OutputDirectory(out, "check", force, inputs).stage() if out else nullcontext() as folder:
        if before_fitting:
            model, data = specification.build(fit), read_if_given(responses, reading)
            expected = cogdiag.check_priors(model, data, replicates=replicates, seed=seed)
            _write(folder, {"prior": expected})
            terminal_check.print_prior_check(expected)
        else:
            fitted = load(fit)
            found = cogdiag.check(fitted, replicates=replicates, persons=persons, seed=seed)
            precision = cogdiag.reliability(fitted, persons=persons, seed=seed)
            _write(folder, {"check": found, "reliability": precision})
            terminal_check.print_check(found)
            terminal_check.print_reliability(precision)
    print_notes([f"Written to {out}."] if out else [])
    return exit_status(before_fitting or found.converged)


def _write(folder: Path | None, records: dict[str, Any]) -> None:
    """Each table as PREFIX_TABLE.csv, and the findings and notes as findings.txt."""
    import pandas as pd

    from cogdiag.core.convergence import marked
    from cogdiag.data.writing import write_table

    if folder is None:
        return
    for prefix, record in records.items():
        converged = getattr(record, "converged", True)
        for name, table in vars(record).items():
            if isinstance(table, pd.DataFrame) and len(table):
                write_table(marked(table, converged), folder / f"{prefix}_{name}.csv")
    lines = [line for record in records.values() for line in (*record.findings, *record.notes)]
    (folder / "findings.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")
