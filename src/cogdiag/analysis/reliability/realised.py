"""How well reported scores match persons' states, were those the states drawn from the posterior.

Over many draws this gives the posterior of the reliability and accuracy that were realised.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from cogdiag.analysis.arithmetic import ratio
from cogdiag.models.base import Model
from cogdiag.numerics.batches import Rows

TRAIT, ATTRIBUTE, WHOLE, PROFILE = "trait", "attribute", "whole profile", "profile"


def attributes(model: Model) -> tuple[str, ...]:
    return getattr(model, "attributes", ())


def measures(model: Model) -> pd.DataFrame:
    """The `level` and `name` of each value that `stated` and `Scores.realised` give."""
    rows = [(TRAIT, name) for name in model.traits] + [(ATTRIBUTE, k) for k in attributes(model)]
    return pd.DataFrame(rows + [(WHOLE, "")] * bool(attributes(model)), columns=["level", "name"])


def _columns(table: pd.DataFrame, names: tuple[str, ...], suffix: str = "") -> np.ndarray:
    return table[[name + suffix for name in names]].to_numpy(float)


def stated(model: Model, table: pd.DataFrame) -> np.ndarray:
    """Marginal reliabilities, then the accuracy of attributes and profile, from a person table."""
    spread = _columns(table, model.traits).var(0)
    error = (_columns(table, model.traits, "_sd") ** 2).mean(0)
    mastery = _columns(table, attributes(model), "_mastery")
    whole = [table["profile_probability"].mean()] if attributes(model) else []
    return np.r_[ratio(spread, spread + error), np.maximum(mastery, 1 - mastery).mean(0), whole]


@dataclass(frozen=True, eq=False)
class Scores:
    """What a person table reports: traits, each attribute's likelier verdict, and the profile."""

    traits: np.ndarray
    masters: np.ndarray
    profile: np.ndarray

    @classmethod
    def of(cls, model: Model, table: pd.DataFrame) -> Scores:
        masters = _columns(table, attributes(model), "_mastery") > 0.5
        profile = masters
        if attributes(model):
            profile = np.array([list(label.strip("[]")) for label in table["profile"]]) == "1"
        return cls(_columns(table, model.traits), masters, profile)

    def hits(self, states: Rows) -> np.ndarray:
        """Whose whole profile is right."""
        return (self.profile == states["profile"]).all(1)

    def realised(self, states: Rows) -> np.ndarray:
        true = states["traits"]
        reliable = 1 - ratio((true - self.traits).var(0), true.var(0))
        if "profile" not in states:
            return reliable
        right = (self.masters == states["profile"]).mean(0)
        return np.r_[reliable, right, self.hits(states).mean()]
