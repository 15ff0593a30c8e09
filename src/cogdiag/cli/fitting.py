"""What `fit` and `demo` share: fit, write the folder, print the result."""

import time
from contextlib import nullcontext
from dataclasses import asdict, replace
from pathlib import Path

from cogdiag.cli.modelling import EstimationOptions, OutputOptions
from cogdiag.cli.reporting import add_report, preparing_report
from cogdiag.cli.results import exit_status
from cogdiag.data.assessment import Assessment
from cogdiag.fitting.fit import fit
from cogdiag.fitting.folder import write_fit
from cogdiag.fitting.result import Fit
from cogdiag.models.base import Model
from cogdiag.reporting.terminal import print_notes
from cogdiag.reporting.terminal_fit import print_fit


def fit_into(
    folder: Path,
    model: Model,
    data: Assessment,
    estimation: EstimationOptions,
    output: OutputOptions,
    began: float,
) -> Fit:
    """`began` is when the command started, by `time.perf_counter`."""
    with nullcontext() if output.no_report else preparing_report():
        result = fit(model, data, **asdict(estimation), progress=True)
    seconds = result.summary.seconds | {"total": time.perf_counter() - began}
    result = replace(result, summary=replace(result.summary, seconds=seconds))
    write_fit(result, folder)
    return result


def conclude(result: Fit, out: Path, output: OutputOptions, command: str) -> int:
    """Now that the fit is safe in its folder, add the report, print, and give the exit status."""
    began = time.perf_counter() - result.summary.seconds["total"]
    reported = not output.no_report and add_report(result, out / "report.html", command)
    print_fit(result)
    start = " Start with report.html." * reported
    print_notes([f"Written to {out} in {time.perf_counter() - began:.1f} s.{start}"])
    return exit_status(result.converged)
