"""Accuracy, times and fixations by item, and the traits behind them. No plot tells who is who."""

import numpy as np
import pandas as pd

from cogdiag.data.assessment import Assessment
from cogdiag.data.labels import find
from cogdiag.errors import InputError
from cogdiag.fitting.result import Fit
from cogdiag.models.classification.process import strategy_names
from cogdiag.reporting.plots.canvas import (
    BLUE,
    MUTED,
    PALE,
    SERIES,
    Plot,
    dots,
    legend,
    panel,
    strokes,
)
from cogdiag.reporting.plots.intervals import row_labels, rows_panel

MOST_POINTS = 1000
_MOST_SUMMARISED = 20_000


def _some(count: int, most: int) -> np.ndarray:
    return np.random.default_rng(0).choice(count, min(count, most), replace=False)


def by_item(data: Assessment, channel: str = "responses") -> Plot:
    """Each item's proportion correct, or the spread of its log times or fixation counts.

    Beyond 20,000 persons, a random 20,000 stand for them all.
    """
    titles = {"responses": "Proportion correct", "times": "Log time", "fixations": "Fixations"}
    held = [name for name in titles if getattr(data, name) is not None]
    channel = held[find(channel, held, "channel", "these data")]
    values = pd.DataFrame(getattr(data, channel)[_some(len(data.persons), _MOST_SUMMARISED)])
    figure, axes, place = rows_panel(row_labels(data.items), titles[channel], legend_rows=1)
    size = min(4, 160 / len(place) + 1)
    if channel == "responses":
        legend(axes, [(dots(axes, values.where(values >= 0).mean(), place, size=size), "Mean")])
        axes.set_xlim(-0.02, 1.02)
        return figure
    values = np.log(values) if channel == "times" else values
    spread = values.quantile([0.05, 0.25, 0.5, 0.75, 0.95]).to_numpy().T
    most = strokes(axes, spread[:, [0, 4]], place[:, None], BLUE, size / 6)
    half = strokes(axes, spread[:, [1, 3]], place[:, None], PALE, size * 1.4)
    median = dots(axes, spread[:, 2], place, size=size)
    legend(axes, [(median, "Median"), (half, "50%"), (most, "90%")], 3)
    return figure


def ability_against(fit: Fit, trait: str) -> Plot:
    """Persons' ability against their "speed" or "engagement", marked by strategy.

    Beyond 1,000 persons, a random 1,000 are drawn.
    """
    fit.require_data("plot them")
    assert fit.person_table is not None
    table, (ability, *others) = fit.person_table, fit.model.traits or ("",)
    if "strategy" not in table:
        raise InputError(f"{fit.summary.model} models neither times nor fixations.")
    trait = others[find(trait, others, "trait", "this fit")]
    # In the order of the file, the points could be matched to the persons.
    table = table.iloc[_some(len(table), MOST_POINTS)].sort_values(trait)
    names = strategy_names(fit.model.process)  # type: ignore[attr-defined]
    figure, axes = panel(
        trait.capitalize(), "Ability", legend_rows=len(names) // 2, trusted=fit.converged
    )
    axes.axvline(0, c=MUTED, lw=0.6)
    keys, size = [], 4 if len(table) <= 200 else 2.6
    for name, series in zip(names, SERIES, strict=False):
        own = table[table["strategy"] == name]
        keys.append((dots(axes, own[trait], own[ability], series, size), name.capitalize()))
    legend(axes, keys)
    return figure
