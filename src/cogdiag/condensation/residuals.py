"""Whitely's test: the observed against the predicted composite, in groups of rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from cogdiag.condensation.data import (
    Rows,
    decode_patterns,
    encode_patterns,
    find_unique_codes,
    is_binary,
)
from cogdiag.condensation.regression import RuleFit, compute_critical_value
from cogdiag.numerics.intervals import TAILS

# A smaller mean residual, in probability or logits, is not flagged at any sample size.
_MIN_FLAGGED_RESIDUAL = 0.01


@dataclass(frozen=True, eq=False)
class Grouping:
    """Each row's group. `bootstrap_sd`, by rule, is the SD of each group's mean residual."""

    column_name: str
    labels: Sequence[str]
    group_index: np.ndarray
    bootstrap_sd: Mapping[str, np.ndarray] = field(default_factory=dict)

    def compute_means(self, values: np.ndarray, weight: np.ndarray | None = None) -> np.ndarray:
        weighted = values if weight is None else values * weight
        return np.bincount(self.group_index, weighted) / np.bincount(self.group_index, weight)


def group_by_item(items: Sequence[str], item_index: np.ndarray) -> Grouping:
    item_indices, group_index = find_unique_codes(item_index)
    return Grouping("item", [items[index] for index in item_indices.tolist()], group_index)


def group_by_pattern(rows: Rows) -> Grouping:
    """Group the rows by their pattern of subtask scores, dichotomized at 0.5."""
    row_codes = rows.expand_to_rows(encode_patterns(rows.basis[1:-2] >= 0.5))
    codes, group_index = find_unique_codes(row_codes)
    levels = ("0", "1") if rows.binary else ("low", "high")
    labels = [
        ", ".join(f"{name}={levels[bit]}" for name, bit in zip(rows.subtasks, bits, strict=True))
        for bits in decode_patterns(codes, len(rows.subtasks)).T
    ]
    return Grouping("pattern", labels, group_index)


def _compute_residuals(
    rows: Rows, fits: Mapping[str, RuleFit], grouping: Grouping
) -> Iterator[tuple[np.ndarray, ...]]:
    """Yield for each fit, by group: the mean prediction, mean residual, its SD, and 95% margin.

    Without a bootstrap the SD treats the prediction as known, which is conservative in-sample.
    """
    group, row_count = grouping.group_index, np.bincount(grouping.group_index)
    observed, binary = grouping.compute_means(rows.composite), is_binary(rows.composite)
    cluster_codes = group * rows.person_count + rows.person_index
    clusters, cluster = np.unique(cluster_codes, return_inverse=True)
    cluster_group = clusters // rows.person_count
    person_count = np.bincount(cluster_group)
    for rule, fit in fits.items():
        expected = fit.estimate.predict_composite(rows)
        predicted = grouping.compute_means(expected)
        residual = observed - predicted
        deviation = np.bincount(cluster, rows.composite - expected - residual[group])
        sum_of_squares = np.bincount(cluster_group, deviation**2)
        variance = sum_of_squares * person_count / (person_count - 1).clip(min=1)
        sd = grouping.bootstrap_sd.get(rule, np.sqrt(variance) / row_count)
        if binary:  # the binomial SD is a lower bound: a constant group has zero sample variance
            binomial_variance = grouping.compute_means(np.abs(expected * (1 - expected)))
            sd = np.maximum(sd, np.sqrt(binomial_variance / row_count))
        sd = np.where(person_count > 1, sd, np.nan)
        yield predicted, residual, sd, compute_critical_value(person_count) * sd


def tabulate_residuals(rows: Rows, fits: Mapping[str, RuleFit], grouping: Grouping) -> pd.DataFrame:
    """Return a row per rule and group, with a 95% interval for observed − predicted."""
    row_count, observed = np.bincount(grouping.group_index), grouping.compute_means(rows.composite)
    predictions = _compute_residuals(rows, fits, grouping)
    tables = []
    for rule, (predicted, residual, sd, margin) in zip(fits, predictions, strict=True):
        columns = {"rule": rule, grouping.column_name: grouping.labels, "rows": row_count}
        columns |= {"observed": observed, "predicted": predicted, "difference": residual}
        columns |= {"sd": sd, "lower": residual - margin, "upper": residual + margin}
        tables.append(pd.DataFrame(columns))
    return pd.concat(tables, ignore_index=True)


def find_misfitting_items(rows: Rows, fit: RuleFit, items: Grouping) -> list[str]:
    """Return the items whose mean residual is significant at a Bonferroni-corrected 5% level."""
    [(_, residual, sd, _)] = _compute_residuals(rows, {fit.estimate.design.rule: fit}, items)
    critical_value = stdtrit(np.bincount(items.group_index) - 1, 1 - TAILS[0] / len(items.labels))
    flagged = np.abs(residual) > np.maximum(critical_value * sd, _MIN_FLAGGED_RESIDUAL)
    return [items.labels[index] for index in np.flatnonzero(flagged).tolist()]
