"""The fits to compare: named, and shown to be of the same data."""

from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import combinations

import numpy as np

from cogdiag.analysis.channels import channel_tables
from cogdiag.analysis.sample import get_screened_data
from cogdiag.data.assessment import Assessment
from cogdiag.data.labels import quoted
from cogdiag.errors import InputError
from cogdiag.fitting.result import Fit, require_fit

FEWEST_DRAWS = 100


def _names(fits: list[Fit]) -> list[str]:
    """Each preset's name. Duplicates add the form or method where those differ, then a number."""
    names = []
    for own in (fit.summary for fit in fits):
        same = [fit.summary for fit in fits if fit.summary.model == own.model]
        published = own.published and not all(other.published for other in same)
        ml = own.method == "ml" and any(other.method != "ml" for other in same)
        names.append(own.model + "-published" * published + "-ml" * ml)
    counts = Counter(names)
    return [
        f"{name}-{names[: i + 1].count(name)}" if counts[name] > 1 else name
        for i, name in enumerate(names)
    ]


def _difference(one: Assessment, other: Assessment, *, same_responses: bool) -> str | None:
    if not same_responses:
        if one.responses.shape == other.responses.shape:
            return "their persons, items or responses differ"
        sizes = [f"{len(d.persons):,} persons × {len(d.items):,} items" for d in (one, other)]
        return " against ".join(sizes)
    if min(len(channel_tables(one)), len(channel_tables(other))) == 1:
        return None
    ours, theirs = (
        channel_tables(data.select(one.items).take(data.persons.argsort())) for data in (one, other)
    )
    for name in ours:
        if name in theirs and not np.array_equal(ours[name], theirs[name], equal_nan=True):
            return f"their {quoted(name)} tables differ"
    return None


def entries(given: Iterable[Fit] | Mapping[str, Fit]) -> dict[str, Fit]:
    """The fits by name, or a refusal to compare them."""
    if isinstance(given, str) or not isinstance(given, Iterable):
        raise InputError("give a list of fits to compare, such as `compare([first, second])`.")
    fits = list(given.values() if isinstance(given, Mapping) else given)
    if not fits:
        raise InputError("there is no fit to compare. Give two or more.")
    data = [require_fit(fit).require_data("be compared") for fit in fits]
    names = list(map(str, given)) if isinstance(given, Mapping) else _names(fits)
    hashes = [each.fingerprint() for each in data]
    for a, b in combinations(range(len(fits)), 2):
        if reason := _difference(data[a], data[b], same_responses=hashes[a] == hashes[b]):
            raise InputError(
                f"{quoted(names[a])} and {quoted(names[b])} are fits to different data: {reason}. "
                "Fit every model to the same responses."
            )
    if len({(get_screened_data(fit, "be compared").responses >= 0).sum() for fit in fits}) > 1:
        raise InputError(
            "these fits exclude different responses as rapid guesses. Fit every model with the "
            "same exclude_rapid_guesses (--exclude-rapid-guesses) and rapid_guess_fraction."
        )
    for name, fit in zip(names, fits, strict=True):
        if (draws := fit.summary.chains * fit.summary.draws) < FEWEST_DRAWS:
            raise InputError(
                f"{quoted(name)} has {draws} draws, and a comparison needs {FEWEST_DRAWS}. Fit it "
                "with more."
            )
    return dict(zip(names, fits, strict=True))
