"""The one way in: paths, frames and arrays become assessments, Q-matrices and scores."""

from collections.abc import Mapping
from typing import Any

from cogdiag.data.assessment import Assessment
from cogdiag.data.designs import read_components, read_q
from cogdiag.data.formats import Sheet
from cogdiag.data.hints import Hints, Several
from cogdiag.data.labels import refuse_duplicates
from cogdiag.data.responses import Request, read_whole, stream_assessment
from cogdiag.data.scores import Scores, gather_scores

__all__ = [
    "Scores",
    "read_assessment",
    "read_components",
    "read_q",
    "read_scores",
    "stream_assessment",
]


def read_assessment(
    responses: Any,
    *,
    times: Any = None,
    fixations: Any = None,
    subtasks: Mapping[str, Any] | None = None,
    key: Any = None,
    missing: Several = (),
    sheet: Sheet = None,
    columns: Mapping[str, str] | None = None,
    extras: Several = (),
    by_position: bool = False,
) -> Assessment:
    """Read responses, and any times, fixation counts and subtask responses that go with them.

    Args:
        responses: A path, a pandas or polars frame, or an array; wide or long.
        times: Response times, as such a table. It is matched to `responses` by person and item.
        fixations: Fixation counts, likewise.
        subtasks: Each subtask's responses by its name, likewise.
        key: The right answers, to score answers such as A to D: a table, a mapping or a list.
        missing: Codes that mean no answer, such as 9 or -99.
        sheet: The sheet or R object of the responses. Any path may also end in `#sheet`.
        columns: The column for a role that has an unusual label, as in `{"person": "code"}`. The
            roles are person and, in a long table, item, response, time, fixations and key.
        extras: Columns to carry to the output and never take for items.
        by_position: Match items by their order although their labels differ.

    Returns:
        The tables of persons × items, with `notes` on what was read and set aside.
    """
    hints = Hints.of(missing, columns, extras, by_position)
    return read_whole(responses, Request(hints, times, fixations, subtasks or {}, key, sheet))


def read_scores(
    composite: Any,
    subtasks: Mapping[str, Any],
    *,
    missing: Several = (),
    sheet: Sheet = None,
    columns: Mapping[str, str] | None = None,
    extras: Several = (),
    by_position: bool = False,
) -> Scores:
    """Read real-valued composite and subtask scores.

    Args:
        composite: The scores on the whole task: a path, a frame or an array; wide or long.
        subtasks: Each subtask's scores by its name, matched to `composite` by person and item.
        missing: Codes that mean no answer, such as 9 or -99.
        sheet: The sheet or R object of the composite scores. Any path may also end in `#sheet`.
        columns: The column for a role that has an unusual label, as in `{"person": "code"}`.
        extras: Columns that are never taken for items.
        by_position: Match items by their order although their labels differ.

    Returns:
        The scores as tables of persons × items, to pass to `link`.
    """
    refuse_duplicates(subtasks, "subtask", "subtasks")
    hints = Hints.of(missing, columns, extras, by_position)
    return gather_scores(composite, subtasks, sheet, hints)
