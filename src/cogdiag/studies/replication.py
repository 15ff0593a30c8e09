"""One replication: draw data, fit them, and set the fit beside the truth."""

import time
from functools import lru_cache
from typing import Any

import numpy as np

from cogdiag.analysis.sample import spaced_draws
from cogdiag.fitting.assembly import estimate
from cogdiag.fitting.estimation import Estimation
from cogdiag.fitting.request import Request, make_request
from cogdiag.numerics.compiling import compile_seconds
from cogdiag.persons.calibration import Calibration, scoring_draws
from cogdiag.persons.posterior import Persons
from cogdiag.studies.outcome import Outcome
from cogdiag.studies.plan import Plan, Task
from cogdiag.studies.ranks import RANKED_DRAWS
from cogdiag.studies.scores import person_scores
from cogdiag.studies.simulation import Simulation

# Only averages over persons and replications are kept, so scoring can be rougher than a fit's.
_SCORING_DRAWS = 16
_SCORED_PERSONS = 2000
_TOLERANCE = 1e-3

_parsed = lru_cache(maxsize=2)(Plan.parse)


def replicate(plan_text: str, task: Task) -> str:
    """Text in and text out, so that every kind of worker runs exactly this."""
    plan = _parsed(plan_text)
    try:
        return _outcome(plan, Task(*task)).text
    except Exception as error:  # Whatever went wrong, it is this replication's result.
        return Outcome(error=f"{type(error).__name__}: {error}").text


def prepare(plan: Plan, task: Task) -> tuple[Simulation, Request]:
    """The task's data and the checked request to fit them."""
    for_data, for_fit = plan.generators(task)
    simulation = plan.truth.draw(task.persons, for_data, new_items=True)
    model, seed = list(plan.models.values())[task.model], int(for_fit.integers(2**63))
    request = make_request(model, simulation.data, plan.method, seed, plan.chains, plan.draws)
    return simulation, request


def _outcome(plan: Plan, task: Task) -> Outcome:
    began, compiled_before = time.perf_counter(), compile_seconds()
    simulation, request = prepare(plan, task)
    found = estimate(request, lambda stage, done, total: None)
    if not np.isfinite(found.columns["estimate"]).all():
        return Outcome(error="The estimates are not finite.")
    judged: dict[str, Any] = (
        {"ranks": _ranks(simulation, request, found)}
        if plan.kind == "calibration"
        else {"scores": _scores(simulation, request, found)}
    )
    columns = {name: found.columns[name].tolist() for name in ("estimate", "lower", "upper")}
    return Outcome(
        problems=found.problems,
        min_ess=float(np.fmin.reduce(found.columns["ess"])),
        parameters={"truth": _true_values(simulation, request), **columns},
        seconds={
            "compile": compile_seconds() - compiled_before,
            "estimate": found.seconds,
            "total": time.perf_counter() - began,
        },
        **judged,
    )


def _true_values(simulation: Simulation, request: Request) -> list[float]:
    """By label, since a competing model has other rows. NaN where the truth has no such row."""
    model, method = simulation.model, simulation.method
    values = model.select(simulation.parameters, method).tolist()
    known = {row[:3]: value for row, value in zip(model.reported(method), values, strict=True)}
    return [known.get(row[:3], np.nan) for row in request.model.reported(request.method)]


def _scores(
    simulation: Simulation, request: Request, found: Estimation
) -> list[tuple[str, str, float]]:
    model, first = request.model, slice(_SCORED_PERSONS)
    chosen = spaced_draws(found, min(_SCORING_DRAWS, scoring_draws(len(request.data.persons))))
    calibration = Calibration.of(model, found.estimate, found.draws, chosen, _TOLERANCE)
    columns = model.person_columns(Persons(calibration, request.data.take(first)).expectations())
    states = {name: values[first] for name, values in simulation.states.items()}
    true = simulation.model.state_columns(simulation.parameters, states)
    return person_scores(true, columns, simulation.model, model)


def _ranks(simulation: Simulation, request: Request, found: Estimation) -> list[int | None]:
    """How many evenly spaced draws lie below each true value, and last for the log-likelihood.

    A sampler that ignored the data would give every parameter uniform ranks, but not that one.
    """
    model, kept = request.model, spaced_draws(found, RANKED_DRAWS)
    both = {
        name: np.concatenate([[simulation.parameters[name]], np.concatenate(values)[kept]])
        for name, values in found.draws.items()
    }
    persons = Persons(Calibration(model, found.estimate, both, _TOLERANCE), request.data)
    log_likelihood = persons.log_likelihood_under(both).sum(0)
    values = np.column_stack([model.select(both, "nuts"), log_likelihood])
    below, varies = (values[1:] < values[0]).sum(0), np.ptp(values, axis=0) != 0
    return [int(rank) if free else None for rank, free in zip(below, varies, strict=True)]
