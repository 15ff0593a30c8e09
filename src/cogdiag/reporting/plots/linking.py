"""The condensation rules: their surfaces, their ranking and their predictions."""

import numpy as np
import pandas as pd
from scipy.special import expit

from cogdiag.condensation.residuals import find_misfitting_items
from cogdiag.condensation.result import Linking
from cogdiag.condensation.rules import GaussianLikelihood
from cogdiag.data.labels import find
from cogdiag.reporting.plots.canvas import Plot, label, panel
from cogdiag.reporting.plots.curves import contours
from cogdiag.reporting.plots.intervals import agreement, differences


def _rule(linking: Linking, rule: str | None) -> str:
    names = list(linking.fits)
    return linking.best if rule is None else names[find(rule, names, "rule", "The fitted rules")]


def link_surface(linking: Linking, rule: str | None = None) -> Plot:
    """The chance of success over the first two subtasks, under a rule or else the best one.

    Any other subtasks are held at one half.
    """
    x, y = np.meshgrid(*[np.linspace(0, 1, 31)] * 2)
    first, second = linking.subtasks[:2]
    scores = dict.fromkeys(linking.subtasks, 0.5) | {first: x.ravel(), second: y.ravel()}
    predicted = linking.predict(pd.DataFrame(scores), _rule(linking, rule))["predicted"].to_numpy()
    chance = expit(predicted) if linking.rows.likelihood == GaussianLikelihood() else predicted
    figure, axes = panel(label(first, 2.5), label(second, 2), trusted=linking.converged)
    contours(axes, x, y, chance.reshape(x.shape))
    return figure


def link_ranking(linking: Linking) -> Plot:
    """Each rule's held-out loss beyond the best rule's, with two standard errors either side."""
    table = linking.ranking()
    return differences(
        table["rule"], table["loss_diff"], table["diff_se"], "Extra loss per row", linking.converged
    )


def link_items(linking: Linking, rule: str | None = None) -> Plot:
    """Each item's observed composite against its prediction under a rule, or else the best one."""
    rule, table = _rule(linking, rule), linking.by_item()
    table = table[table["rule"] == rule]
    margin = table["upper"] - table["difference"]
    misfitting = find_misfitting_items(linking.rows, linking.fits[rule], linking.items)
    table = table.assign(flag=table["item"].isin(misfitting))
    table = table.assign(lower=table["predicted"] - margin, upper=table["predicted"] + margin)
    return agreement(list(table["item"]), table, "composite", trusted=linking.converged)
