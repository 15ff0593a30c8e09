"""The two ways in which estimates are drawn: a row each, or against their predictions."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from cogdiag.reporting.plots.canvas import (
    BLUE,
    FONT,
    INK,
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

MOST_ROWS = 40
"""With more rows than this, they lose their labels."""


def row_labels(names: Sequence[str]) -> list[str]:
    """Labels that `rows_panel` won't show aren't worth measuring."""
    return [label(name) if len(names) <= MOST_ROWS else "" for name in names]


def rows_panel(
    labels: Sequence[str], title: str, *, legend_rows: int = 0, trusted: bool = True
) -> tuple[Plot, Axes, np.ndarray]:
    """A panel with a row for each label, or numbered rows if there are many; and their places."""
    count = len(labels)
    if count > MOST_ROWS:
        figure, axes = panel(title, "Position", legend_rows=legend_rows, trusted=trusted)
        return figure, axes, np.arange(1, count + 1)
    height = max(count * (0.3 if count <= 8 else 0.2 if count <= 16 else 0.135), 0.8)
    figure, axes = panel(title, labels, height=height, legend_rows=legend_rows, trusted=trusted)
    axes.grid(axis="y", color="#f0f3f6", linewidth=0.6)
    return figure, axes, np.arange(count)


def forest(
    names: Sequence[str],
    table: pd.DataFrame,
    title: str,
    *,
    reference: float | None = None,
    trusted: bool = True,
) -> Plot:
    """A row for each name, from the table's `estimate`, `lower` and `upper`; sorted, if many."""
    figure, axes, place = rows_panel(row_labels(names), title, trusted=trusted)
    colour, size = BLUE, 4.8
    if len(names) > MOST_ROWS:
        table, colour, size = table.sort_values("estimate"), PALE, 2.2
    if reference is not None:
        axes.axvline(reference, c=MUTED, lw=0.8)
    strokes(axes, table[["lower", "upper"]], place[:, None], colour, 1.2)
    dots(axes, table["estimate"], place, size=size)
    return figure


def agreement(names: Sequence[str], table: pd.DataFrame, what: str, *, trusted: bool) -> Plot:
    """`observed` against `predicted`, with the model's range, `lower` to `upper`, and a `flag`."""
    figure, axes = panel(
        f"Predicted {what}", f"Observed {what}", height=2.3, legend_rows=1, trusted=trusted
    )
    observed, predicted = table["observed"].to_numpy(), table["predicted"].to_numpy()
    outside, size = table["flag"].to_numpy(), 4 if len(table) <= 100 else 2.5
    axes.axline((predicted[0], predicted[0]), slope=1, c=MUTED, lw=0.7)
    band = strokes(axes, predicted[:, None], table[["lower", "upper"]], PALE, size / 2.5)
    inside = dots(axes, predicted[~outside], observed[~outside], size=size)
    beyond = dots(axes, predicted[outside], observed[outside], SERIES[1], size)
    legend(axes, [(band, "95% range"), (inside, "Fits"), (beyond, "Misfits")], 3)
    low, high = np.array([axes.get_xlim(), axes.get_ylim()]).T
    axes.set(xlim=(low.min(), high.max()), ylim=(low.min(), high.max()))

    span, named = high.max() - low.min(), []  # type: ignore[var-annotated]
    for i in np.argsort(-np.abs(observed - predicted) * outside)[: min(outside.sum(), 4)]:
        if all(abs(observed[i] - other) > span / 16 for other in named):
            side = -1 if predicted[i] > low.min() + 0.6 * span else 1
            at = (predicted[i] + side * span / 60, observed[i])
            align = "left" if side > 0 else "right"
            text = axes.text(*at, label(names[i], 0.9), size=FONT - 1, c=INK, ha=align, va="center")
            text.set(bbox={"fc": "white", "lw": 0, "alpha": 0.7, "pad": 0.3}, zorder=4)
            named.append(observed[i])
    return figure


def differences(
    names: pd.Series, difference: pd.Series, error: pd.Series, title: str, trusted: bool
) -> Plot:
    """Distances from the best of several, with two standard errors either side."""
    limits = {"lower": difference - 2 * error, "upper": difference + 2 * error}
    table = pd.DataFrame({"estimate": difference} | limits)
    return forest(list(names), table, title, reference=0, trusted=trusted)
