"""Runs either engine, and gives its outcome one form."""

import time
from dataclasses import dataclass, field

import numpy as np

from cogdiag.data.labels import listing
from cogdiag.fitting.prior_sensitivity import describe_prior_sensitivity
from cogdiag.fitting.target import ModelTarget
from cogdiag.inference import maximum_likelihood
from cogdiag.inference.laplace import LaplaceMaximum, maximize_laplace
from cogdiag.inference.normal_approximation import NormalApproximation, wald_limits
from cogdiag.inference.power_scaling import compute_prior_sensitivity
from cogdiag.inference.target import Progress
from cogdiag.models.calls import evaluate_positions, parameters_at
from cogdiag.numerics.compiling import compile_seconds
from cogdiag.numerics.intervals import interval
from cogdiag.numerics.space import Values

_FIRST_DRAWS = 2000


@dataclass(frozen=True)
class Estimation:
    """`columns` are the numeric columns of the parameter table.

    `log_likelihood_offset` integrates any item residuals out of the log-likelihood at `estimate`.
    """

    target: ModelTarget
    estimate: Values
    draws: Values
    columns: dict[str, np.ndarray]
    free_parameters: int
    quadrature_error: float
    seconds: float
    problems: list[str]
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    statistics: dict[str, np.ndarray] = field(default_factory=dict)
    log_likelihood_offset: float = 0.0


def by_nuts(
    target: ModelTarget,
    starts: list[np.ndarray],
    chains: int,
    draws: int | None,
    rng: np.random.Generator,
    progress: Progress,
) -> Estimation:
    from cogdiag.inference import nuts

    progress("Finding the mode", 0, 0)
    began = time.perf_counter() - compile_seconds()
    target, starts = target.adapt_coordinates(starts)
    adaptation_seconds = time.perf_counter() - compile_seconds() - began
    persons = 0.5 * rng.standard_normal(target.person_coordinates)
    found = nuts.sample(
        target,
        [np.concatenate([start, persons]) for start in starts],
        chains=chains,
        draws=draws or max(nuts.FEWEST_DRAWS, _FIRST_DRAWS // chains),
        extend=draws is None,
        rng=rng,
        progress=progress,
    )
    assert isinstance(found.target, ModelTarget)
    parameters, log_prior = evaluate_positions(target.equations, found.draws.positions)
    values = np.concatenate(target.model.select(parameters, "nuts"))
    lower, upper = (
        interval(np.concatenate(target.model.select_bounds(parameters, "nuts", side)))[side]
        for side in (0, 1)
    )
    sensitivity = compute_prior_sensitivity(values, log_prior.ravel(), found.mixing.bulk_ess)
    warnings, notes = describe_prior_sensitivity(target.model.reported("nuts"), sensitivity)
    return Estimation(
        target=found.target,
        estimate={name: each.mean((0, 1)) for name, each in parameters.items()},
        draws=parameters,
        columns={
            "estimate": values.mean(0),
            "sd": values.std(0, ddof=1),
            "lower": lower,
            "upper": upper,
            "ess": found.mixing.bulk_ess,
            "rhat": found.mixing.rhat,
            "prior_sensitivity": sensitivity.value,
        },
        free_parameters=len(target.bounded) - target.random_effect_count,
        quadrature_error=found.quadrature_error,
        seconds=adaptation_seconds + found.seconds,
        problems=found.problems,
        warnings=warnings,
        notes=notes,
        statistics=found.draws.statistics,
    )


def _compute_wald_columns(
    target: ModelTarget, normal: NormalApproximation, degrees_of_freedom: np.ndarray
) -> dict[str, np.ndarray]:
    """Return each reported row's estimate, standard error and 95% interval."""
    model, rows = target.model, target.model.reported("ml")
    columns = {"estimate": target.reported(normal.centre), "sd": normal.errors(target.reported)}
    for side, name in enumerate(("lower", "upper")):

        def select_bound(positions: np.ndarray, side: int = side) -> np.ndarray:
            return model.select_bounds(parameters_at(target.equations, positions), "ml", side)

        values, errors = columns["estimate"], columns["sd"]
        if any(row.bounds for row in rows):
            values, errors = select_bound(normal.centre), normal.errors(select_bound)
        cells = zip(rows, values, errors, degrees_of_freedom, strict=True)
        columns[name] = np.array(
            [wald_limits(x, e, *row.range, df)[side] for row, x, e, df in cells]
        )
    return columns


def _compute_laplace_columns(target: ModelTarget, laplace: LaplaceMaximum) -> dict[str, np.ndarray]:
    """As `_compute_wald_columns`, with t intervals for coefficients and profiled SDs."""
    rows = target.model.reported("ml")
    sd_rows = [
        index for index, row in enumerate(rows) if row.parameter == laplace.effects.sd_parameter
    ]
    components = (rows[index].component for index in sd_rows)
    by_component = dict(zip(components, laplace.effects.degrees_of_freedom, strict=True))
    degrees_of_freedom = [
        by_component.get(row.component, np.inf)
        if row.parameter in laplace.effects.coefficient_parameters
        else np.inf
        for row in rows
    ]
    columns = _compute_wald_columns(
        target, laplace.maximum.approximation, np.array(degrees_of_freedom)
    )
    for name, values in laplace.summarize_sds().items():
        columns[name][sd_rows] = values
    return columns


def by_maximum_likelihood(
    target: ModelTarget, starts: list[np.ndarray], rng: np.random.Generator, progress: Progress
) -> Estimation:
    began, rows = time.perf_counter() - compile_seconds(), target.model.reported("ml")
    if effects := target.random_effects:
        laplace = maximize_laplace(target, effects, starts, rng, progress)
        found, offset = laplace.maximum, laplace.log_likelihood_offset
        columns, draw = _compute_laplace_columns(target, laplace), laplace.draw
    else:
        found, offset = maximum_likelihood.maximise(target, starts, rng, progress), 0.0
        columns = _compute_wald_columns(target, found.approximation, np.full(len(rows), np.inf))
        draw = found.approximation.draw
    assert isinstance(found.target, ModelTarget)
    normal, warnings = found.approximation, list(found.warnings)
    unknown = [
        f"{rows[i].parameter} {rows[i].name}" for i in np.flatnonzero(np.isnan(columns["sd"]))
    ]
    if unknown:
        warnings.append(
            "These estimates lie on a boundary (for slopes and trait SDs, 0 or the limit of 10), "
            "or the data don't determine them, so they have "
            f"no standard error: {listing(dict.fromkeys(unknown))}. NUTS gives each an interval."
        )
    return Estimation(
        target=found.target,
        estimate=parameters_at(target.equations, normal.centre),
        draws=parameters_at(target.equations, draw(maximum_likelihood.DRAWS, rng)[None]),
        columns=columns | dict.fromkeys(("ess", "rhat"), np.full(len(rows), np.nan)),
        free_parameters=len(normal.centre) - normal.flat.shape[1] - target.random_effect_count,
        quadrature_error=found.quadrature_error,
        seconds=time.perf_counter() - compile_seconds() - began,
        problems=found.problems,
        warnings=warnings,
        log_likelihood_offset=offset,
    )
