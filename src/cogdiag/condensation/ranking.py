"""Comparing the rules: their cross-validated ranking, and the conjunctive or disjunctive lean."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cogdiag.condensation.data import Rows
from cogdiag.condensation.regression import RuleFit, compute_critical_value, estimate_parameters
from cogdiag.condensation.rules import (
    COMBINED,
    COMPENSATORY,
    PARTIALLY_CONJUNCTIVE,
    PARTIALLY_DISJUNCTIVE,
)
from cogdiag.condensation.terms import CONJUNCTIVE, DISJUNCTIVE, PRODUCTS

# On noise-free data standard errors are zero, and rounding error would be significant.
_MIN_STANDARD_ERROR = 1e-10
_MIN_INTERACTION = 1e-4
_PARTIAL_RULES = {CONJUNCTIVE: PARTIALLY_CONJUNCTIVE.name, DISJUNCTIVE: PARTIALLY_DISJUNCTIVE.name}
_LEAN_DESCRIPTIONS = {
    CONJUNCTIVE: "succeeding at all the subtasks adds more than their separate effects",
    DISJUNCTIVE: "succeeding at any one subtask brings much of the gain",
}


@dataclass(frozen=True, eq=False)
class CrossValidation:
    """Each person's held-out loss under each rule, and each person's row count.

    `representatives` maps a rule to the first rule with identical predictions, possibly itself.
    """

    losses: Mapping[str, np.ndarray]
    representatives: Mapping[str, str]
    row_counts: np.ndarray
    fold_count: int
    unconverged_rules: tuple[str, ...]

    @property
    def ranked_rules(self) -> list[str]:
        """The rules by increasing loss. In a tie, a name that implies no lean comes first."""
        neutral = (COMPENSATORY.name, COMBINED.name)
        return sorted(self.losses, key=lambda rule: (self.losses[rule].sum(), rule not in neutral))

    def compute_loss_difference(self, rule: str, reference: str) -> tuple[float, float]:
        """Return the loss per row of `rule` minus that of `reference`, and its standard error."""
        excess = self.losses[rule] - self.losses[reference]
        mean = excess.sum() / self.row_counts.sum()
        sd = (excess - mean * self.row_counts).std(ddof=1)
        error = float(sd * np.sqrt(len(excess)) / self.row_counts.sum())
        return float(mean), max(error, _MIN_STANDARD_ERROR) if excess.any() else 0.0

    def list_equivalent_rules(self, rule: str) -> list[str]:
        """Return the other rules whose predictions are identical to those of `rule`."""
        representative = self.representatives[rule]
        return [
            other
            for other in self.losses
            if other != rule and self.representatives[other] == representative
        ]

    def tabulate_ranking(self) -> pd.DataFrame:
        rules = self.ranked_rules
        loss = pd.Series({rule: self.losses[rule].sum() / self.row_counts.sum() for rule in rules})
        excess, error = np.array([self.compute_loss_difference(rule, rules[0]) for rule in rules]).T
        return pd.DataFrame(
            {
                "rule": loss.index,
                "rank": loss.rank(method="min").to_numpy(dtype=int),
                "loss": loss.to_numpy(),
                "loss_diff": excess,
                "diff_se": error,
                "within_one_se": excess <= error,
                "same_as": [", ".join(self.list_equivalent_rules(rule)) for rule in rules],
            }
        )


def run_cross_validation(
    fits: Mapping[str, RuleFit], rows: Rows, fold_count: int, rng: np.random.Generator
) -> CrossValidation:
    """Refit without each fold of persons in turn, once per set of equivalent rules."""
    moments = rows.aggregate().compute_moments()
    designs = {rule: fit.estimate.design for rule, fit in fits.items()}
    representatives = {
        rule: next(name for name, other in designs.items() if design.is_equivalent(other, moments))
        for rule, design in designs.items()
    }
    fold_count = min(fold_count, rows.person_count)
    person_folds = rng.permutation(rows.person_count) % fold_count
    logits = {rule: np.empty(len(rows)) for rule in representatives.values()}
    failed_rules = set()
    for fold in range(fold_count):
        training = rows.aggregate((person_folds != fold).astype(float))
        training_moments = training.compute_moments()
        held_out = np.flatnonzero(person_folds[rows.person_index] == fold)
        basis = rows.basis[:, rows.pattern_index[held_out]]
        for rule, predicted in logits.items():
            design = designs[rule].drop_redundant_terms(training_moments)
            refit = estimate_parameters(design, training, rows.likelihood, fits[rule].estimate)
            predicted[held_out] = refit.predict_logits(basis)
            if not refit.converged:
                failed_rules.add(rule)
    losses = {
        rule: -rows.sum_by_person(rows.likelihood.evaluate(predicted, rows.composite).value)
        for rule, predicted in logits.items()
    }
    losses = {rule: losses[representatives[rule]] for rule in fits}
    unconverged = tuple(rule for rule in fits if representatives[rule] in failed_rules)
    row_counts = np.bincount(rows.person_index)
    return CrossValidation(losses, representatives, row_counts, fold_count, unconverged)


@dataclass(frozen=True)
class LeanStatistic:
    """An estimate that is positive for a conjunctive task and negative for a disjunctive one."""

    measure: str
    estimate: float
    sd: float
    lower: float
    upper: float

    def __str__(self) -> str:
        numbers = ((self.estimate, 3), (self.sd, 2), (self.lower, 3), (self.upper, 3))
        # The "#" flag keeps trailing zeros, but also the decimal point of an integer.
        value, sd, lower, upper = (f"{x:#.{digits}g}".rstrip(".") for x, digits in numbers)
        return f"{self.measure} is {value} (standard error {sd}, 95% interval {lower} to {upper})"


@dataclass(frozen=True)
class Lean:
    """`direction` is "conjunctive", "disjunctive" or None; `words` states the conclusion."""

    direction: str | None
    evidence: LeanStatistic | None
    words: str


def determine_lean(
    fits: Mapping[str, RuleFit], validation: CrossValidation, subtask_count: int
) -> Lean:
    """Test the lean by the interaction b_c for two subtasks, and by held-out loss for more."""
    if any(fits[rule].estimate.design.redundant_terms for rule in _PARTIAL_RULES.values()):
        return _build_untestable_lean("the subtasks' main effects already span a product of them")
    if subtask_count == 2:
        index = fits[COMBINED.name].estimate.design.terms.index(CONJUNCTIVE)
        values = (float(array[index]) for array in fits[COMBINED.name].compute_coefficients())
        return _classify_lean(LeanStatistic("The interaction b_c", *values), _MIN_INTERACTION)
    if PARTIALLY_DISJUNCTIVE.name in validation.list_equivalent_rules(PARTIALLY_CONJUNCTIVE.name):
        return _build_untestable_lean("the two partial rules have identical predictions")
    if _is_deterministic_product(fits, validation.ranked_rules[0]):
        return _classify_lean(_compare_losses(validation, CONJUNCTIVE, DISJUNCTIVE))
    lean = _classify_lean(_compare_losses(validation, *_PARTIAL_RULES.values()))
    if lean.direction and fits[_PARTIAL_RULES[lean.direction]].estimate.parameters[-1] < 0:
        text = (
            f"Neither lean is established. The {_PARTIAL_RULES[lean.direction]} rule predicts "
            "better than the other partial rule, but its product has a negative weight, which is "
            f"the opposite of a {lean.direction} task. Inspect success by subtask score pattern."
        )
        return Lean(None, lean.evidence, text)
    return lean


def _is_deterministic_product(fits: Mapping[str, RuleFit], best: str) -> bool:
    """Return whether `best` is a product rule that the data follow without exception.

    AND and OR are thresholds on the sum of 0/1 scores, so both partial rules then fit perfectly
    through their main effects, and their loss difference is uninformative.
    """
    penalised = all(fits[rule].estimate.penalised for rule in (best, *_PARTIAL_RULES.values()))
    estimates, *_ = fits[best].compute_coefficients()
    return penalised and best in PRODUCTS and estimates[-1] > 0


def _compare_losses(
    validation: CrossValidation, conjunctive: str, disjunctive: str
) -> LeanStatistic:
    """Return the held-out loss of the rule `disjunctive` minus that of the rule `conjunctive`."""
    gain, sd = validation.compute_loss_difference(disjunctive, conjunctive)
    margin = float(compute_critical_value(len(validation.row_counts))) * sd
    measure = f"The gain in held-out fit per row of the {conjunctive} over the {disjunctive} rule"
    return LeanStatistic(measure, gain, sd, gain - margin, gain + margin)


def _classify_lean(statistic: LeanStatistic, min_effect: float = 0) -> Lean:
    """Assign a direction if the interval excludes zero and |estimate| exceeds `min_effect`."""
    if (statistic.lower > 0 or statistic.upper < 0) and abs(statistic.estimate) > min_effect:
        direction = CONJUNCTIVE if statistic.lower > 0 else DISJUNCTIVE
        text = f"The task leans {direction}: {_LEAN_DESCRIPTIONS[direction]}. {statistic}."
        return Lean(direction, statistic, text)
    text = (
        "Neither lean is established: the data allow a conjunctive task (above zero), a "
        f"disjunctive one (below zero), or a compensatory one. {statistic}."
    )
    return Lean(None, statistic, text)


def _build_untestable_lean(reason: str) -> Lean:
    text = (
        f"Neither lean is established, and none can be tested: in these data {reason}. That "
        "happens when some patterns of subtask results never occur."
    )
    return Lean(None, None, text)
