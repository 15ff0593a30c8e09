"""What each kind of export calls its columns, and how its rows make a trial's fixation count."""

import re
from dataclasses import dataclass
from typing import Literal

from cogdiag.data.labels import fold, positions
from cogdiag.data.table import Table

_EYELINK_PERSON = ("RECORDING_SESSION_LABEL", "DATA_FILE")
_TOBII_PERSON = ("Participant name", "ParticipantName", "Participant")
_TOBII_RECORDING = ("Recording name", "RecordingName", "Recording")
_EYELINK_ORDER = ("INDEX", "TRIAL_INDEX", "Trial_Index_", "TRIAL_LABEL")

# Columns that look right for a role and are not, with the reason.
MISLEADING = {
    "time": (("DURATION",), "the length of the recording, not the response time"),
    "item": (_EYELINK_ORDER, "the order of presentation, not the item"),
}


@dataclass(frozen=True)
class Export:
    """One kind of file. Each tuple lists a column's usual labels, of which the first found counts.

    `row` is what one row stands for, and `part` tells the rows of one trial apart. `trial` differs
    between two presentations of an item.
    """

    name: str
    row: Literal["trial", "fixation", "sample", "area"]
    person: tuple[str, ...] = ()
    item: tuple[str, ...] = ()
    fixations: tuple[str, ...] = ()
    part: tuple[str, ...] = ()
    trial: tuple[str, ...] = ()
    movement: tuple[str, ...] = ()


LONG_TABLE = Export("long table", "trial")
EYELINK_TRIALS = Export(
    "EyeLink trial report", "trial", _EYELINK_PERSON, fixations=("FIXATION_COUNT",)
)
EYELINK_FIXATIONS = Export(
    "EyeLink fixation report",
    "fixation",
    _EYELINK_PERSON,
    part=("CURRENT_FIX_INDEX", "CURRENT_FIX_START", "CURRENT_FIX_END"),
    trial=_EYELINK_ORDER[1:],
)
TOBII_SAMPLES = Export(
    "Tobii sample export",
    "sample",
    _TOBII_PERSON,
    item=("Presented Stimulus name", "MediaName", "StimuliName"),
    part=("FixationIndex", "Eye movement type index"),
    trial=_TOBII_RECORDING,
    movement=("Eye movement type", "GazeEventType"),
)
TOBII_METRICS = Export(
    "Tobii metrics export",
    "area",
    _TOBII_PERSON,
    item=("TOI",),
    fixations=("Number_of_fixations", "Number_of_whole_fixations"),
    part=("AOI",),
    trial=_TOBII_RECORDING,
)


def recognise(table: Table) -> Export:
    if any(fold(label).startswith("current_fix_") for label in table.labels):
        return EYELINK_FIXATIONS
    if first_of(table, TOBII_SAMPLES.part) is not None:
        return TOBII_SAMPLES
    if first_of(table, TOBII_METRICS.item) is not None:
        return TOBII_METRICS
    if first_of(table, _EYELINK_PERSON) is not None:
        return EYELINK_TRIALS
    return LONG_TABLE


def first_of(table: Table, labels: tuple[str, ...]) -> int | None:
    return next((place for place in positions(labels, table.labels) if place is not None), None)


def counts_within_area(label: str) -> bool:
    """Whether a Tobii metric is one area's share, as opposed to a total repeated on each row."""
    return re.fullmatch(r"number.of.(whole.)?fixations", fold(label)) is not None
