"""Reliability in plain words."""

import pandas as pd

from cogdiag.analysis.reliability.realised import ATTRIBUTE, TRAIT, WHOLE
from cogdiag.data.labels import listing, quoted

ADEQUATE = 0.7
"""Below this, a score or a classification is too weak for decisions about individuals."""


def about_traits(marginal: pd.DataFrame) -> list[str]:
    return [
        f"{quoted(trait)} has a marginal reliability of {value:.2f} ({lower:.2f} to {upper:.2f})"
        + (": too low for decisions about individuals." if value < ADEQUATE else ".")
        for trait, value, lower, upper in marginal.itertuples(index=False)
    ]


def about_classification(classification: pd.DataFrame) -> list[str]:
    if classification.empty:
        return []
    each = classification[classification["level"] == ATTRIBUTE]
    whole = classification[classification["level"] == WHOLE].iloc[0]
    found = [
        f"Single attributes are classified correctly for {each['estimate'].min():.0%} to "
        f"{each['estimate'].max():.0%} of persons, and the whole profile for "
        f"{whole['estimate']:.0%} ({whole['lower']:.0%} to {whole['upper']:.0%})."
    ]
    if len(weak := each["name"][each["estimate"] < ADEQUATE]):
        found.append(f"Mastery of {listing(weak)} is too uncertain for decisions on individuals.")
    return found


def about_priors(table: pd.DataFrame, attributes: tuple[str, ...]) -> list[str]:
    """Where the items can't tell profiles apart, accuracy is as true as the population model."""
    if not (open_ended := [k for k in attributes if table[f"{k}_rests_on_prior"].mean() > 0.1]):
        return []
    return [
        f"For many persons the items can't decide {listing(open_ended)}. There, the stated "
        "accuracy rests on the assumed distribution of profiles, and may be too high."
    ]


def about_channels(channels: pd.DataFrame) -> list[str]:
    """For each channel, its gain on the whole profile and on the first trait."""
    found = []
    for channel, own in channels.groupby("channel", sort=False):
        whole, trait = (own[own["level"] == level].iloc[0] for level in (WHOLE, TRAIT))
        found.append(
            f"With the {channel}, whole-profile accuracy goes from {whole['without']:.2f} to "
            f"{whole['estimate']:.2f} (a gain of {whole['lower']:z.2f} to {whole['upper']:z.2f}), "
            f"and the reliability of {quoted(trait['name'])} from {trait['without']:.2f} to "
            f"{trait['estimate']:.2f}."
        )
    return found
