"""A fit's estimates, and the chains that gave them."""

import math

import numpy as np
import pandas as pd
from matplotlib.lines import Line2D

from cogdiag.data.labels import find
from cogdiag.errors import InputError
from cogdiag.fitting.result import Fit
from cogdiag.reporting.plots.canvas import SERIES, Plot, label, legend, panel, strokes
from cogdiag.reporting.plots.intervals import forest
from cogdiag.reporting.wording import words

_TRACED, _TRACED_DRAWS = 5, 200


def row_names(rows: pd.DataFrame) -> list[str]:
    """The names in part of the parameter table, with their components if there are several."""
    if rows["component"].nunique() < 2:
        return list(rows["name"])
    pairs = zip(rows["name"], rows["component"], strict=True)
    return [f"{name} ({of})" if of and of != name else name for name, of in pairs]


def estimates(fit: Fit, parameter: str) -> Plot:
    """Every value of one kind in `fit.parameters()`, such as "guessing", with its 95% interval."""
    table = fit.parameter_table
    kinds = list(table["parameter"].unique())
    kind = kinds[find(parameter, kinds, "parameter", f"this {fit.summary.model} fit")]
    rows = table[table["parameter"] == kind]
    signed = rows["lower"].min() < 0 or kind == "rule_difficulty"
    return forest(
        row_names(rows), rows, words(kind), reference=0 if signed else None, trusted=fit.converged
    )


def rule_difficulties(fit: Fit) -> Plot:
    """What each rule adds to an item's difficulty, with its 95% interval."""
    return estimates(fit, "rule_difficulty")


def traces(fit: Fit) -> Plot:
    """The chains of the five parameters with the smallest effective sample sizes."""
    if not fit.sampler_statistics:
        raise InputError("a maximum likelihood fit has no chains to trace. Fit by NUTS.")
    # Items that share a parameter repeat it in the table.
    worst = fit.parameter_table.drop_duplicates("ess").nsmallest(_TRACED, "ess")
    names = [
        "\n".join([label(row.parameter.replace("_", " "), 1.1), label(name, 1.1)])
        for row, name in zip(worst.itertuples(), row_names(worst), strict=True)
    ]
    figure, axes = panel(
        "Draw", names, height=0.45 * len(names), legend_rows=1, trusted=fit.converged
    )
    kept = np.arange(0, fit.summary.draws, math.ceil(fit.summary.draws / _TRACED_DRAWS))
    draws = {name: values[:, kept] for name, values in fit.draws.items()}
    values = np.moveaxis(fit.model.select(draws, "nuts")[..., worst.index], -1, 0)
    values = values - values.min((1, 2), keepdims=True)
    lanes = np.arange(len(worst))[:, None, None] + 0.42
    lanes = lanes - 0.84 * values / np.maximum(values.max((1, 2), keepdims=True), 1e-300)
    for chain in range(fit.summary.chains):
        strokes(axes, kept + 1, lanes[:, chain], SERIES[chain % len(SERIES)].colour, 0.45, 0.85)
    keys = [Line2D([], [], c=series.colour) for series in SERIES[: fit.summary.chains]]
    legend(axes, [(key, f"Chain {n + 1}") for n, key in enumerate(keys)], 4)
    axes.grid(False)
    axes.set_xlim(0, fit.summary.draws)
    return figure
