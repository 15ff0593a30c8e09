"""The quadrature of a classification model."""

import math

import numpy as np

from cogdiag.models.classification.profiles import Profiles
from cogdiag.models.classification.structure import Maps
from cogdiag.numerics.compiling import array_tree, static
from cogdiag.numerics.constraints import Array
from cogdiag.numerics.quadrature import Accuracy, trapezoid_step
from cogdiag.numerics.space import Values

_SIZES = (48, 64, 96, 128, 192, 256, 384, 512, 768, 1024)
"""Few, so that similar fits share their compiled code."""
_NORMAL_ENOUGH = 3.1e-3
"""The tolerance above which a sampler may take ability, given the process data, to be normal."""


@array_tree
class Grid:
    """Equally spaced `ability` nodes, and `engagement` nodes in each person's own standard units.

    With `skewed`, ability given the process data is a mixture over the engagement nodes, and
    otherwise the normal of the same mean and variance. A person's likeliest profile is sought
    among a few that do best under the `anchor` parameters, taken from the `shortlist`.
    """

    ability: Array
    weights: Array
    engagement: Array
    anchor: Values
    shortlist: Array
    skewed: bool = static()
    single: bool = static()

    @property
    def dtype(self) -> type:
        return np.float32 if self.single else np.float64

    @property
    def step(self) -> Array:
        return self.ability[1] - self.ability[0]


def _process_information(parameters: Values, share: float) -> float:
    """About how much times and counts can say of ability, with room for higher correlations."""
    if "person_covariance" not in parameters:
        return 0.0
    precisions = [0.0]
    if "time_precision" in parameters:
        precisions.append((parameters["time_precision"] ** 2).sum())
    if "fixation_shape" in parameters:
        noise = np.exp(-parameters["visual_intensity"]) + 1 / parameters["fixation_shape"]
        precisions.append((1 / noise).sum())
    covariance, precision = parameters["person_covariance"], share * np.array(precisions)
    left = np.linalg.solve(np.eye(len(precision)) + covariance * precision, covariance)[0, 0]
    return math.sqrt((1 + covariance.diagonal() @ precision) / left) - 1 + (1 / left - 1) / 2


def _ability_nodes(parameters: Values, accuracy: Accuracy, items: int) -> np.ndarray:
    if "attribute_slope" not in parameters:
        return np.zeros(1)
    tolerance, slope = accuracy.tolerance, np.maximum(parameters["attribute_slope"], 2)
    information = (slope**2).sum() / 4 + _process_information(parameters, accuracy.answered / items)
    radius = 4 + 0.25 * math.log(1 / tolerance)
    wanted = 2 * radius / trapezoid_step(np.array(information), tolerance**2 / 10)
    return np.linspace(-radius, radius, next((n for n in _SIZES if n >= wanted), _SIZES[-1]))


def _engagement_nodes(tolerance: float, skewed: bool) -> np.ndarray:
    if not skewed:
        return np.linspace(-3.6, 3.6, 8)
    digits = round(math.log10(1 / tolerance))
    return np.linspace(-5.6, 5.6, 8 * max(digits - 1, 2))


def choose_grid(parameters: Values, accuracy: Accuracy, profiles: Profiles, maps: Maps) -> Grid:
    ability = _ability_nodes(parameters, accuracy, len(maps.lowest))
    weights = np.exp(-(ability**2) / 2) / np.exp(-(ability**2) / 2).sum()
    shortlist = np.arange(len(maps.class_of))
    if "person_covariance" not in parameters and len(shortlist) > 2 * len(maps.class_size):
        # Everyone then ranks a class's profiles alike, so only its first can come out on top.
        order = np.argsort(-profiles.mixed(parameters, ability, weights, maps), kind="stable")
        shortlist = order[np.unique(maps.class_of[order], return_index=True)[1]]
    skewed = not (accuracy.single and accuracy.tolerance > _NORMAL_ENOUGH)
    engagement = _engagement_nodes(accuracy.tolerance, skewed)
    return Grid(ability, weights, engagement, parameters, shortlist, skewed, accuracy.single)
