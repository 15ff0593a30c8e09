"""Reference implementations of the rules, and data simulated from them."""

import numpy as np
import pandas as pd
from scipy.special import expit

from cogdiag.condensation.api import corrected_terms

RULES = (
    "conjunctive",
    "disjunctive",
    "compensatory",
    "partially-conjunctive",
    "partially-disjunctive",
    "combined",
)


def list_subtask_names(subtask_count):
    return list("ABCDEFGHIJK"[:subtask_count])


def get_true_coefficients(rule, subtask_count):
    """Coefficients of the uncorrected terms."""
    if rule in ("conjunctive", "disjunctive"):
        return {"intercept": 0.2, rule: 0.65}
    products = {
        "compensatory": {},
        "partially-conjunctive": {"conjunctive": 1.2},
        "partially-disjunctive": {"disjunctive": 1.2},
        "combined": {"conjunctive": 1.4, "disjunctive": 0.7},
    }[rule]
    return (
        {"intercept": -1.6}
        | dict.fromkeys(list_subtask_names(subtask_count), 1.6 / subtask_count)
        | products
    )


def build_terms(scores):
    values = np.array(list(scores.values()))
    products = {"conjunctive": values.prod(0), "disjunctive": 1 - (1 - values).prod(0)}
    return {"intercept": np.ones(values.shape[1:])} | scores | products


def build_design_matrix(table, rule, scores):
    columns = pd.DataFrame(build_terms(scores))
    if rule == "combined":
        columns = columns.assign(**corrected_terms(scores))
    return columns[table["term"]]


def compute_probability(rule, coefficients, scores):
    columns = build_terms(scores)
    total = sum(value * columns[term] for term, value in coefficients.items())
    return total if rule in ("conjunctive", "disjunctive") else expit(total)


def draw_scores(rng, subtask_count, persons=200, items=12, binary=True):
    ability = rng.normal(size=(persons, 1))
    probabilities = [
        expit(0.6 * ability + rng.normal(0, 1.5, (persons, items))) for _ in range(subtask_count)
    ]
    tables = [rng.binomial(1, p).astype(float) if binary else p for p in probabilities]
    return dict(zip(list_subtask_names(subtask_count), tables, strict=True))


def simulate(rule, subtask_count, seed, persons=200, items=12, binary=True):
    """Return (composite, subtasks). Half of a person's rows share a uniform draw, so correlate."""
    rng = np.random.default_rng(seed)
    scores = draw_scores(rng, subtask_count, persons, items, binary)
    shared = rng.random((persons, items)) < 0.5
    uniforms = np.where(shared, rng.random((persons, 1)), rng.random((persons, items)))
    return (
        uniforms < compute_probability(rule, get_true_coefficients(rule, subtask_count), scores)
    ).astype(float), scores


def simulate_traits(seed, persons=300, items=12, correlation=0.0):
    """Whitely's model, with g = 0.2 and a = 0.85: the composite needs both Rasch subtasks."""
    rng = np.random.default_rng(seed)
    traits = rng.multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], persons).T
    difficulty = np.linspace(-2, 1, items)
    scores = {
        name: rng.binomial(1, expit(trait[:, None] - np.roll(difficulty, 2 * k))) * 1.0
        for k, (name, trait) in enumerate(zip("AB", traits, strict=True))
    }
    return rng.binomial(1, 0.2 + 0.65 * scores["A"] * scores["B"]) * 1.0, scores


def flatten_to_long(composite, scores):
    """Return (composite, subtasks, persons), with one value per row."""
    persons = np.indices(composite.shape)[0].ravel()
    return composite.ravel(), {name: table.ravel() for name, table in scores.items()}, persons
