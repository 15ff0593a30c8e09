"""Screening of process data: implausible channels and rapid guesses.

Thresholds come from the calibration data and are saved with the model. Each person is judged on
their own row alone, so a score does not depend on the other rows of a file. Screening is
idempotent: screened data pass a second screening unchanged.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from cogdiag.data.assessment import MISSING, Assessment
from cogdiag.models.base import ScreenedData
from cogdiag.models.classification.process import CHANNELS, Fixations, Process

MAX_ROBUST_SDS = 5
MIN_ALL_ZERO_PROBABILITY = 1e-6
RAPID_GUESS_FRACTION = 0.1
RAPID_GUESSES = "rapid guesses"
RAPID_GUESS_COLUMN = "rapid_guesses"

_MAD_TO_SD = 1.4826
_MIN_LEVEL_SD = 0.1
"""Keeps the range from collapsing where most persons have the same level."""


def format_implausible_flag(channel: Process) -> str:
    return f"implausible {channel.field}"


def _compute_item_medians(values: np.ndarray, default: float) -> np.ndarray:
    """Return the column medians that ignore NaN, and `default` for an empty column."""
    medians, has_values = np.full(values.shape[1], default), ~np.isnan(values).all(0)
    medians[has_values] = np.nanmedian(values[:, has_values], axis=0)
    return medians


def _compute_levels(residuals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's mean and its number of values. An empty row has mean 0."""
    cell_counts = (~np.isnan(residuals)).sum(1)
    return np.nansum(residuals, axis=1) / np.maximum(cell_counts, 1), cell_counts


class LevelRange(NamedTuple):
    """The distribution of a person's level: the mean of their log values minus `item_medians`.

    `median` and `sd` (from the MAD) describe persons with `cell_count` values. A level from fewer
    values has more sampling error, which follows from `cell_variance`, the variance within persons.
    """

    item_medians: list[float]
    median: float
    sd: float
    cell_count: float
    cell_variance: float

    @classmethod
    def estimate(cls, log_values: np.ndarray) -> Self:
        """Estimate it from (person_count, item_count) values, NaN where missing."""
        log_values = log_values[~np.isnan(log_values).all(1)]
        item_medians = _compute_item_medians(log_values, np.nanmedian(log_values))
        residuals = log_values - item_medians
        levels, cell_counts = _compute_levels(residuals)
        median, cell_count = np.median(levels), np.median(cell_counts)
        scatter = np.nansum((residuals - levels[:, None]) ** 2)
        cell_variance = scatter / max((cell_counts - 1).sum(), 1)
        robust_sd = _MAD_TO_SD * np.median(np.abs(levels - median))
        sd = max(robust_sd, np.sqrt(cell_variance / cell_count), _MIN_LEVEL_SD)
        return cls(item_medians.tolist(), *map(float, (median, sd, cell_count, cell_variance)))

    def find_outliers(self, log_values: np.ndarray) -> np.ndarray:
        """Return the mask of rows whose level is over `MAX_ROBUST_SDS` from the median."""
        levels, cell_counts = _compute_levels(log_values - self.item_medians)
        excess = np.maximum(1 / np.maximum(cell_counts, 1) - 1 / self.cell_count, 0)
        sd = np.sqrt(self.sd**2 + self.cell_variance * excess)
        return (cell_counts > 0) & (np.abs(levels - self.median) > MAX_ROBUST_SDS * sd)


def _estimate_zero_probabilities(counts: np.ndarray) -> np.ndarray:
    """Return each item's smoothed share of zeros among the persons with any positive count."""
    counts = counts[(counts > 0).any(1)]
    person_counts = (~np.isnan(counts)).sum(0)
    return np.where(person_counts > 0, ((counts == 0).sum(0) + 0.5) / (person_counts + 1), 1.0)


def _find_improbable_zeros(counts: np.ndarray, zero_probabilities: list[float]) -> np.ndarray:
    log_probabilities = (counts == 0) @ np.log(zero_probabilities)
    return ~(counts > 0).any(1) & (log_probabilities < np.log(MIN_ALL_ZERO_PROBABILITY))


