"""The data beside what a fitted model expects, and how precisely it measures.

Given a fit in place of its analysis, a plot runs that analysis first.
"""

import math
from textwrap import fill

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.ticker import MaxNLocator

import cogdiag
from cogdiag.analysis.checks.records import Check, PriorCheck
from cogdiag.analysis.reliability.records import Reliability
from cogdiag.data.labels import find
from cogdiag.errors import InputError
from cogdiag.fitting.result import Fit
from cogdiag.numerics.intervals import TAILS
from cogdiag.reporting.plots.canvas import (
    BLUE,
    MUTED,
    PALE,
    SERIES,
    Plot,
    dots,
    label,
    legend,
    panel,
    strokes,
)
from cogdiag.reporting.plots.curves import trait_title
from cogdiag.reporting.plots.intervals import MOST_ROWS, agreement, row_labels, rows_panel

_MOST_SCORES = 60


def item_fit(source: Fit | Check) -> Plot:
    """Each item's observed proportion correct against the model's, with its replicated range."""
    check = cogdiag.check(source) if isinstance(source, Fit) else source
    names = {"expected": "predicted", "replicated_lower": "lower", "replicated_upper": "upper"}
    table = check.items.rename(columns=names)
    return agreement(list(table["item"]), table, "proportion correct", trusted=check.converged)


def total_scores(source: Fit | Check) -> Plot:
    """How many persons have each total score, against the model's replicates.

    Where there are over 60 scores, neighbours are pooled, and have no range.
    """
    check = cogdiag.check(source) if isinstance(source, Fit) else source
    table = check.scores.loc[: check.scores.query("observed + upper > 0").index.max()]
    pooled = 1 if len(table) <= _MOST_SCORES else math.ceil(2 * len(table) / _MOST_SCORES)
    title = "Persons" if pooled == 1 else f"Persons per {pooled} scores"
    figure, axes = panel("Total score", title, height=2.3, legend_rows=1, trusted=check.converged)
    keys: list[tuple[Artist, str]] = []
    if pooled == 1:
        band = axes.fill_between(table["score"], table["lower"], table["upper"], color=PALE, lw=0)
        keys.append((band, "95% range"))
    groups = table.groupby(table["score"] // pooled)
    score, counts = groups["score"].mean().to_numpy(), groups.sum()
    [line] = axes.plot(score, counts["expected"].to_numpy(), c=BLUE, lw=1.2)
    seen = dots(axes, score, counts["observed"], SERIES[3], 3)
    legend(axes, [*keys, (line, "Predicted"), (seen, "Observed")], 3)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    axes.set_ylim(bottom=0)
    return figure


def predictive_p_values(source: Fit | Check) -> Plot:
    """Each item's posterior predictive p-value for its squared residuals, in each channel."""
    check = cogdiag.check(source) if isinstance(source, Fit) else source
    table = check.item_fit[check.item_fit["statistic"] == "residuals"]
    place, items = pd.factorize(table["item"])
    channels = table["channel"].unique()
    figure, axes, rows = rows_panel(
        row_labels(items),
        "Predictive p-value",
        legend_rows=math.ceil(len(channels) / 3),
        trusted=check.converged,
    )
    keys = []
    for n, channel in enumerate(channels):
        own, series = (table["channel"] == channel).to_numpy(), SERIES[n % len(SERIES)]
        drawn = dots(axes, table["p_value"][own], rows[place[own]], series)
        keys.append((drawn, label(channel.removeprefix("subtask:"), 0.7)))
    for limit in TAILS:
        axes.axvline(limit, c=MUTED, lw=0.7, ls="--")
    legend(axes, keys, 3)
    axes.set_xlim(-0.03, 1.03)
    return figure


def _along_traits(
    source: Fit | Reliability, column: str, title: str, component: str | None
) -> Plot:
    found = cogdiag.reliability(source) if isinstance(source, Fit) else source
    table = found.conditional
    if table.empty:
        raise InputError(f"{found.model} has no {title.lower()} curve: it classifies persons.")
    traits = list(table["trait"].unique())
    if component is not None:
        traits = [traits[find(component, traits, "component", "this fit")]]
    several = len(traits) > 1
    across = "θ" if several else trait_title(traits[0])
    figure, axes = panel(
        across, title, legend_rows=several * math.ceil(len(traits) / 2), trusted=found.converged
    )
    keys = []
    for n, trait in enumerate(traits):
        own, series = table[table["trait"] == trait], SERIES[n % len(SERIES)]
        if column == "estimate":
            axes.fill_between(own["value"], own["lower"], own["upper"], fc=series.colour, alpha=0.2)
        # Past the fourth trait the lines repeat, so they gain markers.
        style = series.dash + ("", "o", "s")[n // 4 % 3]
        [line] = axes.plot(
            *own[["value", column]].to_numpy().T, style, c=series.colour, lw=1.5, ms=3
        )
        keys.append((line, label(trait, 1)))
    if several:
        legend(axes, keys)
    axes.set_ylim(0, 1 if column == "estimate" else None)
    axes.set_xlim(np.min(table["value"]), np.max(table["value"]))
    return figure


def information(source: Fit | Reliability, component: str | None = None) -> Plot:
    """The test's information along each trait, or along one."""
    return _along_traits(source, "information", "Information", component)


def conditional_reliability(source: Fit | Reliability, component: str | None = None) -> Plot:
    """The reliability along each trait, or along one, with its 95% band."""
    return _along_traits(source, "estimate", "Reliability", component)


def prior_predictive(source: Fit | PriorCheck, channel: str = "responses") -> Plot:
    """The range that the priors give each summary of one channel, beside any observed value."""
    prior = cogdiag.check_priors(source) if isinstance(source, Fit) else source
    channels = list(prior.statistics["channel"].unique())
    own = channels[find(channel, channels, "channel", "these prior checks")]
    table = prior.statistics[prior.statistics["channel"] == own]
    return _prior([fill(name, 22) for name in table["statistic"]], table, "Value")


def prior_items(source: Fit | PriorCheck) -> Plot:
    """The range that the priors give each item's proportion correct, beside any observed one."""
    prior = cogdiag.check_priors(source) if isinstance(source, Fit) else source
    return _prior(row_labels(prior.items["item"]), prior.items, "Proportion correct")


def _prior(names: list[str], table: pd.DataFrame, title: str) -> Plot:
    figure, axes, place = rows_panel(names, title, legend_rows=1)
    band = strokes(axes, table[["lower", "upper"]], place[:, None], PALE, min(4, 120 / len(table)))
    size = 4 if len(table) <= MOST_ROWS else 2
    keys = [(band, "95% range"), (dots(axes, table["median"], place, size=size), "Median")]
    if table["observed"].notna().any():
        keys.append((dots(axes, table["observed"], place, SERIES[1], size), "Observed"))
    legend(axes, keys, 3)
    return figure
