"""The layout of normal random effects in a flat position."""

from typing import NamedTuple

import numpy as np


class RandomEffects(NamedTuple):
    """R effects in G groups, each group with its own SD, around a linear predictor.

    The likelihood depends on the P coefficients and the effects only through
    `design @ coefficients + effects`.
    """

    indices: np.ndarray
    """(R,) coordinates of the effects."""
    groups: np.ndarray
    """(R,) the group of each effect."""
    sd_indices: np.ndarray
    """(G,) coordinates of the SDs."""
    coefficient_indices: np.ndarray
    """(P,) coordinates of the coefficients."""
    coefficient_groups: np.ndarray
    """(P,) the group whose effects each coefficient predicts; -1 for none."""
    design: np.ndarray
    """(R, P)"""
    degrees_of_freedom: np.ndarray
    """(G,) each group's effects minus its coefficients."""
    sd_parameter: str
    """The name under which the SDs are reported, a row for each group."""
    coefficient_parameters: tuple[str, ...]
    """The names under which the coefficients are reported, with their group's component."""
