"""The person table's columns for mastery, profile and strategy."""

from typing import Any

import numpy as np
import pandas as pd

from cogdiag.models.classification.process import Process, strategy_names
from cogdiag.models.classification.structure import Structure, profile_label, profile_number
from cogdiag.numerics.space import Values


def mastery_columns(structure: Structure, expectations: Values) -> dict[str, Any]:
    attributes, chance = structure.attributes, expectations["candidate_probability"]
    best = np.take_along_axis(expectations["candidates"], chance.argmax(1)[:, None], axis=1)
    numbers, which = np.unique(np.rint(best[:, 0]).astype(int), return_inverse=True)
    labels = [profile_label(profile) for profile in structure.maps.profiles[numbers]]
    mastery, is_open = expectations["mastery"].clip(0, 1), expectations["rests_on_prior"] >= 0.5
    return {
        **{f"{name}_mastery": mastery[:, k] for k, name in enumerate(attributes)},
        "profile": pd.array(labels, dtype="str").take(which),
        "profile_probability": chance.max(1).clip(0, 1),
        **{f"{name}_rests_on_prior": is_open[:, k] for k, name in enumerate(attributes)},
    }


def strategy_column(strategy: str) -> str:
    """The column that holds each person's probability of this strategy."""
    return f"{strategy.replace('-', '_')}_probability"


def strategy_of(traits: np.ndarray) -> np.ndarray:
    """Each person's place in `strategy_names`, from (n, traits) with ability first."""
    return profile_number(traits[:, 1:] <= 0)


def true_columns(
    structure: Structure, channels: tuple[Process, ...], states: Values
) -> dict[str, Any]:
    """The mastery, profile and strategy of persons whose states are known."""
    mastered = states["profile"].astype(int)
    _, first, which = np.unique(profile_number(mastered), return_index=True, return_inverse=True)
    columns = {f"{name}_mastery": mastered[:, k] for k, name in enumerate(structure.attributes)}
    columns["profile"] = np.array([profile_label(row) for row in mastered[first]])[which]
    if channels:
        columns["strategy"] = np.array(strategy_names(channels))[strategy_of(states["traits"])]
    return columns


def strategy_columns(channels: tuple[Process, ...], expectations: Values) -> dict[str, Any]:
    """`strategy` goes by posterior means, and is empty for a person without any process data."""
    names = strategy_names(channels)
    place = np.where(expectations["recorded"].any(1), strategy_of(expectations["traits"]), -1)
    chance = expectations["strategy"].clip(0, 1)
    return {
        "strategy": pd.array([*names, ""], dtype="str").take(place),
        **{strategy_column(name): chance[:, s] for s, name in enumerate(names)},
    }
