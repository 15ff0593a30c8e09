"""Carries out a request: estimate, score the persons, and put the Fit together."""

import time
from dataclasses import replace
from importlib.metadata import version

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import cogdiag
from cogdiag.core.messages import mark_input_messages
from cogdiag.fitting.estimation import Estimation, by_maximum_likelihood, by_nuts
from cogdiag.fitting.progress import progress_bar
from cogdiag.fitting.request import Request
from cogdiag.fitting.result import Fit, Summary
from cogdiag.fitting.sample_size import list_mastery_rate_problems, list_sample_size_problems
from cogdiag.fitting.target import ModelTarget
from cogdiag.inference.target import Progress
from cogdiag.numerics.compiling import compile_seconds
from cogdiag.persons.calibration import Calibration, balanced_subset, scoring_draws
from cogdiag.persons.posterior import Persons
from cogdiag.persons.table import UNTRUSTED, estimate_full_test_length, person_table


def estimate(request: Request, progress: Progress) -> Estimation:
    model, data, method = request.model, request.data, request.method
    rng = np.random.default_rng(request.seed)
    starts = [model.space(method).unconstrain(free) for free in model.starts(data, method, rng)]
    answered = int((data.responses >= 0).sum(1).max())
    target = ModelTarget(model, method, model.observations(data), answered, starts[0])
    # NumPy's matrices are small here, and its idle threads would spin on the chains' cores.
    with threadpool_limits(1, user_api="blas"):
        if method == "ml":
            found = by_maximum_likelihood(target, starts, rng, progress)
            problems = list_sample_size_problems(data, found.free_parameters)
            problems = problems or list_mastery_rate_problems(
                model.reported("ml"), found.columns, len(data.persons)
            )
            return replace(found, problems=[*problems, *found.problems])
        return by_nuts(target, starts, request.chains, request.draws, rng, progress)


def _summary(
    request: Request, found: Estimation, loglik: float, seconds: dict[str, float]
) -> Summary:
    model, data, sampled = request.model, request.data, bool(found.statistics)
    q = model.options().get("q")
    chains, draws = next(iter(found.draws.values())).shape[:2]
    warnings = [*found.problems, *found.warnings, *model.warnings(found.estimate)]
    return Summary(
        model=model.name,
        method=request.method,
        published=model.published,
        persons=len(data.persons),
        items=len(data.items),
        converged=not found.problems,
        min_ess=float(np.fmin.reduce(found.columns["ess"])) if sampled else None,
        max_rhat=float(np.fmax.reduce(found.columns["rhat"])) if sampled else None,
        divergences=int(found.statistics["divergent"].sum()) if sampled else None,
        chains=chains,
        draws=draws,
        loglik=loglik,
        free_parameters=found.free_parameters,
        quadrature_error=found.quadrature_error,
        seed=request.seed,
        problems=found.problems,
        warnings=[*warnings, *request.warnings, *mark_input_messages(data.warnings, "warning")],
        notes=[
            *mark_input_messages([*data.notes, *(q.notes if q else ())], "note"),
            *model.notes,
            *found.notes,
        ],
        seconds=seconds,
        versions={"cogdiag": cogdiag.__version__} | {n: version(n) for n in ("jax", "blackjax")},
    )


def _build_parameter_table(request: Request, found: Estimation) -> pd.DataFrame:
    labels = [row[:3] for row in request.model.reported(request.method)]
    table = pd.DataFrame(labels, columns=["parameter", "name", "component"]).assign(**found.columns)
    return table.assign(flag=UNTRUSTED) if found.problems else table


def carry_out(request: Request, show_progress: bool) -> Fit:
    began, compiled_before = time.perf_counter(), compile_seconds()
    model, data = request.model, request.data
    with progress_bar(show_progress) as progress:
        found = estimate(request, progress)
        table = _build_parameter_table(request, found)
        progress("Scoring the persons", 0, 0)
        flat = {name: np.concatenate(values) for name, values in found.draws.items()}
        answers = np.quantile((data.responses >= 0).sum(0), 0.25)
        size = scoring_draws(answers * model.informative_share)
        scoring = balanced_subset(model.select(flat, request.method), size)
        tolerance, full_test_length = found.target.fine_tolerance, estimate_full_test_length(data)
        calibration = Calibration.of(
            model, found.estimate, found.draws, scoring, tolerance, table, full_test_length
        )
        persons = Persons(calibration, data)
        scores = person_table(persons, data, converged=not found.problems)
        loglik = float(persons.log_likelihood(found.estimate).sum()) + found.log_likelihood_offset

    seconds = {
        "compile": compile_seconds() - compiled_before,
        "estimate": found.seconds,
        "total": time.perf_counter() - began,
    }
    return Fit(
        model=model,
        summary=_summary(request, found, loglik, seconds),
        estimate=found.estimate,
        draws=found.draws,
        sampler_statistics=found.statistics,
        scoring=scoring,
        tolerance=tolerance,
        full_test_length=full_test_length,
        parameter_table=table,
        person_table=scores,
        data=data,
    )
