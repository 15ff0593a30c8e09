"""Coverage conditions of the componential models. The data come from NumPy, not from cogdiag."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import expit

import cogdiag as cd
from cogdiag.data.assessment import Assessment
from cogdiag.models.base import Model
from coverage import Condition, TrueValues

RULES = ("a", "b", "c", "d")
RULE_EFFECTS = np.array([2.0, 0.0, 0.5, 1.0])
COMPONENTS = {"first": ["a", "b"], "second": ["c", "d"]}
ONE_COMPONENT_PATTERNS = "1000 0100 0010 0001 1100 0011 1010 0101 0000 1111 1001 0110"
TWO_COMPONENT_PATTERNS = "1000 0100 1100 0010 0001 0011 1000 0001 0110 1001 1110 0111"
TRAIT_CORRELATION = 0.5


@dataclass(frozen=True)
class Truth:
    """`difficulty` is the average item's. `slopes` is the range over items or components."""

    item_count: int = 40
    person_count: int = 100
    residual_sd: float = 0.6
    difficulty: float = 0.0
    slopes: tuple[float, float] = (1.0, 1.5)
    guessing: float = 0.2


def build_q(patterns: str, item_count: int) -> cd.QMatrix:
    rows = np.array([list(pattern) for pattern in patterns.split()], dtype=float)
    items = tuple(f"item{j}" for j in range(item_count))
    return cd.QMatrix(items, RULES, rows[np.arange(item_count) % len(rows)])


def draw_difficulties(
    weights: np.ndarray, effects: np.ndarray, truth: Truth, rng: np.random.Generator
) -> np.ndarray:
    predicted = weights @ effects
    return (
        truth.difficulty
        + predicted
        - predicted.mean()
        + rng.normal(0, truth.residual_sd, len(weights))
    )


def draw_traits(truth: Truth, rng: np.random.Generator) -> np.ndarray:
    covariance = [[1, TRAIT_CORRELATION], [TRAIT_CORRELATION, 1]]
    return rng.multivariate_normal([0, 0], covariance, truth.person_count)


def draw_responses(probabilities: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return (rng.random(probabilities.shape) < probabilities).astype(np.int8)


def generate_one_component(
    preset: str, truth: Truth, rng: np.random.Generator
) -> tuple[Model, Assessment, TrueValues]:
    q = build_q(ONE_COMPONENT_PATTERNS, truth.item_count)
    difficulties = draw_difficulties(q.weights, RULE_EFFECTS, truth, rng)
    slopes = rng.uniform(*truth.slopes, truth.item_count) if preset == "lltm-2pl" else 1
    responses = draw_responses(expit(slopes * (draw_traits(truth, rng)[:, :1] - difficulties)), rng)
    data = Assessment(np.arange(truth.person_count), q.items, responses)
    if preset == "rasch":
        return (
            cd.Rasch(q),
            data,
            {("difficulty", item, ""): b for item, b in zip(q.items, difficulties, strict=True)},
        )
    true_values = {
        ("rule_difficulty", rule, ""): x for rule, x in zip(RULES, RULE_EFFECTS, strict=True)
    }
    return (cd.LLTM2PL if preset == "lltm-2pl" else cd.LLTM)(q), data, true_values


def generate_two_components(
    preset: str, truth: Truth, rng: np.random.Generator
) -> tuple[Model, Assessment, TrueValues]:
    q, traits = build_q(TWO_COMPONENT_PATTERNS, truth.item_count), draw_traits(truth, rng)
    probabilities, true_values = np.ones((truth.person_count, truth.item_count)), {}
    component_slopes = rng.permutation(truth.slopes)
    for m, (label, rules) in enumerate(COMPONENTS.items()):
        weights, effects = q.weights[:, 2 * m : 2 * m + 2], RULE_EFFECTS[2 * m : 2 * m + 2]
        needs = weights.any(1)
        difficulties = draw_difficulties(weights[needs], effects, truth, rng)
        slopes = component_slopes[m]
        if preset == "gmltm-d":
            slopes = rng.uniform(*truth.slopes, 4)[weights[needs].astype(int) @ [1, 2]]
        probabilities[:, needs] *= expit(slopes * (traits[:, [m]] - difficulties))
        true_values |= {
            ("rule_difficulty", r, label): x for r, x in zip(rules, effects, strict=True)
        }
    if preset == "gmltm-d":
        probabilities = truth.guessing + (1 - truth.guessing) * probabilities
    data = Assessment(np.arange(truth.person_count), q.items, draw_responses(probabilities, rng))
    return (cd.GMLTMD if preset == "gmltm-d" else cd.MLTMD)(q, COMPONENTS), data, true_values


def generate_subtasks(
    preset: str, truth: Truth, rng: np.random.Generator
) -> tuple[Model, Assessment, TrueValues]:
    q, traits = build_q(ONE_COMPONENT_PATTERNS, truth.item_count), draw_traits(truth, rng)
    subtasks, true_values = {}, {}
    for m, (label, effects) in enumerate(
        {"first": RULE_EFFECTS, "second": RULE_EFFECTS[::-1]}.items()
    ):
        difficulties = draw_difficulties(q.weights, effects, truth, rng)
        subtasks[label] = draw_responses(expit(traits[:, [m]] - difficulties), rng)
        true_values |= {
            ("rule_difficulty", r, label): x for r, x in zip(RULES, effects, strict=True)
        }
    is_passed = np.all(list(subtasks.values()), axis=0)
    responses = draw_responses(np.where(is_passed, 0.9, truth.guessing), rng)
    data = Assessment(np.arange(truth.person_count), q.items, responses, subtasks=subtasks)
    return cd.MLTM(q), data, true_values


BASE = Truth()
DESIGNS = {
    "base": BASE,
    "1,000 persons, residual SD 0": replace(BASE, person_count=1000, residual_sd=0),
    "12 items, residual SD 0": replace(BASE, item_count=12, residual_sd=0),
    "12 items, 1,000 persons": replace(BASE, item_count=12, person_count=1000),
    "very easy": replace(BASE, difficulty=-2.5),
    "very hard": replace(BASE, difficulty=2.5),
}
SLOPES = {
    "slopes 0.5": replace(BASE, slopes=(0.5, 0.5)),
    "slopes 3, residual SD 0": replace(BASE, slopes=(3, 3), residual_sd=0),
    "slopes 0.5 to 3": replace(BASE, slopes=(0.5, 3)),
}
GUESSING = {"guessing 0.5": replace(BASE, guessing=0.5)}
TWO_CHOICE = {"guessing 0.5, 1,000 persons, residual SD 0": Truth(40, 1000, 0, guessing=0.5)}

# Each preset's generator, its truths, and the replications by method.
STUDIES = {
    "rasch": (generate_one_component, DESIGNS, {"nuts": 10}),
    "lltm": (generate_one_component, DESIGNS, {"nuts": 40, "ml": 100}),
    "lltm-2pl": (generate_one_component, DESIGNS | SLOPES, {"nuts": 25, "ml": 25}),
    "mltm-d": (generate_two_components, DESIGNS | SLOPES, {"nuts": 20}),
    "gmltm-d": (generate_two_components, DESIGNS | SLOPES | GUESSING | TWO_CHOICE, {"nuts": 20}),
    "mltm": (generate_subtasks, DESIGNS | GUESSING, {"nuts": 10}),
}
CONDITIONS = [
    Condition(name, preset, method, partial(generate, preset, truth), replications)
    for preset, (generate, truths, methods) in STUDIES.items()
    for method, replications in methods.items()
    for name, truth in truths.items()
]
