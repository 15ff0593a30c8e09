"""Mastery and strategies, over all persons."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.collections import PolyCollection

import cogdiag
from cogdiag.errors import InputError
from cogdiag.fitting.result import Fit
from cogdiag.reporting.plots.canvas import (
    BLUE,
    ORANGE,
    SERIES,
    Plot,
    Series,
    dots,
    legend,
    panel,
    strokes,
)
from cogdiag.reporting.plots.intervals import row_labels, rows_panel

if TYPE_CHECKING:
    from cogdiag.analysis.diagnosis import Diagnosis
    from cogdiag.analysis.strategies import Strategies


def _stacked(table: pd.DataFrame, styles: Sequence[Series], title: str, trusted: bool) -> Plot:
    """A bar for each row, in a part for each column."""
    columns = 3 if table.shape[1] == 3 else 2
    figure, axes, place = rows_panel(
        row_labels(table.index),
        title,
        legend_rows=math.ceil(table.shape[1] / columns),
        trusted=trusted,
    )
    ends = np.pad(table.to_numpy(float).cumsum(1), [(0, 0), (1, 0)])
    y, keys = place[:, None] + [-0.34, -0.34, 0.34, 0.34], []
    for n, (name, style) in enumerate(zip(table.columns, styles, strict=False)):
        corners = np.stack([ends[:, [n, n + 1, n + 1, n]], y], axis=-1)
        bars = PolyCollection(list(corners), fc=style.colour, ec="white", lw=0.4, hatch=style.hatch)
        keys.append((axes.add_collection(bars), str(name).capitalize()))
    legend(axes, keys, columns)
    axes.set_xlim(0, max(ends.max(), 1))
    return figure


def mastery(source: Fit | Diagnosis) -> Plot:
    """For each skill, the shares of persons who are masters, undecided and non-masters."""
    diagnosis = cogdiag.diagnose(source) if isinstance(source, Fit) else source
    if diagnosis.skills.empty:
        raise InputError(
            "this model judges no mastery without a level. Plot `diagnose(fit, level=...)`."
        )
    counts = diagnosis.skills.set_index("skill")[["master", "undecided", "non-master"]]
    styles = [SERIES[0]._replace(colour=colour) for colour in (BLUE, "#d5dbe2", ORANGE)]
    shares = 100 * counts / len(diagnosis.persons)
    return _stacked(shares, styles, "Persons (%)", diagnosis.converged)


def mastery_by_strategy(source: Fit | Strategies) -> Plot:
    """The share of masters of each attribute among each strategy's users, with 95% intervals."""
    found = cogdiag.strategies(source) if isinstance(source, Fit) else source
    groups, attributes = (
        found.mastery.groupby("strategy", sort=False),
        found.attributes["attribute"],
    )
    figure, axes = panel(
        "Share of masters",
        row_labels(attributes),
        height=max(0.11 * (len(groups) + 0.5) * len(attributes), 1),
        legend_rows=len(groups) // 2,
        trusted="flag" not in found.mastery,
    )
    keys = []
    for n, (name, own) in enumerate(groups):
        place = np.arange(len(own)) + 0.75 * ((n + 0.5) / len(groups) - 0.5)
        strokes(axes, own[["lower", "upper"]], place[:, None], SERIES[n].colour, 0.9)
        keys.append((dots(axes, own["estimate"], place, SERIES[n]), name.capitalize()))
    legend(axes, keys)
    axes.set_xlim(-0.02, 1.02)
    return figure


def profiles_by_strategy(source: Fit | Strategies) -> Plot:
    """How many persons are classified into each of the commonest profiles, by strategy."""
    found = cogdiag.strategies(source) if isinstance(source, Fit) else source
    counts = found.profiles.pivot(index="profile", columns="strategy", values="persons")
    counts = counts[found.groups["strategy"]].rename(index=lambda name: name.strip("[]"))
    return _stacked(counts, SERIES, "Persons", "flag" not in found.profiles)
