"""The one shape that all plots share: a small panel that reads on a phone and in a journal column.

Margins come from the labels' widths, because a layout engine would cost more than the drawing.
Series differ in lightness and in marker, dash or hatch, never in hue alone.
"""

import io
import warnings
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path
from matplotlib.ticker import MaxNLocator

from cogdiag.data.labels import printable

INK, MUTED, GRID = "#1c2430", "#5b6675", "#e4e8ed"
BLUE, PALE, ORANGE, RED = "#14568f", "#b5cfe6", "#dd7a12", "#a3201b"
WIDTH, FONT = 3.7, 8.0
"""Inches, and points."""

# A browser sets the text in the page's own font. All of these are narrower than matplotlib's.
_FONTS = "<style>text{font-family:-apple-system,'Segoe UI',Arial,sans-serif!important}</style>"


class Series(NamedTuple):
    colour: str
    marker: str
    dash: str
    hatch: str


SERIES = (
    Series(BLUE, "o", "-", ""),
    Series(ORANGE, "s", "--", "////"),
    Series("#7fb8dd", "^", "-.", ""),
    Series(INK, "D", ":", "...."),
)


class Plot(Figure):
    """A figure that a notebook displays without pyplot."""

    def _repr_svg_(self) -> str:
        """The same figure always gives the same text, in which labels stay text."""
        out, unstamped = io.StringIO(), dict.fromkeys(("Creator", "Date", "Format", "Type"))
        with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "cogdiag"}), _any_script():
            self.savefig(out, format="svg", metadata=unstamped)
        text = out.getvalue()
        return text[text.index("<svg") :].replace("<defs>", f"<defs>{_FONTS}", 1)


def own_settings() -> AbstractContextManager[None]:
    """Within this, the user's matplotlib settings, such as a dark theme or TeX, don't apply."""
    return mpl.rc_context({k: v for k, v in mpl.rcParamsDefault.items() if k != "backend"})


def _any_script() -> warnings.catch_warnings:
    """Matplotlib warns of characters that its font lacks. The browser's fonts have them."""
    return warnings.catch_warnings(action="ignore", category=UserWarning)


def width_of(text: str) -> float:
    """In inches."""
    with _any_script():
        font = FontProperties(size=FONT)
        return text_to_path.get_text_width_height_descent(text, font, False)[0] / 72


def label(text: object, room: float = 1.4) -> str:
    """A user's text, cut in the middle to fit `room` inches, and never read as mathematics."""
    whole = shown = printable(text)
    keep = min(len(whole), 80)
    while keep > 2 and (len(shown) > 80 or width_of(shown) > room):
        keep -= 2
        shown = f"{whole[: (keep + 1) // 2]}…{whole[-(keep // 2) :]}"
    return shown.replace("$", r"\$")


def compact(value: float, _place: object = None) -> str:
    """A tick's number, short enough for the margin."""
    size, text = abs(value), f"{round(value, 9):zg}"
    if size >= 10_000:
        text = f"{value / 1e3:.3g}k" if size < 999_500 else f"{value / 1e6:.3g}M"
    return text.replace("-", "−")


def panel(
    x: str,
    y: str | Sequence[str] = "",
    *,
    height: float = 2.1,
    legend_rows: int = 0,
    trusted: bool = True,
) -> tuple[Plot, Axes]:
    """One axes, `height` inches tall. `y` is its title, or labels for rows 0, 1, ..."""
    left = 0.56 if isinstance(y, str) else 0.14 + max(map(width_of, "\n".join(y).split("\n")))
    bottom, top = 0.46, 0.1 + 0.18 * legend_rows + 0.18 * (not trusted)
    whole = bottom + height + top
    figure = Plot(figsize=(WIDTH, whole), dpi=150, facecolor="white")
    figure.set_layout_engine("none")
    axes = figure.add_axes((left / WIDTH, bottom / whole, 1 - (left + 0.2) / WIDTH, height / whole))
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.spines["bottom"].set(color=MUTED, linewidth=0.6)
    axes.tick_params(labelsize=FONT, labelcolor=MUTED, color=MUTED, width=0.6, length=2.5)
    axes.tick_params(axis="y", length=0)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(compact)
    # Titles at fixed places: matplotlib would otherwise measure every tick to place them.
    figure.text(0.5 + (left - 0.2) / WIDTH / 2, 0.07 / whole, x, size=FONT, c=INK, ha="center")
    if isinstance(y, str):
        middle = (bottom + height / 2) / whole
        figure.text(0.03, middle, y, size=FONT, c=INK, rotation=90, ha="center", va="center")
    else:
        axes.set_yticks(np.arange(len(y)), y, color=INK)
        axes.set_ylim(len(y) - 0.4, -0.6)
    axes.xaxis.set_label_coords(0.5, -0.2)
    axes.yaxis.set_label_coords(-0.15, 0.5)
    axes.set_title("", y=1)
    axes.grid(axis="y" if isinstance(y, str) else "x", color=GRID, linewidth=0.6)
    axes.set_axisbelow(True)
    if not trusted:
        warning = "Not converged: do not trust this plot"
        figure.text(0.5, 1 - 0.14 / whole, warning, size=FONT, c=RED, weight="bold", ha="center")
    return figure, axes


def legend(axes: Axes, entries: Iterable[tuple[Artist, str]], columns: int = 2) -> None:
    """Above the axes, in the rows that `panel` left for it."""
    handles, labels = zip(*entries, strict=True)
    axes.legend(
        handles,
        labels,
        loc="lower right",
        bbox_to_anchor=(1, 1.01),
        ncols=columns,
        fontsize=FONT,
        frameon=False,
        borderpad=0,
        borderaxespad=0.2,
        handlelength=1.6,
        handletextpad=0.5,
        columnspacing=1.2,
        labelspacing=0.35,
    )


def dots(axes: Axes, x: object, y: object, series: Series = SERIES[0], size: float = 4) -> Artist:
    """Markers as one line, which is several times quicker than a scatter."""
    [line] = axes.plot(np.asarray(x), np.asarray(y), series.marker, c=series.colour, zorder=3)
    line.set(markersize=size, markeredgewidth=0)
    return line


def strokes(
    axes: Axes, x: object, y: object, colour: str, width: float, alpha: float = 1
) -> Artist:
    """A line through each row of `x` and `y`, all as one path."""
    rows = np.stack(np.broadcast_arrays(np.asarray(x, float), np.asarray(y, float)))
    across, up = np.pad(rows, [(0, 0), (0, 0), (0, 1)], constant_values=np.nan).reshape(2, -1)
    return axes.plot(across, up, c=colour, lw=width, alpha=alpha, solid_capstyle="butt")[0]
