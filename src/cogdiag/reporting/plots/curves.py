"""Items and persons along the traits."""

import numpy as np
from matplotlib.axes import Axes
from scipy.special import expit

from cogdiag.data.labels import find
from cogdiag.errors import InputError
from cogdiag.fitting.result import Fit
from cogdiag.models.traits.model import TraitModel
from cogdiag.reporting.plots.canvas import (
    BLUE,
    FONT,
    INK,
    MUTED,
    ORANGE,
    PALE,
    Plot,
    compact,
    label,
    legend,
    panel,
    strokes,
)

_SHADES = ("#f7fafd", "#e3eef7", "#c9def0", "#a6c8e5", "#7fb0d8")


def _number(fit: Fit, component: str | None) -> int:
    """The place of a component among the traits; of the first, if none is named."""
    return 0 if component is None else find(component, fit.model.traits, "component", "this fit")


def trait_title(name: str) -> str:
    return f"θ ({label(name, 1.8)})"


def _span(fit: Fit, m: int, points: int) -> np.ndarray:
    return np.linspace(-3.5, 3.5, points) * np.linalg.norm(fit.estimate["trait_factor"][m]).clip(1)


def item_curves(fit: Fit) -> tuple[np.ndarray, np.ndarray]:
    """(J, M) slopes and difficulties. A slope is 0 where the item doesn't need the component."""
    if not isinstance(fit.model, TraitModel):
        raise InputError(f"{fit.summary.model} has no item curves along a trait to plot.")
    return fit.model.item_curves(fit.estimate)


def _items(fit: Fit, m: int) -> tuple[np.ndarray, np.ndarray]:
    slope, difficulty = (each[:, m] for each in item_curves(fit))
    return slope[slope != 0], difficulty[slope != 0]


def characteristic_curves(fit: Fit, component: str | None = None) -> Plot:
    """Each item's chance of passing one component, without guessing, at the estimates."""
    m = _number(fit, component)
    slope, difficulty = np.unique(_items(fit, m), axis=1)[..., None]
    theta = _span(fit, m, 57)
    figure, axes = panel(
        trait_title(fit.model.traits[m]), "Chance of passing", trusted=fit.converged
    )
    crowded = len(slope) > 40
    style = (BLUE, 0.3, 0.45) if crowded else (BLUE, 1, 0.85)
    strokes(axes, theta, expit(slope * (theta - difficulty)), *style)
    axes.set(xlim=theta[[0, -1]], ylim=(0, 1.02))
    return figure


def contours(axes: Axes, x: np.ndarray, y: np.ndarray, chance: np.ndarray) -> None:
    """Chances of success over a plane, as shaded bands with labelled edges."""
    edges = np.linspace(0, 1, len(_SHADES) + 1)
    axes.contourf(x, y, chance, edges, colors=_SHADES)
    if crossed := [edge for edge in edges[1:-1] if chance.min() < edge < chance.max()]:
        lines = axes.contour(x, y, chance, crossed, colors=BLUE, linewidths=0.8)
        axes.clabel(lines, fmt="%.1f", fontsize=FONT, colors=INK)
    axes.grid(False)


def surface(fit: Fit, item: str) -> Plot:
    """An item's chance of a right answer over the first two components that it needs.

    Any others are held at their mean.
    """
    j = find(item, fit.model.items, "item", "this fit")
    pair = np.flatnonzero(item_curves(fit)[0][j])[:2]
    if len(pair) < 2:
        raise InputError("a surface needs an item with two components. Plot its curve instead.")
    x, y = np.meshgrid(*(_span(fit, int(m), 36) for m in pair))
    traits = np.zeros((x.size, len(fit.model.traits)))
    traits[:, pair] = np.column_stack([x.ravel(), y.ravel()])
    chance = fit.model.channels(fit.estimate, {"traits": traits})["responses"].mean[:, j]
    across, up = (trait_title(fit.model.traits[m]) for m in pair)
    figure, axes = panel(across, up, trusted=fit.converged)
    contours(axes, x, y, np.reshape(chance, x.shape))
    return figure


def person_item_map(fit: Fit, component: str | None = None) -> Plot:
    """The persons' scores above, and the items' difficulties below, on one component's scale."""
    m = _number(fit, component)
    fit.require_data("map them")
    assert fit.person_table is not None
    difficulty, trait = _items(fit, m)[1], fit.model.traits[m]
    scores = fit.person_table[trait].to_numpy()[fit.person_table["answered"] > 0]
    # An item whose slope is near zero can have any difficulty, and would flatten the rest.
    reach = 2 * _span(fit, m, 2)[1]
    difficulty = difficulty.clip(-reach, reach)
    edges = np.histogram_bin_edges(np.concatenate([scores, difficulty]), 24)
    figure, axes = panel(trait_title(trait), "Count", legend_rows=1, trusted=fit.converged)
    above, below = (np.histogram(values, edges)[0] for values in (scores, difficulty))
    # Items are far fewer than persons, so each half has its own scale.
    scale = 0.6 * above.max() / below.max()
    persons = axes.stairs(above, edges, fill=True, color=PALE)
    items = axes.stairs(-scale * below, edges, fill=True, color=ORANGE)
    axes.axhline(0, c=MUTED, lw=0.6)
    peaks = np.array([below.max(), 0, above.max()])
    axes.set_yticks(peaks * np.array([-scale, 1, 1]), [compact(peak) for peak in peaks])
    legend(axes, [(persons, "Persons"), (items, "Items")])
    return figure
