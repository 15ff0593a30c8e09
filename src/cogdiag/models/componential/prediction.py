"""The parameters and proportions correct of items that the fit has not seen."""

from dataclasses import replace
from typing import Any

import jax
import numpy as np
from scipy.special import ndtri

from cogdiag.data.qmatrix import QMatrix
from cogdiag.models.componential.design import Component, resolve_components
from cogdiag.models.componential.model import Componential
from cogdiag.numerics import quadrature
from cogdiag.numerics.compiling import compiled
from cogdiag.numerics.constraints import Array
from cogdiag.numerics.space import Values


@compiled
def _proportions(equations: Any, draws: Values, z: Array, weights: Array) -> Array:
    def one(at: Values) -> Array:
        return jax.nn.sigmoid(equations.curves(at, at["trait_factor"] @ z, None)[0]) @ weights

    return jax.lax.map(one, draws)


def _population(traits: int) -> tuple[np.ndarray, np.ndarray]:
    if traits <= 2:
        z, log_weights = quadrature.ball_grid(np.full(traits, 0.5 if traits > 1 else 0.15), 4.5)
    else:
        z, log_weights = ndtri(quadrature.lattice(traits, 1024) + 0.5 / 1024), np.zeros(1024)
    return z, np.exp(log_weights - np.logaddexp.reduce(log_weights))


def _from_donors(values: np.ndarray, donors: np.ndarray, uniform: np.ndarray) -> np.ndarray:
    """In each draw, the value of one of the fitted items that are marked as `donors`."""
    places = np.flatnonzero(donors)
    return values[np.arange(len(values)), places[(uniform * len(places)).astype(int)]]


def _slopes(
    fitted: np.ndarray, component: Component, new: np.ndarray, shared: bool, uniform: np.ndarray
) -> np.ndarray:
    """(draws, new items). Where a rule pattern shares a slope, a new item with it does too."""
    alike = [component.needs & (component.weights == row).all(1) & shared for row in new]
    return np.column_stack(
        [_from_donors(fitted, same if same.any() else component.needs, uniform) for same in alike]
    )


def check_items(model: Componential, q: QMatrix) -> None:
    resolve_components(q, model.components)


def draw_items(
    model: Componential, q: QMatrix, draws: Values, rng: np.random.Generator
) -> dict[tuple[str, str], np.ndarray]:
    components = [component for component in model.difficulties.components if component]
    weights = [c.weights_of(dict(zip(q.rules, q.weights.T, strict=True))) for c in components]
    needs = np.column_stack([terms.any(1) | (len(weights) == 1) for terms in weights])
    count = len(draws["guessing"])
    # Shuffled quantiles have less Monte Carlo error than independent numbers.
    quantiles = np.tile((np.arange(count) + 0.5) / count, (1 + len(weights), 1))
    uniform, *others = rng.permuted(quantiles, axis=1)
    rules = np.split(draws["rule_difficulty"], np.cumsum([len(c.terms) for c in components]), 1)
    difficulty = np.stack([eta @ w.T for eta, w in zip(rules, weights, strict=False)], axis=-1)
    if "intercept" in draws:
        difficulty[..., [c.intercept for c in components]] += draws["intercept"][:, None]
    if "residual_sd" in draws:
        difficulty += (draws["residual_sd"] * ndtri(others).T)[:, None]
    slopes = [
        _slopes(draws["discrimination"][..., m], component, w, model.slopes == "pattern", uniform)
        for m, (component, w) in enumerate(zip(components, weights, strict=True))
    ]
    guessing = _from_donors(draws["guessing"], np.full(len(model.items), True), uniform)
    parameters = {
        "difficulty": difficulty,
        "discrimination": np.stack(slopes, axis=-1),
        "guessing": np.repeat(guessing[:, None], len(q.items), axis=1),
        "trait_factor": draws["trait_factor"],
    }
    equations = replace(model.equations("nuts"), needs=needs.astype(float))  # type: ignore[type-var]
    proportions = _proportions(equations, parameters, *_population(len(weights)))
    return {
        ("difficulty", component.label): np.where(needs[:, m], difficulty[..., m], np.nan)
        for m, component in enumerate(components)
    } | {("proportion_correct", ""): proportions}
