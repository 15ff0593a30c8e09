"""A study's figures against the sample size, and the ranks of a calibration."""

import math
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from cogdiag.data.labels import find
from cogdiag.errors import InputError
from cogdiag.numerics.intervals import Z95
from cogdiag.reporting.plots.canvas import (
    BLUE,
    GRID,
    MUTED,
    RED,
    SERIES,
    Plot,
    compact,
    dots,
    label,
    legend,
    panel,
    strokes,
)
from cogdiag.studies import ranks

if TYPE_CHECKING:
    from cogdiag.studies.result import Study

_MOST_TICKS = 7


def _by_size(
    study: Study, table: pd.DataFrame, value: str, title: str, reference: float | None
) -> tuple[Plot, Axes]:
    """A line for each model, with 95% Monte Carlo intervals."""
    models = list(study.plan.models)
    rows = math.ceil(table["model"].nunique() / 2) if len(models) > 1 else 0
    figure, axes = panel("Persons", title, height=1.7, legend_rows=rows)
    sizes, entries = study.convergence["persons"].unique(), []
    span = max(np.ptp(np.log(sizes)), 1.0)
    for model, own in table.groupby("model", sort=False):
        place = models.index(model)
        series = SERIES[place % len(SERIES)]
        # Models stand slightly apart, so that their intervals don't hide each other.
        x = np.log(own["persons"].to_numpy()) + 0.018 * span * (place - (len(models) - 1) / 2)
        y, error = own[value].to_numpy(), Z95 * own[f"{value}_se"].to_numpy()
        axes.plot(x, y, c=series.colour, ls=series.dash, lw=1.1)
        strokes(axes, x[:, None], np.column_stack([y - error, y + error]), series.colour, 0.9)
        entries.append((dots(axes, x, y, series), label(model, 1.2)))
    shown = sizes[:: math.ceil(len(sizes) / _MOST_TICKS)]
    axes.set_xticks(np.log(shown), list(map(compact, shown)))
    axes.set_xlim(np.log(sizes[0]) - 0.1 * span, np.log(sizes[-1]) + 0.1 * span)
    if reference is not None:
        axes.axhline(reference, c=MUTED, lw=0.8, ls=":")
    if rows:
        legend(axes, entries)
    return figure, axes


def _rows(table: pd.DataFrame, column: str, wanted: str) -> pd.DataFrame:
    known = table[column].unique().tolist() if len(table) else []
    return table[table[column] == known[find(wanted, known, column, "this study")]]


def study_error(study: Study, parameter: str) -> Plot:
    """The RMSE of one kind of parameter."""
    table = _rows(study.overview, "parameter", parameter)
    figure, axes = _by_size(study, table, "rmse", "RMSE", None)
    axes.set_ylim(bottom=0)
    return figure


def study_coverage(study: Study, parameter: str) -> Plot:
    """How often the 95% intervals of one kind of parameter hold the truth."""
    table = _rows(study.overview, "parameter", parameter)
    figure, axes = _by_size(study, table, "coverage", "Coverage", 0.95)
    axes.set_ylim(max(0, min(0.8, axes.get_ylim()[0])), 1.005)
    return figure


def study_persons(study: Study, measure: str, name: str = "") -> Plot:
    """One row of `person_recovery`, such as "profile_accuracy", or "rmse" of "ability"."""
    table = _rows(_rows(study.person_recovery, "measure", measure), "name", name)
    title = "RMSE" if measure == "rmse" else measure.rpartition("_")[2].capitalize()
    target = study.targets.get(name if measure == "rmse" else measure.removesuffix("_accuracy"))
    return _by_size(study, table, "value", title, target)[0]


def rank_uniformity(study: Study) -> Plot:
    """Each quantity's cumulative ranks less the uniform's, and the band that should hold all."""
    if not len(tests := study.calibration):
        raise InputError('this study has no ranks. Run one with kind="calibration".')
    figure, axes = panel("Rank of the true value", "Excess cumulative share", legend_rows=1)
    size = int(tests["ranks"].map(len).min())
    edges = np.concatenate([[0], ranks.EDGES, [1]])

    def excess(shares: np.ndarray) -> np.ndarray:
        return np.pad(shares - ranks.EDGES, [(0, 0), (1, 1)])

    limits = excess(np.array(ranks.band(size, ranks.LEVEL / len(tests))) / size)
    entries: list[tuple[Artist, str]] = [
        (axes.fill_between(edges, *limits, color=GRID, lw=0), "Allowed")
    ]
    lines = excess(np.array([ranks.cumulative_counts(each) / len(each) for each in tests["ranks"]]))
    fails = (tests["p_adjusted"] <= ranks.LEVEL).to_numpy()
    kinds = ((~fails, BLUE, 0.5, 0.5, "Uniform"), (fails, RED, 1.3, 1.0, "Not uniform"))
    for chosen, colour, width, alpha, name in kinds:
        if chosen.any():
            entries.append((strokes(axes, edges, lines[chosen], colour, width, alpha), name))
    axes.grid(False)
    axes.set_xlim(0, 1)
    legend(axes, entries, 3)
    return figure
