"""`cogdiag study`."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from cogdiag.cli.modelling import ModelOptions, OutputOptions
from cogdiag.cli.reading import Repeated, parse_pairs
from cogdiag.cli.reporting import add_report
from cogdiag.cli.simulating import TruthOptions, preset_or_fit
from cogdiag.data.labels import quoted
from cogdiag.errors import InputError

_MOST_WORKERS_BY_DEFAULT = 8
_REPORT = "report.html"


@Parameter(name="*", group="Running")
@dataclass(frozen=True, kw_only=True)
class RunOptions:
    method: Literal["nuts", "ml"] | None = None
    "nuts or ml. By default the fit's own, and else nuts."

    seed: int = 1
    "The same seed gives the same result, on any number of workers."

    chains: int = 4
    "How many chains NUTS runs."

    draws: int | None = None
    "Exactly this many draws per chain. By default, as many as convergence takes."

    workers: int | None = None
    "How many local processes work. By default one for every two cores, up to 8."

    scheduler: str | None = None
    "The address of a Dask scheduler, whose workers then do the work."


def _targets(given: tuple[str, ...]) -> dict[str, float]:
    targets = {}
    for name, text in parse_pairs(given, "--target").items():
        try:
            targets[name] = float(text)
        except ValueError:
            raise InputError(f"--target {quoted(name)} is {quoted(text)}. Give a number.") from None
    return targets


def study(
    source: str,
    /,
    *,
    persons: Annotated[tuple[int, ...], Parameter(consume_multiple=True, negative=())],
    replications: int = 100,
    out: Path,
    kind: Literal["recovery", "calibration"] = "recovery",
    against: Repeated = (),
    target: Repeated = (),
    running: RunOptions = RunOptions(),
    truth: TruthOptions = TruthOptions(),
    specification: ModelOptions = ModelOptions(),
    output: OutputOptions = OutputOptions(),
) -> int:
    """Simulate and fit many times, to plan a sample or to test the engine.

    Run it again to resume, or to add sizes or replications. Exits with status 3 if a condition
    gave no result at all, or if a calibration fails.

    Args:
        source: A fit's folder or its fit.nc, or the name of a model.
        persons: The sample sizes to try.
        replications: How many data sets of each size.
        out: The folder to write.
        kind: calibration draws the truth from the prior, and tests the posterior by its ranks.
        against: A competing model to fit to the same data: a preset, such as ho-dina, with any
            channels as in mj-dina:fixations; or a fit, for its model. Repeat for each.
        target: NAME=VALUE: find the smallest sample in which a parameter or a trait has at most
            this RMSE, or mastery, profile or strategy at least this accuracy. Repeat for each.
    """
    from cogdiag.cli.results import exit_status
    from cogdiag.data.folders import OutputDirectory
    from cogdiag.numerics.threads import get_cpu_count
    from cogdiag.reporting.terminal import print_notes
    from cogdiag.reporting.terminal_study import print_study
    from cogdiag.studies.study import study as run

    # `study` itself decides between resuming and refusing another run.
    directory = OutputDirectory(out, "study", force=True)
    directory.check([] if output.no_report else [_REPORT])
    settings = asdict(running)
    if running.workers is None:
        # Each fit already runs its chains side by side.
        spare = min(get_cpu_count() // 2, _MOST_WORKERS_BY_DEFAULT)
        settings["workers"] = 1 if running.scheduler else max(1, spare)
    result = run(
        truth.source(source, specification),
        persons,
        replications,
        kind=kind,
        parameters=truth.values(),
        booklets=truth.design(),
        against=[preset_or_fit(each) if Path(each).exists() else each for each in against],
        targets=_targets(target),
        out=out,
        force=output.force,
        progress=True,
        **settings,
    )
    if not output.no_report:
        # Written as one run, so that a later study leaves no report of this one behind.
        with directory.stage() as staging:
            result.write(staging)
            add_report(result, staging / _REPORT, "study")
    print_study(result)
    print_notes([f"Written to {out}."])
    return exit_status(result.usable)
