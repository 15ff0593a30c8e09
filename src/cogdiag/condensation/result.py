"""The result of `link`: its tables, predictions, summary and warnings."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pandas as pd

from cogdiag.condensation.data import Rows, is_binary, read_subtask_columns
from cogdiag.condensation.first_stage import FirstStage
from cogdiag.condensation.ranking import CrossValidation, Lean
from cogdiag.condensation.regression import RuleFit
from cogdiag.condensation.residuals import Grouping, find_misfitting_items, tabulate_residuals
from cogdiag.condensation.rules import COMBINED, RULES
from cogdiag.condensation.terms import DISJUNCTIVE, PRODUCTS, build_basis, tabulate_collinearity
from cogdiag.core.convergence import distrust, marked
from cogdiag.data.labels import as_warnings, counted, find, listing
from cogdiag.errors import InputError

_MIN_CLUSTER_COUNT = 30
_MIN_PERSONS_PER_PATTERN = 5


@dataclass(frozen=True, eq=False, repr=False)
class Linking:
    """The condensation rules, fitted to the same rows and ranked. Print it for a summary."""

    items: Grouping
    patterns: Grouping
    rows: Rows
    first_stage: FirstStage
    fits: Mapping[str, RuleFit]
    validation: CrossValidation
    lean: Lean
    cell_count: int
    converged: bool
    """Whether every fit and refit converged. If not, result tables gain a `converged` column."""
    notes: tuple[str, ...]
    warnings: tuple[str, ...]

    @property
    def subtasks(self) -> tuple[str, ...]:
        return self.rows.subtasks

    @property
    def best(self) -> str:
        """The rule with the lowest loss on held-out persons."""
        return self.validation.ranked_rules[0]

    def ranking(self) -> pd.DataFrame:
        """Rank the rules by their loss per row on held-out persons.

        Returns:
            A row per rule, best first: rank, loss, loss_diff, diff_se, within_one_se, same_as.
        """
        return marked(self.validation.tabulate_ranking(), self.converged)

    def coefficients(self) -> pd.DataFrame:
        """Tabulate the coefficients. In a product rule `intercept` is g, and the product's a − g.

        Returns:
            A row per rule and term: estimate, sd, and the 95% limits lower and upper.
        """
        tables = [fit.tabulate_coefficients() for fit in self.fits.values()]
        return marked(pd.concat(tables, ignore_index=True), self.converged)

    def endpoints(self) -> pd.DataFrame:
        """Tabulate Whitely's g and a: the success probabilities when the product is 0 and 1.

        Returns:
            A row per fitted product rule and parameter: estimate, sd, lower, upper.
        """
        if not (fits := [self.fits[rule] for rule in PRODUCTS if rule in self.fits]):
            return pd.DataFrame()
        tables = [fit.tabulate_endpoints(self.rows.binary) for fit in fits]
        return marked(pd.concat(tables, ignore_index=True), self.converged)

    def collinearity(self) -> pd.DataFrame:
        """Measure the terms' collinearity before and after Melià's correction.

        Returns:
            A row per stage and term: vif, and the correlation r_NAME with each term.
        """
        return tabulate_collinearity(self.subtasks, self.rows.aggregate().compute_moments())

    def by_item(self) -> pd.DataFrame:
        """Compare the observed composite with each rule's prediction, per item.

        Returns:
            A row per rule and item: rows, observed, predicted, difference, sd, lower, upper.
        """
        return marked(tabulate_residuals(self.rows, self.fits, self.items), self.converged)

    def by_pattern(self) -> pd.DataFrame:
        """Compare the observed composite with each rule's prediction, per subtask score pattern.

        Returns:
            A row per rule and pattern, with the statistics of `by_item`.
        """
        return marked(tabulate_residuals(self.rows, self.fits, self.patterns), self.converged)

    def predict(self, scores: Any, rule: str | None = None) -> pd.DataFrame:
        """Predict the expected composite from subtask scores.

        Args:
            scores: A frame or dict with a column per subtask. It holds probabilities if the rules
                were fitted to Rasch probabilities.
            rule: The rule to predict with; by default, `best`.

        Returns:
            A row per input row: rule, predicted, lower, upper (95%). NaN if a score is missing.
        """
        frame = read_subtask_columns(scores, self.subtasks)
        has_scores = frame.notna().any(axis=None)
        if self.first_stage.subtasks and has_scores and is_binary(frame.dropna().to_numpy()):
            raise InputError(
                "The rules were fitted to Rasch probabilities, but these scores are all 0 or 1. "
                "Give probabilities, or give tables of responses to `predict_items`."
            )
        return self._predict_rows(frame.to_numpy().T, rule).set_axis(frame.index)

    def predict_items(self, subtasks: Any, rule: str | None = None) -> pd.DataFrame:
        """Predict the expected composite for new persons from their subtask tables.

        Args:
            subtasks: A persons × items table per subtask, in any form that `link` accepts.
            rule: The rule to predict with; by default, `best`.

        Returns:
            A row per person and item: rule, predicted, lower, upper (95%).
        """
        scores = self.first_stage.read_new_scores(subtasks, self.subtasks)
        index = pd.MultiIndex.from_product([scores.persons, scores.items], names=["person", "item"])
        columns = np.array([table.ravel() for table in scores.subtasks.values()])
        return self._predict_rows(columns, rule).set_axis(index).reset_index()

    def _predict_rows(self, scores: np.ndarray, rule: str | None) -> pd.DataFrame:
        names = list(self.fits)
        name = self.best if rule is None else names[find(rule, names, "rule", "The fitted rules")]
        logits = self.fits[name].predict_interval(build_basis(scores), self.rows.binary)
        predicted, lower, upper = self.rows.likelihood.compute_mean(logits)
        columns = {"rule": name, "predicted": predicted, "lower": lower, "upper": upper}
        return marked(pd.DataFrame(columns), self.converged)

    def findings(self) -> list[str]:
        """State the conclusions.

        Returns:
            Three paragraphs: the best rule, the lean, and the item fit.
        """
        best, *others = self.validation.ranked_rules
        equivalent = self.validation.list_equivalent_rules(best)
        gaps = {rule: self.validation.compute_loss_difference(rule, best) for rule in others}
        close = [
            rule for rule, (gap, sd) in gaps.items() if gap <= 2 * sd and rule not in equivalent
        ]
        sentences = [f"The {best} rule predicts new persons best."]
        if equivalent:
            sentences.append(f"These are the same rule in other terms: {', '.join(equivalent)}.")
        sentences.append(
            f"Within two standard errors of it, so not ruled out: {', '.join(close)}."
            if close
            else "Every other rule is more than two standard errors behind."
        )
        item_fit = "On no item does the composite clearly depart from the best rule's prediction."
        if misfitting := find_misfitting_items(self.rows, self.fits[best], self.items):
            item_fit = (
                f"Even the best rule misses the composite on {len(misfitting):,} of "
                f"{len(self.items.labels):,} items ({listing(misfitting)})."
            )
        return [" ".join(sentences), self.lean.words, item_fit]

    def summary(self) -> str:
        """Format the result for printing.

        Returns:
            The findings, warnings and notes, one per line.
        """
        header = distrust(self.converged, "A fit or refit")
        return "\n".join([*header, *self.findings(), *as_warnings(self.warnings), *self.notes])

    def to_dict(self) -> dict[str, Any]:
        """Convert the summary to JSON-serializable values.

        Returns:
            The contents of summary.json: counts, best rule, lean, findings, warnings and notes.
        """
        return {
            "subtasks": list(self.subtasks),
            "persons": self.rows.person_count,
            "items": len(self.items.labels),
            "rows": len(self.rows),
            "cells_left_out": self.cell_count - len(self.rows),
            "converged": self.converged,
            "best": self.best,
            "lean": asdict(self.lean),
            "penalised": [rule for rule, fit in self.fits.items() if fit.estimate.penalised],
            "findings": self.findings(),
            "warnings": list(self.warnings),
            "notes": list(self.notes),
        }

    def __repr__(self) -> str:
        return self.summary()


def describe_convergence_failures(
    fits: Mapping[str, RuleFit], validation: CrossValidation
) -> Iterator[str]:
    """Yield a warning for each kind of fit or refit that did not converge."""
    if failed_rules := [rule for rule, fit in fits.items() if not fit.estimate.converged]:
        yield f"The estimates of {listing(failed_rules, len(RULES))} did not converge."
    counts = {rule: fit.failed_refit_count for rule, fit in fits.items() if fit.failed_refit_count}
    if counts:
        yield (
            f"Up to {counted(max(counts.values()), 'bootstrap refit')} of "
            f"{listing(counts, len(RULES))} did not converge, so the standard errors and intervals "
            'are unreliable. Try the scale "score", which needs no bootstrap.'
        )
    if validation.unconverged_rules:
        yield (
            f"A refit of {listing(validation.unconverged_rules, len(RULES))} without a fold of "
            "persons did not converge, so the ranking and any lean based on it are unreliable. "
            "More folds give each refit more persons."
        )


def describe_fit_problems(fits: Mapping[str, RuleFit], rows: Rows) -> Iterator[str]:
    """Yield warnings of separation, dropped terms, reversed scoring and small samples."""
    yield from _describe_penalties(fits)
    yield from _describe_dropped_terms(fits, len(rows.subtasks))
    for rule in (rule for rule in PRODUCTS if rule in fits):
        *_, upper_limits = fits[rule].compute_coefficients()
        if upper_limits[-1] < 0:
            yield (
                f"Under the {rule} rule, success at the subtasks makes the composite less likely. "
                "Check that 1 means success in every table."
            )
    yield from _describe_small_sample(rows)


def _describe_penalties(fits: Mapping[str, RuleFit]) -> Iterator[str]:
    penalised = [rule for rule, fit in fits.items() if fit.estimate.penalised]
    if logistic_rules := [rule for rule in penalised if rule not in PRODUCTS]:
        yield (
            f"Firth's penalty was used for {listing(logistic_rules)}, because of separation: some "
            "subtask scores predict the composite perfectly, so unpenalised estimates are "
            "infinite. The size of these coefficients partly reflects the size of the sample."
        )
    if product_rules := [rule for rule in penalised if rule in PRODUCTS]:
        yield (
            f"Firth's penalty was used for {listing(product_rules)}, because the best fit puts g "
            "or a at exactly 0 or 1. It adds half a success and half a failure at each end."
        )


def _describe_dropped_terms(fits: Mapping[str, RuleFit], subtask_count: int) -> Iterator[str]:
    for rule in RULES:
        if rule.name not in fits:
            yield f"The {rule.name} rule was not fitted: its product of the subtasks is constant."
            continue
        redundant = fits[rule.name].estimate.design.redundant_terms
        # With two subtasks the second product is always redundant (Melià, 2000).
        if redundant and (rule, subtask_count, redundant) != (COMBINED, 2, (DISJUNCTIVE,)):
            yield (
                f"The {rule.name} rule omits {listing(redundant)}: in these data its other "
                "terms already span that product."
            )


def _describe_small_sample(rows: Rows) -> Iterator[str]:
    if rows.person_count < _MIN_CLUSTER_COUNT:
        yield (
            "Standard errors clustered by person tend to be too small with fewer than "
            f"{_MIN_CLUSTER_COUNT} persons, and there are {rows.person_count}."
        )
    elif rows.binary and len(rows.subtasks) == 2:
        # With two subtasks the interaction depends on all four patterns, however rare one is.
        pairs = np.unique(rows.pattern_index * rows.person_count + rows.person_index)
        if (min_count := np.bincount(pairs // rows.person_count).min()) < _MIN_PERSONS_PER_PATTERN:
            yield (
                f"One pattern of subtask results occurs for only {min_count} of the persons. The "
                "interaction depends on them, and its interval may be too narrow."
            )
