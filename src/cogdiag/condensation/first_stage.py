"""The optional Rasch stage between the input tables and the rules, and its bootstrap errors."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, get_args

import numpy as np
from threadpoolctl import threadpool_limits

from cogdiag.condensation.data import (
    COMPOSITE_LABEL,
    Rows,
    extract_rows,
    format_subtask_label,
    read_tables,
    validate_table,
)
from cogdiag.condensation.regression import RuleFit, compute_penalty_covariance, estimate_parameters
from cogdiag.condensation.residuals import Grouping
from cogdiag.condensation.rules import BernoulliLikelihood, GaussianLikelihood, Likelihood
from cogdiag.data.labels import counted, find, quoted
from cogdiag.data.reading import Scores
from cogdiag.errors import InputError

if TYPE_CHECKING:
    from cogdiag.condensation.rasch import Calibration

SubtaskScale = Literal["score", "rasch"]
CompositeScale = Literal["score", "rasch", "logit"]


@dataclass(frozen=True, eq=False)
class FirstStage:
    """The composite's likelihood, and the Rasch models, if any, that transform the tables."""

    likelihood: Likelihood
    subtasks: Mapping[str, Calibration] = field(default_factory=dict)
    composite: Calibration | None = None

    @property
    def calibrations(self) -> list[Calibration]:
        return [*self.subtasks.values(), *([self.composite] if self.composite else [])]

    @property
    def converged(self) -> bool:
        return all(calibration.converged for calibration in self.calibrations)

    def describe_models(self, scores: Scores) -> Iterator[str]:
        """Yield a note for each table of `scores` that a Rasch model transforms."""
        for name, model in self.subtasks.items():
            missing_count = int(np.isnan(scores.subtasks[name]).sum())
            yield (
                f"{model.label} enters as Rasch probabilities, each from the person's other items "
                f"(trait SD {model.trait_sd:.2f}, {counted(missing_count, 'response')} missing)."
            )
        if self.composite:
            yield "The composite enters as its Rasch logit, θ − β, and is fitted by least squares."

    def transform_scores(self, scores: Scores) -> Scores:
        """Replace each table that has a Rasch model by its probabilities or logits."""
        probabilities = {
            name: model.predict_probabilities(scores.subtasks[name], scores.items)
            for name, model in self.subtasks.items()
        }
        if self.composite:
            scores = replace(scores, composite=self.composite.estimate_logits(scores.composite))
        return replace(scores, subtasks=scores.subtasks | probabilities)

    def refit(self, person_weight: np.ndarray) -> FirstStage:
        subtasks = {name: model.refit(person_weight) for name, model in self.subtasks.items()}
        composite = self.composite.refit(person_weight) if self.composite else None
        return FirstStage(self.likelihood, subtasks, composite)

    def read_new_scores(self, tables: Any, subtasks: Sequence[str]) -> Scores:
        """Read, validate and transform new persons' subtask tables, in the order of `subtasks`."""
        if isinstance(tables, Mapping):  # the first table defines the persons and items
            scores = read_tables(next(iter(tables.values()), None), tables)
        else:
            scores = read_tables(tables, None)
        labels, arrays = list(scores.subtasks), list(scores.subtasks.values())
        source = "The tables to predict from"
        selected = {name: arrays[find(name, labels, "subtask", source)] for name in subtasks}
        scores = replace(scores, subtasks=selected)
        _validate_subtask_tables(scores, "rasch" if self.subtasks else "score")
        return replace(self, composite=None).transform_scores(scores)


def validate_scale_names(subtask_scale: str, composite_scale: str) -> None:
    for kind, scale, choices in (
        ("subtask", subtask_scale, get_args(SubtaskScale)),
        ("composite", composite_scale, get_args(CompositeScale)),
    ):
        if scale not in choices:
            raise InputError(
                f"There is no {kind} scale {quoted(scale)}. Choose from {', '.join(choices)}."
            )


def fit_first_stage(
    scores: Scores, subtask_scale: SubtaskScale, composite_scale: CompositeScale
) -> FirstStage:
    """Validate `scores`, and fit a Rasch model to each table whose scale is "rasch"."""
    validate_table(scores.composite, composite_scale, COMPOSITE_LABEL, scores)
    _validate_subtask_tables(scores, subtask_scale)
    likelihood = BernoulliLikelihood() if composite_scale == "score" else GaussianLikelihood()
    if "rasch" not in (subtask_scale, composite_scale):
        return FirstStage(likelihood)
    from cogdiag.condensation.rasch import fit_rasch  # deferred, because it imports JAX

    subtasks, composite = {}, None
    if subtask_scale == "rasch":
        for name, table in scores.subtasks.items():
            subtasks[name] = fit_rasch(table, scores.items, format_subtask_label(name))
    if composite_scale == "rasch":
        composite = fit_rasch(scores.composite, scores.items, COMPOSITE_LABEL)
    return FirstStage(likelihood, subtasks, composite)


def _validate_subtask_tables(scores: Scores, scale: SubtaskScale) -> None:
    for name, table in scores.subtasks.items():
        validate_table(table, scale, format_subtask_label(name), scores)


class Replicate(NamedTuple):
    """One bootstrap replicate's rows, person weights, and whether its Rasch refits converged."""

    rows: Rows
    person_weight: np.ndarray
    converged: bool


def generate_replicates(
    scores: Scores, stage: FirstStage, complete: np.ndarray, count: int, rng: np.random.Generator
) -> Iterator[Replicate]:
    """Yield `count` replicates, each from Rasch models refitted with random person weights.

    The weights are exponential. Unlike resampling counts they are never zero, so no replicate
    loses an item's only success or a rare pattern.
    """
    for _ in range(count):
        weight = rng.exponential(size=len(scores.persons))
        refitted = stage.refit(weight)
        rows = extract_rows(refitted.transform_scores(scores), complete, stage.likelihood)
        yield Replicate(rows, weight[complete.any(axis=1)], refitted.converged)


def bootstrap_errors(
    fits: Mapping[str, RuleFit],
    groupings: Sequence[Grouping],
    full_sample: Rows,
    replicates: Iterable[Replicate],
) -> tuple[dict[str, RuleFit], list[Grouping]]:
    """Return `fits` and `groupings` with their errors estimated from `replicates`."""
    weights, residuals = defaultdict(list), defaultdict(list)
    failure_counts: Counter[str] = Counter()
    # The matrices are small, and idle BLAS threads would busy-wait on the cores that JAX needs.
    with threadpool_limits(1, user_api="blas"):
        for rows, person_weight, converged in replicates:
            statistics, row_weight = rows.aggregate(person_weight), person_weight[rows.person_index]
            for rule, fit in fits.items():
                design = fit.estimate.design
                refit = estimate_parameters(design, statistics, rows.likelihood, fit.estimate)
                weights[rule].append(refit.weights)
                failure_counts[rule] += not (converged and refit.converged)
                residual = rows.composite - refit.predict_composite(rows)
                for grouping in groupings:
                    residuals[grouping, rule].append(grouping.compute_means(residual, row_weight))
    statistics = full_sample.aggregate()
    new_fits, new_groupings = {}, []
    for rule, fit in fits.items():
        covariance = np.cov(weights[rule], rowvar=False)
        covariance += compute_penalty_covariance(fit.estimate, statistics)
        new_fits[rule] = RuleFit(fit.estimate, covariance, fit.critical_value, failure_counts[rule])
    for grouping in groupings:
        sd = {rule: np.std(residuals[grouping, rule], 0, ddof=1) for rule in fits}
        new_groupings.append(replace(grouping, bootstrap_sd=sd))
    return new_fits, new_groupings
