"""Reading and validating the input scores, and the complete person-item rows built from them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cogdiag.condensation.rules import Likelihood
from cogdiag.condensation.terms import (
    INTERCEPT,
    PRODUCTS,
    build_basis,
    compute_moments,
    select_independent,
)
from cogdiag.data.assessment import MISSING, Assessment
from cogdiag.data.labels import counted, find, fold, listing, quoted, refuse_duplicates
from cogdiag.data.reading import Scores, read_scores
from cogdiag.errors import InputError

COMPOSITE_LABEL = "The composite"
MAX_SUBTASK_COUNT = 10
MIN_PERSON_COUNT = 5

# By scale: a function that masks the invalid values (never NaN), and the remedy for them.
_VALUE_CONSTRAINTS: dict[str, tuple[Callable[[np.ndarray], np.ndarray], str]] = {
    "score": (
        lambda values: (values < 0) | (values > 1),
        "Scores must lie between 0 and 1. Divide them by the highest possible score, or declare "
        "this value missing.",
    ),
    "rasch": (
        lambda values: (values != 0) & (values != 1) & ~np.isnan(values),
        'A Rasch model needs responses of 0 or 1. Use the scale "score", or declare it missing.',
    ),
    "logit": (
        lambda values: np.abs(values) > 50,
        "A logit must lie between -50 and 50. Correct it, or declare this value missing.",
    ),
}


def format_subtask_label(name: str) -> str:
    return f"Subtask {quoted(name)}"


def read_tables(composite: Any, subtasks: Mapping[str, Any] | None) -> Scores:
    """Return the tables aligned by person and item. Without `subtasks`, `composite` holds all."""
    if subtasks is None and isinstance(composite, Assessment):
        data = composite
        responses, *subtask_tables = (
            np.where(table == MISSING, np.nan, table)
            for table in (data.responses, *data.subtasks.values())
        )
        tables = dict(zip(data.subtasks, subtask_tables, strict=True))
        composite = Scores(data.persons, data.items, responses, tables, data.notes, data.warnings)
    if subtasks is None and isinstance(composite, Scores):
        validate_subtask_names(list(composite.subtasks))
        return composite
    if not isinstance(subtasks, Mapping):
        raise InputError('subtasks must be a dict of tables, such as {"a": "a.csv", "b": "b.csv"}.')
    validate_subtask_names([str(name) for name in subtasks])
    return read_scores(composite, {str(name): table for name, table in subtasks.items()})


def read_score_column(values: Any, label: str) -> np.ndarray:
    """Return `values` as floats in [0, 1] or NaN. `label` names the column in errors."""
    try:
        column = pd.Series(values).to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"{label} must be one column of numbers: {error}.") from None
    mask_invalid, remedy = _VALUE_CONSTRAINTS["score"]
    if len(invalid_rows := np.flatnonzero(mask_invalid(column))):
        row = invalid_rows[0]
        raise InputError(f"{label}: row {row + 1:,} holds {column[row]:g}. {remedy}")
    return column


def read_subtask_columns(table: Any, subtasks: Sequence[str] | None = None) -> pd.DataFrame:
    """Return the validated columns `subtasks` (by default, all) of a frame or mapping."""
    if not isinstance(table, Mapping) and not hasattr(table, "columns"):
        raise InputError("Subtask scores must be a frame or a dict, with a column per subtask.")
    keys = list(table if isinstance(table, Mapping) else table.columns)
    labels = [str(key) for key in keys]
    columns = {}
    for name in subtasks or labels:
        key = keys[find(name, labels, "subtask", "The scores")]
        columns[name] = read_score_column(table[key], format_subtask_label(name))
    validate_lengths({format_subtask_label(name): column for name, column in columns.items()})
    return pd.DataFrame(columns, index=table.index if isinstance(table, pd.DataFrame) else None)


def validate_table(values: np.ndarray, scale: str, label: str, scores: Scores) -> None:
    """Reject the first value that is invalid on `scale`, by its person and item in `scores`."""
    mask_invalid, remedy = _VALUE_CONSTRAINTS[scale]
    if len(invalid_cells := np.argwhere(mask_invalid(values))):
        person, item = invalid_cells[0]
        raise InputError(
            f"{label}: person {quoted(scores.persons[person])} has {values[person, item]:g} on "
            f"item {quoted(scores.items[item])}. {remedy}"
        )


def validate_lengths(columns: Mapping[str, np.ndarray]) -> None:
    if len({len(column) for column in columns.values()}) > 1:
        lengths = "; ".join(f"{label}: {len(column):,}" for label, column in columns.items())
        raise InputError(f"The columns differ in length ({lengths}). Give one value per row.")


def validate_subtask_names(subtasks: Sequence[str]) -> None:
    """Reject too few or too many subtasks, duplicate names, and the names of built-in terms."""
    if not 2 <= len(subtasks) <= MAX_SUBTASK_COUNT:
        raise InputError(
            f"A condensation rule combines from 2 to {MAX_SUBTASK_COUNT} subtasks, but got "
            f"{len(subtasks)}. Give each subtask's scores under its own name."
        )
    refuse_duplicates(subtasks, "subtask", "Subtasks")
    for name in subtasks:
        if fold(name) in (INTERCEPT, *PRODUCTS):
            raise InputError(
                f"The subtask name {quoted(name)} is reserved for a regression term. Rename it."
            )


def validate_subtask_rank(subtasks: Sequence[str], moments: np.ndarray) -> None:
    """Reject a subtask that is constant, or a linear function of the preceding ones."""
    for index, name in enumerate(subtasks, start=1):
        if index not in select_independent(moments, (0, index)):
            raise InputError(
                f"Subtask {quoted(name)} is constant: {moments[0, index]:g} in every complete row, "
                "so its coefficient is not identified. Check how it was scored, or remove it."
            )
        if index not in select_independent(moments, range(index + 1)):
            weights = np.linalg.solve(moments[:index, :index], moments[:index, index])
            predictors = np.flatnonzero(np.abs(weights[1:]) > 1e-6)
            is_copy = np.allclose(weights, np.eye(index)[predictors[0] + 1])
            relation = "identical to subtask" if is_copy else "an exact linear function of"
            others = listing(subtasks[other] for other in predictors.tolist())
            raise InputError(
                f"Subtask {quoted(name)} is {relation} {others} in every complete row, so their "
                "coefficients are not identified. Check their input tables, or remove one."
            )


class SufficientStatistics(NamedTuple):
    """Each distinct score pattern's basis, total weight and mean composite."""

    basis: np.ndarray
    weight: np.ndarray
    composite: np.ndarray

    def select_patterns(self, indices: np.ndarray) -> SufficientStatistics:
        return SufficientStatistics(*(values.take(indices, axis=-1) for values in self))

    def compute_moments(self) -> np.ndarray:
        return compute_moments(self.basis, self.weight)


