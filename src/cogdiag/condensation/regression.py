"""(Quasi-)likelihood estimation of one rule, with standard errors clustered by person."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, stdtrit

from cogdiag.condensation.data import Rows, SufficientStatistics
from cogdiag.condensation.rules import Design, FunctionalForm, Likelihood
from cogdiag.condensation.terms import select_independent, split_into_blocks
from cogdiag.inference.optimise import Optimum, newton
from cogdiag.numerics.intervals import TAILS

# The Newton step is zero at a finite maximum. Under separation it stays near one logit.
_STEP_TOLERANCE = 0.02
_PILOT_ROW_COUNT = 16_000

type Evaluation = tuple[float, np.ndarray, np.ndarray]  # value, gradient, observed information


@dataclass(frozen=True, eq=False)
class PointEstimate:
    """A design's parameters: Firth's estimate if `penalised`, else maximum likelihood."""

    design: Design
    parameters: np.ndarray
    information: np.ndarray
    penalised: bool
    converged: bool
    penalty_bias: np.ndarray

    @property
    def weights(self) -> np.ndarray:
        return self.design.form.compute_weights(self.parameters)[0]

    def predict_logits(self, basis: np.ndarray) -> np.ndarray:
        return self.design.form.compute_logits(self.parameters, self.design.build_columns(basis))

    def predict_composite(self, rows: Rows) -> np.ndarray:
        return rows.expand_to_rows(rows.likelihood.compute_mean(self.predict_logits(rows.basis)))

    def compute_sandwich_covariance(self, gradient_covariance: np.ndarray) -> np.ndarray:
        """Return the covariance of `weights`, given that of the log-likelihood gradient."""
        derivatives = self.design.form.compute_weights(self.parameters)[1]
        influence = derivatives[:, None] * np.linalg.inv(self.information)
        return influence @ gradient_covariance @ influence.T


@dataclass(frozen=True, eq=False)
class RuleFit:
    """An estimate, its weights' covariance, and the t quantile for 95% intervals.

    `failed_refit_count` counts the bootstrap replicates in which either stage did not converge.
    """

    estimate: PointEstimate
    covariance: np.ndarray
    critical_value: float
    failed_refit_count: int = 0

    def compute_coefficients(self) -> tuple[np.ndarray, ...]:
        """Return the estimates, standard errors, lower limits and upper limits, by term."""
        design = self.estimate.design
        value, sd = self.estimate_contrasts(design.form.build_contrast(len(design.terms)).T)
        return value, sd, value - self.critical_value * sd, value + self.critical_value * sd

    def tabulate_coefficients(self) -> pd.DataFrame:
        design = self.estimate.design
        value, sd, lower, upper = self.compute_coefficients()
        columns = {"estimate": value, "sd": sd, "lower": lower, "upper": upper}
        return pd.DataFrame({"rule": design.rule, "term": design.terms} | columns)

    def tabulate_endpoints(self, binary: bool) -> pd.DataFrame:
        """Return a product rule's two weights, g and a, as probabilities with intervals."""
        design = self.estimate.design
        value, sd = self.estimate_contrasts(np.eye(2))
        margin = self.critical_value * sd
        _, lower, upper = expit(design.form.compute_interval(value, margin, binary))
        columns = {"estimate": value, "sd": sd, "lower": lower, "upper": upper}
        return pd.DataFrame({"rule": design.rule, "parameter": ["g", "a"]} | columns)

    def estimate_contrasts(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return `weights @ columns` and its standard errors."""
        variance = ((self.covariance @ columns) * columns).sum(axis=0)
        return self.estimate.weights @ columns, np.sqrt(variance.clip(min=0))

    def predict_interval(self, basis: np.ndarray, binary: bool) -> np.ndarray:
        """Return the logit of success with its lower and upper limit, of shape (3, row)."""
        design = self.estimate.design
        centre, sd = self.estimate_contrasts(design.build_columns(basis))
        return design.form.compute_interval(centre, self.critical_value * sd, binary)


def compute_critical_value(person_count: int | np.ndarray) -> Any:
    """Return the 97.5% quantile of Student's t on `person_count` − 1 degrees of freedom."""
    return stdtrit(person_count - 1, TAILS[1])


def estimate_parameters(
    design: Design,
    statistics: SufficientStatistics,
    likelihood: Likelihood,
    warm_start: PointEstimate | None = None,
) -> PointEstimate:
    """Return the maximum likelihood estimate, or Firth's where that is infinite.

    `warm_start` is the full-sample estimate. A refit starts there, and is penalised if it was.
    """
    columns = design.build_columns(statistics.basis)
    arguments = (design.form, likelihood, columns, statistics)
    start = np.zeros(len(columns))
    if warm_start is not None and warm_start.design.terms == design.terms:
        start = warm_start.parameters
    elif len(statistics.weight) > 10 * _PILOT_ROW_COUNT:
        start = _estimate_on_subsample(design, statistics, likelihood)
    unpenalised = start
    if warm_start is None or not warm_start.penalised:
        optimum, gradient, information = _maximize(partial(evaluate_likelihood, *arguments), start)
        unpenalised = optimum.position
        if _is_finite_maximum(gradient, information):
            bias = np.zeros_like(start)
            return PointEstimate(design, unpenalised, information, False, True, bias)
    optimum, _, information = _maximize(partial(_evaluate_penalised_likelihood, *arguments), start)
    bias = design.form.compute_penalty_bias(unpenalised, optimum.position)
    return PointEstimate(design, optimum.position, information, True, optimum.converged, bias)


def _estimate_on_subsample(
    design: Design, statistics: SufficientStatistics, likelihood: Likelihood
) -> np.ndarray:
    """Return starting values from `_PILOT_ROW_COUNT` rows, to save passes over all the rows."""
    indices = np.linspace(0, len(statistics.weight) - 1, _PILOT_ROW_COUNT).astype(int)
    sample = statistics.select_patterns(indices)
    columns = design.build_columns(sample.basis)
    objective = partial(evaluate_likelihood, design.form, likelihood, columns, sample)
    optimum, gradient, information = _maximize(objective, np.zeros(len(columns)))
    return optimum.position if _is_finite_maximum(gradient, information) else np.zeros(len(columns))


def _maximize(
    objective: Callable[[np.ndarray], Evaluation], start: np.ndarray
) -> tuple[Optimum, np.ndarray, np.ndarray]:
    """Run Newton's method; return the optimum, and the gradient and information there."""
    cached_objective = lru_cache(maxsize=1)(lambda position: objective(np.array(position)))
    # Under separation the penalised likelihood is nearly flat, and the steps converge slowly.
    optimum = newton(lambda position: cached_objective(tuple(position)), start, max_iterations=2000)
    return optimum, *cached_objective(tuple(optimum.position))[1:]


def _is_finite_maximum(gradient: np.ndarray, information: np.ndarray) -> bool:
    """Return whether `information` has full rank and the next Newton step is negligible."""
    if len(select_independent(information, range(len(gradient)))) < len(gradient):
        return False
    return bool(np.abs(np.linalg.solve(information, gradient)).max() < _STEP_TOLERANCE)


def evaluate_likelihood(
    form: FunctionalForm,
    likelihood: Likelihood,
    columns: np.ndarray,
    statistics: SufficientStatistics,
    parameters: np.ndarray,
) -> Evaluation:
    """Return the log-likelihood, its gradient and the observed information."""
    value, gradient, information = 0.0, np.zeros(len(columns)), np.zeros((len(columns),) * 2)
    for block in split_into_blocks(len(statistics.weight)):
        weight = statistics.weight[block]
        logits = form.compute_logits(parameters, columns[:, block])
        jacobian = form.compute_jacobian(parameters, columns[:, block])
        rows = likelihood.evaluate(logits, statistics.composite[block])
        value += weight @ rows.value
        gradient += jacobian @ (weight * rows.residual)
        row_information = weight * form.compute_row_information(logits, rows)
        information += (jacobian * row_information) @ jacobian.T
    return value, gradient, information + np.diag(form.compute_diagonal_term(parameters, gradient))


def _evaluate_penalised_likelihood(
    form: FunctionalForm,
    likelihood: Likelihood,
    columns: np.ndarray,
    statistics: SufficientStatistics,
    parameters: np.ndarray,
) -> Evaluation:
    """Return the results of `evaluate_likelihood` with Firth's penalty added."""
    value, gradient, information = evaluate_likelihood(
        form, likelihood, columns, statistics, parameters
    )
    penalty = form.compute_penalty(parameters, columns, statistics.weight)
    _, residual, variance = penalty.evaluate_pseudo_observations(parameters)
    return (
        value + penalty.value,
        gradient + penalty.columns @ (penalty.weight * residual),
        information + (penalty.columns * (penalty.weight * variance)) @ penalty.columns.T,
    )


def fit_design(design: Design, rows: Rows, statistics: SufficientStatistics) -> RuleFit:
    """Estimate `design`, with a small-sample-corrected sandwich covariance clustered by person."""
    estimate = estimate_parameters(design, statistics, rows.likelihood)
    columns = design.build_columns(rows.basis)
    logits = design.form.compute_logits(estimate.parameters, columns)
    residual = rows.composite - rows.expand_to_rows(rows.likelihood.compute_mean(logits))
    jacobian = design.form.compute_jacobian(estimate.parameters, columns)
    gradients = np.array([rows.sum_by_person(rows.expand_to_rows(x) * residual) for x in jacobian])
    person_count = rows.person_count
    factor = person_count / (person_count - 1) * (len(rows) - 1) / (len(rows) - len(jacobian))
    covariance = estimate.compute_sandwich_covariance(factor * gradients @ gradients.T)
    covariance += compute_penalty_covariance(estimate, statistics)
    return RuleFit(estimate, covariance, compute_critical_value(person_count))


def compute_penalty_covariance(
    estimate: PointEstimate, statistics: SufficientStatistics
) -> np.ndarray:
    """Return the covariance that Firth's penalty adds, or zeros for an unpenalised estimate.

    Separated rows have zero residuals, and so zero sandwich variance. Each pseudo-observation
    counts as a cluster. The squared bias is added so that intervals reach the bound of g or a.
    """
    if not estimate.penalised:
        return np.zeros_like(estimate.information)
    design, parameters, bias = estimate.design, estimate.parameters, estimate.penalty_bias
    columns = design.build_columns(statistics.basis)
    penalty = design.form.compute_penalty(parameters, columns, statistics.weight)
    squared_residual = penalty.evaluate_pseudo_observations(parameters).residual ** 2 + 0.25
    covariance = (penalty.columns * (penalty.weight * squared_residual)) @ penalty.columns.T
    return estimate.compute_sandwich_covariance(covariance) + np.outer(bias, bias)
