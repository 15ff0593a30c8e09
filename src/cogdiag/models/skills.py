"""The things that a person can master, and where on a trait mastery begins."""

from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np

from cogdiag.data.labels import quoted
from cogdiag.errors import InputError
from cogdiag.models.channels import Bernoulli
from cogdiag.numerics.space import Values

DEFAULT_LEVEL = 2 / 3
"""The response probability of standard setting. One half is chance on a two-choice item."""
PUBLISHED_LEVEL = 0.5
_FARTHEST = 50.0


class Skill(NamedTuple):
    """`name` is unique in its model, and `items` is a (J,) mask of the items that use the skill.

    A component or a rule is mastered from a cutline on the trait numbered `trait`. An attribute
    is a state of its own, and has no trait. With `requires_identification`, a person whose answers
    do not identify the attribute gets the verdict "undecided".

    A rule's `coefficient` is its index in `rule_difficulty`. Its cutline is that of the easiest of
    its `reference_items`, which are rows of the design, or else the average over its `items`. It
    is a skill only if one of its `tested_coefficients`, if it has any, is clearly positive, and
    its reference item is clearly harder than the easiest of any `baseline_items`. A column of Q
    that can't be a skill on its own is not `is_judged`: its column of the person table is empty.
    """

    name: str
    kind: Literal["component", "rule", "attribute"]
    items: np.ndarray
    trait: int | None = None
    requires_identification: bool = False
    coefficient: int | None = None
    reference_items: np.ndarray | None = None
    tested_coefficients: tuple[int, ...] = ()
    baseline_items: np.ndarray | None = None
    is_judged: bool = True

    @property
    def column(self) -> str:
        """Its column in the person table."""
        return f"{self.name}_mastery"


def check_level(level: Any) -> float | None:
    """Return a mastery level as a float. None stands for the default."""
    if level is not None and (not isinstance(level, Real) or not 0 < float(level) < 1):
        raise InputError(
            f"level is {quoted(level)}. Give the chance of success that counts as mastery, "
            "above 0 and below 1."
        )
    return None if level is None else float(level)


def predict_difficulties(draws: Values, design_rows: np.ndarray) -> np.ndarray:
    """Return the (..., rows) difficulties, without residuals, of items with these `design_rows`."""
    names = [name for name in ("rule_difficulty", "intercept") if name in draws]
    return np.concatenate([draws[name] for name in names], axis=-1) @ design_rows.T


def cutline(slope: np.ndarray, difficulty: np.ndarray, level: float) -> np.ndarray:
    """The θ at which the mean of σ(a (θ − b)) over the last axis equals `level`.

    Newton's method, kept inside a shrinking bracket. Curves too flat to reach the level give a
    cutline beyond every person.
    """
    theta = np.clip(difficulty.mean(-1), -_FARTHEST, _FARTHEST)
    low, high = np.full_like(theta, -_FARTHEST), np.full_like(theta, _FARTHEST)
    for _ in range(60):
        p = Bernoulli(slope * (theta[..., None] - difficulty)).mean
        excess = p.mean(-1) - level
        if ((np.abs(excess) < 1e-12) | (high - low < 1e-9)).all():
            break
        low, high = np.where(excess <= 0, theta, low), np.where(excess >= 0, theta, high)
        newton = theta - excess / np.maximum((slope * p * (1 - p)).mean(-1), 1e-100)
        theta = np.where((low <= newton) & (newton <= high), newton, (low + high) / 2)
    return theta
