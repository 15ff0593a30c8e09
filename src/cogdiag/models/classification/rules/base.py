"""What an item rule is."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cogdiag.numerics.constraints import Array


@dataclass(frozen=True)
class ItemRule:
    """Sorts the patterns of an item's required attributes into groups of equal success.

    `group` takes (patterns, required attributes) booleans and numbers each pattern's group: from
    0 for no mastery, without gaps, to the highest for full mastery. A `two_groups` rule has an
    intercept and an interaction, which can join the item hierarchy.
    """

    name: str
    equation: str
    group: Callable[[np.ndarray], Array]
    two_groups: bool