@dataclass(frozen=True, eq=False)
class ProcessScreening:
    """The user's choices, and the `thresholds` that `calibrate` computes, as JSON can hold them.

    `thresholds` has a `LevelRange` under each screened channel's name, and by item the
    "zero_probabilities" of counts and the "rapid_guess_times". An absent entry flags nobody.
    """

    channels: tuple[Process, ...]
    drops_implausible: bool
    excludes_rapid_guesses: bool
    rapid_guess_fraction: float
    thresholds: Mapping[str, Any] = field(default_factory=dict)

    def describe(self) -> list[str]:
        """Return a line for each way in which screening changes the data."""
        lines = []
        if self.channels and self.drops_implausible:
            fields = " or ".join(channel.field for channel in self.channels)
            lines.append(f"a person's implausible {fields}: treated as missing")
        if self.excludes_rapid_guesses:
            limit = f"{self.rapid_guess_fraction:g} × the item's median time"
            lines.append(f"responses faster than {limit}: treated as missing")
        return lines

    def calibrate(self, data: Assessment) -> Self:
        """Return the screening with thresholds from `data`, which are matched to the model."""
        thresholds: dict[str, Any] = {}
        if data.times is not None:
            medians = _compute_item_medians(np.where(data.times > 0, data.times, np.nan), 0.0)
            thresholds["rapid_guess_times"] = (self.rapid_guess_fraction * medians).tolist()
        data = replace(self, thresholds=thresholds).apply(data).data
        for channel in self.channels if self.drops_implausible else ():
            log_values = channel.compute_log_values(data)
            if isinstance(channel, Fixations):
                counts = channel.observed(data)
                thresholds["zero_probabilities"] = _estimate_zero_probabilities(counts).tolist()
                log_values[_find_improbable_zeros(counts, thresholds["zero_probabilities"])] = (
                    np.nan
                )
            thresholds[channel.field] = LevelRange.estimate(log_values)._asdict()
        return replace(self, thresholds=thresholds)

    def find_implausible(self, channel: Process, data: Assessment) -> np.ndarray:
        """Return the mask of persons whose values in `channel` are implausible."""
        if not self.drops_implausible or channel.field not in self.thresholds:
            return np.zeros(len(data.persons), bool)
        level_range = LevelRange(**self.thresholds[channel.field])
        is_implausible = level_range.find_outliers(channel.compute_log_values(data))
        if isinstance(channel, Fixations):
            probabilities = self.thresholds["zero_probabilities"]
            is_implausible |= _find_improbable_zeros(channel.observed(data), probabilities)
        return is_implausible

    def apply(self, data: Assessment) -> ScreenedData:
        flags, columns = {}, {}
        if data.times is not None and "rapid_guess_times" in self.thresholds:
            is_rapid = data.times < self.thresholds["rapid_guess_times"]
            # Mostly rapid and implausible times suggest another unit, so those answers are kept.
            is_mostly_rapid = 2 * is_rapid.sum(1) > (data.times > 0).sum(1)
            is_rapid[is_mostly_rapid & self.find_implausible(CHANNELS["times"], data)] = False
            columns[RAPID_GUESS_COLUMN], flags[RAPID_GUESSES] = is_rapid.sum(1), is_rapid.any(1)
            if self.excludes_rapid_guesses:
                fields = ["responses", *(channel.field for channel in self.channels)]
                data = _set_missing(data, fields, is_rapid)
        for channel in self.channels:
            flags[format_implausible_flag(channel)] = mask = self.find_implausible(channel, data)
            data = _set_missing(data, [channel.field], mask[:, None])
        return ScreenedData(data, flags, columns)

    def add_warnings(self, data: Assessment) -> Assessment:
        """Return `data` with what screening finds. No text has a count, so all blocks share it."""
        flags = self.apply(data).flags
        warnings = [
            f"Some persons' {channel.field} are implausible ({channel.likely_fault}), so they are "
            f'treated as missing. Their rows have the flag "{format_implausible_flag(channel)}".'
            for channel in self.channels
            if flags[format_implausible_flag(channel)].any()
        ]
        notes = []
        if np.any(flags.get(RAPID_GUESSES, False)):
            treatment = (
                "They are treated as missing."
                if self.excludes_rapid_guesses
                else "To omit them, fit with exclude_rapid_guesses=True (--exclude-rapid-guesses)."
            )
            notes.append(
                f"The column {RAPID_GUESS_COLUMN} counts responses faster than "
                f"{self.rapid_guess_fraction:g} of the item's median time. {treatment}"
            )
        return replace(
            data,
            warnings=tuple(dict.fromkeys([*data.warnings, *warnings])),
            notes=tuple(dict.fromkeys([*data.notes, *notes])),
        )


def _set_missing(data: Assessment, fields: list[str], mask: np.ndarray) -> Assessment:
    if not mask.any():
        return data
    tables: dict[str, Any] = {
        name: np.where(
            mask, np.int8(MISSING) if name == "responses" else np.nan, getattr(data, name)
        )
        for name in fields
    }
    return replace(data, **tables)
