"""`study`: replications over conditions, resumed where they stopped."""

import itertools
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

from cogdiag.data.labels import listing, quoted
from cogdiag.errors import InputError
from cogdiag.fitting.progress import progress_bar
from cogdiag.fitting.request import Request, check_seed, whole_number
from cogdiag.fitting.result import Fit
from cogdiag.models.base import Method, Model
from cogdiag.studies.cluster import run_on_cluster
from cogdiag.studies.competitors import competitors
from cogdiag.studies.local import run_locally
from cogdiag.studies.plan import Kind, Plan, Task
from cogdiag.studies.ranks import RANKED_DRAWS
from cogdiag.studies.result import Study
from cogdiag.studies.sample_size import check_targets, measured
from cogdiag.studies.simulation import Truth
from cogdiag.studies.store import Store

MAX_FITS = 1_000_000
MAX_ESTIMATES = 10_000_000
"""Of one condition, replications × parameters: they are summarised in memory."""


def study(
    source: Model | Fit,
    persons: int | Iterable[int],
    replications: int = 100,
    *,
    kind: Kind = "recovery",
    parameters: Mapping[str, Any] | None = None,
    booklets: Any = None,
    against: Sequence[Model | Fit | str] = (),
    targets: Mapping[str, float] | None = None,
    method: Method | None = None,
    chains: int = 4,
    draws: int | None = None,
    seed: int = 1,
    workers: int = 1,
    scheduler: str | None = None,
    out: str | Path | None = None,
    force: bool = False,
    progress: bool = False,
) -> Study:
    """Simulate and fit many times, and report how well the truth is recovered.

    Args:
        source: A fit, whose estimates are then the truth, or a model.
        persons: The sample sizes to try.
        replications: How many data sets of each size.
        kind: "calibration" draws the truth from the prior, and tests the posterior by its ranks.
        parameters: A model's true values by name. Each replication draws the rest from the prior.
        booklets: Missingness by design, as `simulate` takes it.
        against: Competing models to fit to the same data: models, fits, or presets' names.
        targets: Precisions for which to find the smallest sample. See `Study.smallest_sample`.
        method: "nuts" or "ml". By default the fit's own, and else NUTS.
        chains: How many chains NUTS runs.
        draws: Exactly this many per chain. By default, as many as convergence takes.
        seed: With it, the result is the same on any number of workers.
        workers: How many local processes work.
        scheduler: The address of a Dask scheduler, whose workers then do the work.
        out: A folder that keeps each replication as it arrives, and then the tables. Running
            the study again resumes it, also with more sizes or replications.
        force: Discard what another run left in `out`.
        progress: Show progress on standard error.

    Returns:
        The tables of recovery, convergence and calibration, by condition.
    """
    if kind == "calibration" and isinstance(source, Fit):
        source = source.model
    truth = Truth.of(source, parameters, booklets)
    models = competitors(truth.model, against)
    plan = Plan(kind, truth, models, method or truth.method, chains, draws, check_seed(seed))
    given = persons if isinstance(persons, Iterable) and not isinstance(persons, str) else [persons]
    sizes = sorted({truth.check_persons(size, least=2) for size in given})
    count = whole_number("replications", replications, 1, MAX_FITS)
    whole_number("workers", workers, 1, 1024)
    if scheduler and workers > 1:
        raise InputError("a scheduler brings its own workers. Give one or the other.")
    _check(plan, sizes, count)
    plan = _rehearsed(plan, sizes[-1], targets or {})

    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()) if out is None else out)
        store = Store.open(folder, plan, force)
        # By replication, so that a study stopped early has covered every condition alike.
        order = itertools.product(range(1, count + 1), sizes, range(len(plan.models)))
        _run(plan, store, [Task(n, m, r) for r, n, m in order], scheduler or workers, progress)
        result = Study.collect(plan, store, sizes, count, targets or {})
    if out is not None:
        result.write(out, force=True)
    return result


def _check(plan: Plan, sizes: list[int], count: int) -> None:
    """Refuse now whatever would make every replication fail."""
    if plan.kind not in get_args(Kind):
        raise InputError(f'kind is {quoted(plan.kind)}. Give "recovery" or "calibration".')
    if not sizes:
        raise InputError("persons is empty. Give at least one sample size.")
    if plan.kind == "calibration":
        _check_calibration(plan)
    rows = len(plan.truth.model.reported("nuts"))
    most = min(MAX_FITS // (len(sizes) * len(plan.models)), MAX_ESTIMATES // rows)
    if count > most:
        raise InputError(f"these conditions allow at most {most:,} replications. Ask for fewer.")


def _rehearsed(plan: Plan, persons: int, targets: Mapping[str, float]) -> Plan:
    """Draw one data set and offer it to each model, so that any refusal comes before the work.

    A model that takes its items or traits from the data has them from here on.
    """
    from cogdiag.studies.replication import prepare

    models = {}
    for m, (label, model) in enumerate(plan.models.items()):
        simulation, request = prepare(plan, Task(persons, m, 1))
        fitted = request.model
        same = (model.items, model.traits) == (fitted.items, fitted.traits)
        models[label] = model if same else fitted
        if plan.kind == "calibration":
            _check_rankable(model, request)
    check_targets(targets, measured(plan, simulation))
    return replace(plan, models=models, chains=request.chains, draws=request.draws)


def _check_calibration(plan: Plan) -> None:
    if plan.truth.values or len(plan.models) > 1 or plan.method != "nuts":
        raise InputError(
            "calibration draws every parameter from the model's prior and fits that same model "
            "by NUTS. Leave out true parameters, competing models and the method."
        )


def _check_rankable(model: Model, request: Request) -> None:
    if request.draws and request.chains * request.draws < RANKED_DRAWS:
        raise InputError(f"calibration ranks {RANKED_DRAWS} draws. Ask for more chains or draws.")
    if moved := [name for name, own in model.priors.items() if own != request.model.priors[name]]:
        raise InputError(
            f"calibration needs priors that are fixed before the data, and those of "
            f"{listing(moved)} follow the data. Give each a prior of its own (--prior)."
        )


def _run(plan: Plan, store: Store, tasks: list[Task], where: str | int, progress: bool) -> None:
    # A failure may have been the machine's fault, so a rerun tries it again.
    waiting = [task for task in tasks if store.get(task).error]
    if not waiting:
        return
    before = len(tasks) - len(waiting)
    done = itertools.count(before + 1)
    with progress_bar(progress) as report:

        def show(count: int) -> None:
            # In a log each change of words is a line, so they change ten times.
            share = f"{10 * count // len(tasks) * 10}% of {len(tasks):,} done"
            report(
                f"Replicating: {share}{f', {before:,} resumed' * bool(before)}", count, len(tasks)
            )

        def keep(task: Task, outcome: str) -> None:
            store.put(task, outcome)
            show(next(done))

        show(before)
        if isinstance(where, str):
            run_on_cluster(plan.text, waiting, keep, where)
        else:
            run_locally(plan.text, waiting, keep, where)
