"""New persons scored against a fit, a block at a time."""

import warnings
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

import pandas as pd

from cogdiag.data.assessment import Assessment
from cogdiag.data.reading import stream_assessment
from cogdiag.errors import InputError
from cogdiag.fitting.result import Fit, require_fit
from cogdiag.models.registry import apply_level
from cogdiag.models.skills import check_level
from cogdiag.persons.posterior import Persons
from cogdiag.persons.table import person_table

_CELLS_AT_ONCE = 2_500_000


def block_rows(fit: Fit) -> int:
    """How many persons to read at once, so that neither their answers nor scores grow large."""
    return max(200, min(32_000, _CELLS_AT_ONCE // (len(fit.model.items) + len(fit.model.skills))))


def ahead[T](blocks: Iterator[T]) -> Iterator[T]:
    """Makes the next block in a thread while this one is used, which keeps every core busy."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, blocks, None)
        while (block := coming.result()) is not None:
            coming = pool.submit(next, blocks, None)
            yield block


def score_blocks(
    fit: Fit, blocks: Iterable[Assessment], level: float | None = None
) -> Iterator[tuple[Assessment, pd.DataFrame]]:
    """Each block as the model reads it, with the warnings so far, and its rows of scores."""
    doubts: dict[str, None] = {}
    calibration, largest = replace(fit.calibration, level=check_level(level)), 0
    for block in (block for block in blocks if len(block.persons)):
        data = fit.model.match(block, partial=True)
        doubts |= dict.fromkeys(data.warnings)
        data = replace(data, warnings=tuple(doubts))
        largest = max(largest, len(data.persons))
        yield data, person_table(Persons(calibration, data, largest), data, converged=fit.converged)
    if not largest:
        raise InputError("there is no person to score. Give at least one row of responses.")


def rescore_at_level(fit: Fit, level: float | None) -> Fit:
    """Return the fit as it would be had it been made with this mastery `level`."""
    if (model := apply_level(require_fit(fit).model, level)) is fit.model:
        return fit
    fit = replace(fit, model=model)
    if fit.data is None:
        return fit
    [(_, table)] = score_blocks(fit, [fit.data])
    return replace(fit, person_table=table)


def score(fit: Fit, new: Any, *, level: float | None = None) -> pd.DataFrame:
    """Score persons against a fit: the columns of `fit.persons()`, a row for each row given.

    Args:
        fit: From `fit` or `load`. It need not hold its own persons' data.
        new: An Assessment, or anything that `read_assessment` takes. Items are matched by label,
            and any subset of the fit's items and channels will do.
        level: The chance of success that counts as mastery of a component or rule. By default
            the fit's own.

    Returns:
        A table with a row for each person. Its `attrs["notes"]` say what was read and set aside.
    """
    require_fit(fit)
    tables = []
    blocks = ahead(stream_assessment(new, rows=block_rows(fit)))
    for data, table in score_blocks(fit, blocks, level):
        tables.append(table)
        notes, doubts = data.notes, data.warnings
    for text in (*fit.summary.problems, *doubts):
        warnings.warn(text, stacklevel=2)
    scores = pd.concat(tables, ignore_index=True)
    scores.attrs["notes"] = notes
    return scores
