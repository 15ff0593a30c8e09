"""A comparison in plain words."""

from collections.abc import Mapping

import pandas as pd

from cogdiag.analysis.comparison.loo import Loo
from cogdiag.core.messages import Message
from cogdiag.data.labels import counted, listing, quoted

LOO_RELIABILITY = "loo_reliability"
"""The code of the findings on whether LOO can be trusted."""

_SMALL = 4
"""A difference in elpd below this is unimportant, and its standard error is unreliable."""


def about_ranking(table: pd.DataFrame, unit: str, difference: str, error: str) -> list[str]:
    if len(table) < 2:
        return []
    ranked = table.sort_values(difference, ascending=False, kind="stable")
    best, others = ranked["model"].iloc[0], ranked.iloc[1:]
    close = others["model"][-others[difference] < (2 * others[error]).clip(lower=_SMALL)]
    second = others.iloc[0]
    lead = (
        f"{quoted(best)} predicts {unit} best, ahead of {quoted(second['model'])} by "
        f"{-second[difference]:,.1f} (standard error {second[error]:,.1f})"
    )
    if close.empty:
        return [f"{lead}: clearly better than every other model."]
    return [f"{lead}, but these data can't tell it from {listing(close)}."]


def about_pareto(found: Mapping[str, Loo]) -> list[str]:
    doubts = [
        f"LOO is unreliable for {quoted(name)}: Pareto k is above {loo.limit:.2f} for "
        f"{counted(loo.high, 'person')}, a sign of undue influence. Its elpd is likely too high."
        for name, loo in found.items()
        if loo.high
    ]
    return [Message(LOO_RELIABILITY, "warning", text) for text in doubts] or [
        Message(LOO_RELIABILITY, "note", "LOO is reliable: no person's Pareto k is too high.")
    ]


def about_rules(explained: pd.DataFrame) -> list[str]:
    """One sentence for all the models that share a set of rules."""
    found = []
    for _, alike in explained.groupby(explained["estimate"].astype(float).round(9), sort=False):
        _, terms, share, lower, upper, adjusted = alike.iloc[0]
        fair = (
            "" if pd.isna(adjusted) else f"; {adjusted:.0%} adjusted for {counted(terms, 'term')}"
        )
        found.append(
            f"The rules of {listing(alike['model'])} explain {share:.0%} ({lower:.0%} to "
            f"{upper:.0%}) of the variance of the Rasch difficulties{fair}."
        )
    return found
