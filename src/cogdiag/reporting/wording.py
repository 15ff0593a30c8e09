"""Numbers, names and estimates, as a sentence or a cell gives them."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from cogdiag.data.labels import quoted


def number(value: float, digits: int = 2) -> str:
    """With a true minus sign, and a dash where there is no value."""
    if value is None or not math.isfinite(value):
        return "–"
    return f"{value:z,.{digits}f}".replace("-", "−")


def percent(share: float) -> str:
    """Never rounded to none or all."""
    if not math.isfinite(share):
        return "–"
    return "<1%" if 0 < share < 0.005 else ">99%" if 0.995 <= share < 1 else f"{share:.0%}"


def span(lower: float, upper: float, digits: int = 2) -> str:
    known = math.isfinite(lower) and math.isfinite(upper)
    return f"{number(lower, digits)} to {number(upper, digits)}" if known else "no interval"


def stated(row: Mapping[str, float]) -> str:
    """An estimate as a sentence gives it."""
    interval = span(row["lower"], row["upper"])
    return f"{number(row['estimate'])} ({'95% interval ' * (' to ' in interval)}{interval})"


def describe_explained_share(share: Any, names_trait: bool) -> str:
    """Return a sentence on one row of `compute_explained_shares`."""
    component = f" in {quoted(share.trait)}" if names_trait else ""
    return (
        f"The rules explain {percent(share.estimate)} of the variance in difficulty{component} "
        f"(95% interval {percent(share.lower)} to {percent(share.upper)})."
    )


def named(labels: Iterable[object], most: int = 5) -> str:
    """As in "a", "b" and "c", or the first few and how many more."""
    names = [quoted(label) for label in labels]
    if len(names) > most + 1:
        names[most:] = [f"{len(names) - most:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def words(name: str) -> str:
    """One of our own names, such as trait_sd, as a heading."""
    return name.replace("_", " ").capitalize().replace("Rmse", "RMSE").replace(" sd", " SD")