@dataclass(frozen=True, eq=False)
class Rows:
    """Complete rows. `person_index` counts from 0 without gaps; `pattern_index` indexes `basis`.

    With `binary` subtasks, rows with equal scores share a column of `basis`, so that the cost of
    a fit does not depend on the row count.
    """

    subtasks: tuple[str, ...]
    likelihood: Likelihood
    composite: np.ndarray
    person_index: np.ndarray
    person_count: int
    pattern_index: np.ndarray
    basis: np.ndarray
    binary: bool

    def __len__(self) -> int:
        return len(self.composite)

    def aggregate(self, person_weight: np.ndarray | None = None) -> SufficientStatistics:
        """Return the statistics of the patterns with non-zero weight under `person_weight`."""
        weight = np.ones(len(self)) if person_weight is None else person_weight[self.person_index]
        composite = self.composite
        if self.binary:
            total = np.bincount(self.pattern_index, weight * composite)
            weight = np.bincount(self.pattern_index, weight)
            composite = total / np.where(weight > 0, weight, 1)
        statistics = SufficientStatistics(self.basis, weight, composite)
        return statistics if weight.all() else statistics.select_patterns(np.flatnonzero(weight))

    def expand_to_rows(self, pattern_values: np.ndarray) -> np.ndarray:
        return pattern_values[self.pattern_index] if self.binary else pattern_values

    def sum_by_person(self, row_values: np.ndarray) -> np.ndarray:
        return np.bincount(self.person_index, row_values, self.person_count)


