"""The public functions: fitting the condensation rules, and Melià's corrected terms."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from cogdiag.condensation import data, first_stage, terms
from cogdiag.condensation.first_stage import CompositeScale, SubtaskScale
from cogdiag.condensation.ranking import determine_lean, run_cross_validation
from cogdiag.condensation.regression import RuleFit, fit_design
from cogdiag.condensation.residuals import group_by_item, group_by_pattern
from cogdiag.condensation.result import (
    Linking,
    describe_convergence_failures,
    describe_fit_problems,
)
from cogdiag.condensation.rules import RULES, BernoulliLikelihood, CondensationRule, get_rule
from cogdiag.core.messages import mark_input_messages
from cogdiag.data.labels import counted
from cogdiag.errors import InputError
from cogdiag.fitting.request import check_seed, whole_number


def link(
    composite: Any,
    subtasks: Mapping[str, Any] | None = None,
    *,
    subtask_scale: SubtaskScale = "score",
    composite_scale: CompositeScale = "score",
    folds: int = 10,
    bootstrap: int = 200,
    seed: int = 1,
    progress: Callable[[str], None] = lambda step: None,
) -> Linking:
    """Fit all six condensation rules, rank them, and test which way the task leans.

    Args:
        composite: A persons × items table (path, frame or array). Or all the tables: an
            Assessment with subtasks, or the result of `read_scores`.
        subtasks: A persons × items table for each subtask name, unless `composite` holds them.
        subtask_scale: "score" uses the scores, from 0 to 1. "rasch" fits a Rasch model to each
            subtask's 0/1 responses and uses its probabilities.
        composite_scale: "score" is 0/1 or a proportion. "rasch" fits a Rasch model and uses
            θ − β. "logit" is a table that already holds logits.
        folds: The number of cross-validation folds of persons.
        bootstrap: The number of replicates for the standard errors, if a scale is "rasch".
        seed: The random seed of the folds and the bootstrap.
        progress: Called with a description of each long step as it starts.

    Returns:
        The fitted rules, their ranking and the lean.
    """
    first_stage.validate_scale_names(subtask_scale, composite_scale)
    folds = whole_number("folds", folds, 2, 1000)
    bootstrap = whole_number("bootstrap", bootstrap, 50, 100_000)
    seed = check_seed(seed)
    inputs = data.read_tables(composite, subtasks)
    stage = first_stage.fit_first_stage(inputs, subtask_scale, composite_scale)
    scores = stage.transform_scores(inputs)
    complete = data.find_complete_cells(scores)
    rows = data.extract_rows(scores, complete, stage.likelihood)
    fits = _fit_rules(RULES, rows)
    groupings = [group_by_item(scores.items, np.nonzero(complete)[1]), group_by_pattern(rows)]
    fold_rng, bootstrap_rng = np.random.default_rng(seed).spawn(2)
    error_note = "Standard errors are clustered by person."
    if stage.calibrations:
        progress(f"Refitting the Rasch models and the rules {bootstrap} times")
        samples = first_stage.generate_replicates(inputs, stage, complete, bootstrap, bootstrap_rng)
        fits, groupings = first_stage.bootstrap_errors(fits, groupings, rows, samples)
        error_note = f"Standard errors are from {bootstrap} bootstrap refits of both stages."
    progress("Cross-validating the rules")
    validation = run_cross_validation(fits, rows, folds, fold_rng)
    method_note = (
        f"Fitted to {counted(len(rows), 'row')} from {counted(rows.person_count, 'person')}. "
        f"{error_note} Ranked by {rows.likelihood.loss_name} over {validation.fold_count} folds "
        "of persons."
    )
    missing_notes = data.describe_missing_cells(scores, complete)
    rasch_warnings = [warning for model in stage.calibrations for warning in model.warnings]
    failures = list(describe_convergence_failures(fits, validation))
    return Linking(
        items=groupings[0],
        patterns=groupings[1],
        rows=rows,
        first_stage=stage,
        fits=fits,
        validation=validation,
        lean=determine_lean(fits, validation, len(rows.subtasks)),
        cell_count=complete.size,
        converged=stage.converged and not failures,
        notes=(
            method_note,
            *mark_input_messages(inputs.notes, "note"),
            *stage.describe_models(inputs),
            *missing_notes,
        ),
        warnings=(
            *failures,
            *mark_input_messages(inputs.warnings, "warning"),
            *rasch_warnings,
            *describe_fit_problems(fits, rows),
        ),
    )


def link_rule(rule: str, composite: Any, subtasks: Any, persons: Any) -> pd.DataFrame:
    """Fit one rule to long data, with standard errors clustered by person and no ranking.

    Args:
        rule: The name of a condensation rule.
        composite: A column of 0/1 scores or proportions.
        subtasks: A frame or dict with a column of scores in [0, 1] per subtask.
        persons: A column of person ids.

    Returns:
        A row per term: estimate, sd, lower, upper; the count of complete `rows`; whether Firth's
        penalty was used (`penalised`); and whether the fit `converged`.
    """
    selected_rule, frame = get_rule(rule), data.read_subtask_columns(subtasks)
    data.validate_subtask_names(list(frame.columns))
    outcome = data.read_score_column(composite, data.COMPOSITE_LABEL)
    ids, scores = pd.factorize(pd.Series(persons))[0], frame.to_numpy().T
    columns = {data.COMPOSITE_LABEL: outcome, "the subtasks": scores[0], "the persons": ids}
    data.validate_lengths(columns)
    complete = ~np.isnan(outcome + scores.sum(axis=0)) & (ids >= 0)
    scores, outcome, ids = scores.compress(complete, axis=1), outcome[complete], ids[complete]
    rows = data.build_rows(tuple(frame.columns), scores, outcome, ids, BernoulliLikelihood())
    fit = _fit_rules([selected_rule], rows).get(selected_rule.name)
    if fit is None:
        raise InputError(
            f"The {selected_rule.name} rule is not identified: its product of the subtasks is "
            "constant. Choose another rule."
        )
    return fit.tabulate_coefficients().assign(
        rows=len(rows), penalised=fit.estimate.penalised, converged=fit.estimate.converged
    )


def _fit_rules(rules: Sequence[CondensationRule], rows: data.Rows) -> dict[str, RuleFit]:
    """Validate `rows`, and return the fit of each identified rule by name."""
    data.validate_rows(rows)
    statistics = rows.aggregate()
    moments = statistics.compute_moments()
    data.validate_subtask_rank(rows.subtasks, moments)
    designs = (rule.build_design(rows.subtasks, moments) for rule in rules)
    return {design.rule: fit_design(design, rows, statistics) for design in designs if design}


def corrected_terms(subtasks: Mapping[str, Any] | pd.DataFrame) -> pd.DataFrame:
    """Compute conjunctive and disjunctive products that are uncorrelated with the subtasks.

    Args:
        subtasks: A frame or dict with a column of scores in [0, 1] per subtask.

    Returns:
        For two subtasks A and B, the columns AB* = (A − c_b)(B − c_a) and AB** = 1 − AB*. For
        more, each product's residual on the subtasks. NaN in a row with a missing score.

    >>> corrected_terms({"a": [0, 0, 1, 1], "b": [0, 1, 0, 1]}).round(2)
       conjunctive  disjunctive
    0         0.25         0.75
    1        -0.25         1.25
    2        -0.25         1.25
    3         0.25         0.75
    """
    frame = data.read_subtask_columns(subtasks)
    correction = terms.compute_correction(_compute_complete_case_moments(frame))
    corrected = correction @ terms.build_basis(frame.to_numpy().T)
    return pd.DataFrame(corrected.T, index=frame.index, columns=list(terms.PRODUCTS))


def collinearity(subtasks: Mapping[str, Any] | pd.DataFrame) -> pd.DataFrame:
    """Measure the terms' collinearity before and after Melià's correction.

    Args:
        subtasks: A frame or dict with a column of scores in [0, 1] per subtask.

    Returns:
        A row per stage and term: vif, and the correlation r_NAME with each term.
    """
    frame = data.read_subtask_columns(subtasks)
    return terms.tabulate_collinearity(tuple(frame.columns), _compute_complete_case_moments(frame))


def _compute_complete_case_moments(frame: pd.DataFrame) -> np.ndarray:
    """Validate the subtasks in `frame`, and return the basis moments of its complete rows."""
    data.validate_subtask_names(list(frame.columns))
    scores = frame.dropna().to_numpy().T
    if not scores.size:
        raise InputError("No row has a score for every subtask. Check the missing values.")
    moments = terms.compute_moments(terms.build_basis(scores), np.ones(scores.shape[1]))
    data.validate_subtask_rank(list(frame.columns), moments)
    return moments
