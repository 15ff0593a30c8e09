"""Coverage conditions for the mastery rates of the six default classification models.

Data come from plain NumPy code that shares nothing with the models, and never from their priors.
"""

from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations, cycle, islice

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

import cogdiag as cd
from cogdiag.models.base import Model
from cogdiag.models.registry import PRESETS
from coverage import Condition, TrueValues

Range = tuple[float, float]

HIGHER_ORDER_PRESETS = ("ho-dina", "jrt-dina", "mj-dina")
MAX_REPLICATIONS = {"nuts": 40, "ml": 20}
NODES, WEIGHTS = np.polynomial.hermite_e.hermegauss(81)
WEIGHTS = WEIGHTS / WEIGHTS.sum()
TRAIT_COVARIANCE = np.array([[1, -0.15, 0.12], [-0.15, 0.16, -0.1], [0.12, -0.1, 0.12]])
"""Of ability, speed and engagement."""


@dataclass(frozen=True)
class Design:
    """`rates` repeat over the attributes, and `slopes` are spread evenly over them.

    With `is_chain`, each attribute is a prerequisite of the next, and the rates fall from 0.9
    to 0.1. Each item's guessing and slip are uniform in their ranges.
    """

    attribute_count: int = 4
    item_count: int = 20
    person_count: int = 100
    rates: tuple[float, ...] = (0.9, 0.1)
    slopes: Range = (1.0, 2.0)
    is_chain: bool = False
    guessing: Range = (0.1, 0.25)
    slip: Range = (0.05, 0.2)


BASE = Design()
DESIGNS = {
    "base": BASE,
    "3 attributes": replace(BASE, attribute_count=3),
    "7 attributes": replace(BASE, attribute_count=7),
    "10 attributes, 40 items": replace(BASE, attribute_count=10, item_count=40),
    "12 items": replace(BASE, item_count=12),
    "40 items": replace(BASE, item_count=40),
    "1,000 persons": replace(BASE, person_count=1000),
    "hierarchy": replace(BASE, is_chain=True),
    "hierarchy, 1,000 persons": replace(BASE, is_chain=True, person_count=1000),
    "guessing 0.5": replace(BASE, guessing=(0.5, 0.5)),
    "very easy": replace(BASE, rates=(0.9,), guessing=(0.4, 0.6), slip=(0.01, 0.05)),
    "very hard": replace(BASE, rates=(0.1,), guessing=(0.01, 0.05), slip=(0.3, 0.5)),
}
SLOPE_DESIGNS = {
    "slopes 0.5": replace(BASE, slopes=(0.5, 0.5)),
    "slopes 3": replace(BASE, slopes=(3.0, 3.0)),
}


def build_q(design: Design) -> np.ndarray:
    """Return two single-attribute items for each attribute, then items for pairs, nearest first."""
    identity = np.eye(design.attribute_count)
    pairs = sorted(combinations(range(len(identity)), 2), key=lambda pair: pair[1] - pair[0])
    rows = [*identity, *identity, *(identity[k] + identity[m] for k, m in pairs)]
    return np.array(list(islice(cycle(rows), design.item_count)))


def solve_difficulty(slope: float, rate: float) -> float:
    """Return the λ for which the mean of σ(slope · θ − λ) over θ ~ N(0, 1) is `rate`."""
    return brentq(lambda value: expit(slope * NODES - value) @ WEIGHTS - rate, -20, 20)


def draw_profiles(
    design: Design, ability: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return the (person_count, attribute_count) profiles, and the population's mastery rates."""
    if design.is_chain:
        # One logistic residual for all of a person's attributes nests their masters.
        rates = np.linspace(0.9, 0.1, design.attribute_count)
        slopes = np.full(design.attribute_count, np.mean(design.slopes))
        residuals = rng.logistic(size=(len(ability), 1))
    else:
        rates = np.resize(design.rates, design.attribute_count)
        slopes = np.linspace(*design.slopes, design.attribute_count)
        residuals = rng.logistic(size=(len(ability), design.attribute_count))
    difficulties = list(map(solve_difficulty, slopes, rates, strict=True))
    return np.outer(ability, slopes) + residuals > difficulties, rates


def draw_responses(
    design: Design, rule: str, q: np.ndarray, profiles: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    share = profiles @ q.T / q.sum(1)
    gain = {
        "dina": share == 1,
        "dino": share > 0,
        "gdina": share ** rng.uniform(0.5, 2.5, len(q)),
    }[rule]
    guessing, slip = rng.uniform(*design.guessing, len(q)), rng.uniform(*design.slip, len(q))
    return (rng.random(gain.shape) < guessing + (1 - slip - guessing) * gain).astype(np.int8)


def generate_data(
    preset: str, design: Design, rng: np.random.Generator
) -> tuple[Model, cd.Assessment, TrueValues]:
    q, shape = build_q(design), (design.person_count, design.item_count)
    items = tuple(f"item{j + 1}" for j in range(design.item_count))
    attributes = tuple(f"a{k + 1}" for k in range(design.attribute_count))
    model = PRESETS[preset](cd.QMatrix(items, attributes, q))
    traits = rng.multivariate_normal(np.zeros(3), TRAIT_COVARIANCE, design.person_count)
    profiles, rates = draw_profiles(design, traits[:, 0], rng)
    responses = draw_responses(design, PRESETS[preset].rule, q, profiles, rng)
    mean_counts = np.exp(rng.normal(3, 0.4, design.item_count) + traits[:, 2:])
    channels = {
        "times": rng.lognormal(rng.normal(3, 0.4, design.item_count) - traits[:, 1:2], 0.5, shape),
        "fixations": rng.negative_binomial(6, 6 / (6 + mean_counts)).astype(float),
    }
    persons = np.arange(design.person_count).astype(str)
    data = cd.Assessment(persons, items, responses, **{k: channels[k] for k in model.reads[1:]})
    labels = [("mastery_rate", name, "") for name in attributes]
    return model, data, dict(zip(labels, rates, strict=True))


def count_replications(preset: str, design: Design) -> int:
    """Return fewer replications where a fit takes longer."""
    if design.attribute_count == 10:
        return 5
    is_large = design.person_count > 100 or design.attribute_count > 4
    if preset in ("jrt-dina", "mj-dina"):
        return 6 if is_large else 12
    return 15 if is_large else 40


CONDITIONS = [
    Condition(
        name,
        preset,
        method,
        partial(generate_data, preset, design),
        min(count_replications(preset, design), MAX_REPLICATIONS[method]),
    )
    for method in ("nuts", "ml")
    for preset in ("dina", "dino", "gdina", *HIGHER_ORDER_PRESETS)
    for name, design in (
        DESIGNS | (SLOPE_DESIGNS if preset in HIGHER_ORDER_PRESETS else {})
    ).items()
]