def validate_rows(rows: Rows) -> None:
    """Reject too few rows or persons, and a constant composite."""
    if rows.person_count < MIN_PERSON_COUNT or len(rows) <= len(rows.basis):
        raise InputError(
            f"The composite and every subtask are present together in only "
            f"{counted(len(rows), 'row')} from {counted(rows.person_count, 'person')}. At least "
            f"{len(rows.basis) + 1} rows from {MIN_PERSON_COUNT} persons are needed. Check that "
            "the tables name the same persons and items."
        )
    if np.ptp(rows.composite) == 0:
        raise InputError(
            f"The composite is constant: {rows.composite[0]:g} in every complete row, so no rule "
            "can be estimated. Check how it was scored."
        )


def is_binary(values: np.ndarray) -> bool:
    return bool(((values == 0) | (values == 1)).all())


def encode_patterns(passed: np.ndarray) -> np.ndarray:
    """Pack booleans (subtask, row) into an integer per row; the first subtask is the top bit."""
    return 2 ** np.arange(len(passed))[::-1] @ passed


def decode_patterns(codes: np.ndarray, subtask_count: int) -> np.ndarray:
    """Invert `encode_patterns`."""
    return codes >> np.arange(subtask_count)[::-1, None] & 1


def find_unique_codes(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return `np.unique(codes, return_inverse=True)` for small integers, without sorting."""
    present = np.bincount(codes) > 0
    return np.flatnonzero(present), (np.cumsum(present) - 1)[codes]


def build_rows(
    subtasks: tuple[str, ...],
    scores: np.ndarray,
    composite: np.ndarray,
    person_index: np.ndarray,
    likelihood: Likelihood,
) -> Rows:
    """Build `Rows` from long data without missing values; `scores` has shape (subtask, row)."""
    persons, person_index = find_unique_codes(person_index)
    binary = is_binary(scores)
    if binary:
        codes, patterns = find_unique_codes(encode_patterns(scores > 0))
        scores = decode_patterns(codes, len(subtasks))
    else:
        patterns = np.arange(len(person_index))
    basis = build_basis(scores)
    return Rows(
        subtasks, likelihood, composite, person_index, len(persons), patterns, basis, binary
    )


def find_complete_cells(scores: Scores) -> np.ndarray:
    """Return the (person, item) mask of cells where the composite and every subtask are present."""
    return ~np.any([np.isnan(table) for table in (scores.composite, *scores.subtasks.values())], 0)


def extract_rows(scores: Scores, complete: np.ndarray, likelihood: Likelihood) -> Rows:
    """Build `Rows` from the cells of `scores` that the mask `complete` selects."""
    columns = np.array([table[complete] for table in scores.subtasks.values()])
    composite, person_index = scores.composite[complete], np.nonzero(complete)[0]
    return build_rows(tuple(scores.subtasks), columns, composite, person_index, likelihood)


def describe_missing_cells(scores: Scores, complete: np.ndarray) -> list[str]:
    """Return notes that count the cells, persons and items that the mask `complete` excludes."""
    if complete.all():
        return []
    tables = {"the composite": scores.composite}
    tables |= {f"subtask {quoted(name)}": table for name, table in scores.subtasks.items()}
    counts = {label: int(np.isnan(table).sum()) for label, table in tables.items()}
    details = "; ".join(f"{label} lacks {count:,}" for label, count in counts.items() if count)
    notes = [
        f"Excluded {(~complete).sum():,} of {complete.size:,} person-item cells, in which a "
        f"score is missing ({details})."
    ]
    for noun, axis in (("person", 1), ("item", 0)):
        if empty_count := int((~complete.any(axis=axis)).sum()):
            notes.append(f"Excluded {counted(empty_count, noun)} with no complete cell.")
    return notes
