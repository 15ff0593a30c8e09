"""The user's half of any model with correlated normal traits."""

import math
from abc import abstractmethod
from collections.abc import Mapping
from itertools import combinations
from typing import Any

import numpy as np

from cogdiag.data.labels import fold, quoted
from cogdiag.errors import InputError
from cogdiag.models.base import Method, Model, Reported, Rule
from cogdiag.models.priors import LKJ, HalfNormal, Prior, choose_priors
from cogdiag.models.skills import Skill, cutline, predict_difficulties
from cogdiag.numerics.constraints import Below, CorrelationFactor, Positive, Real, Shape
from cogdiag.numerics.quadrature import Accuracy
from cogdiag.numerics.space import Parameter, Space, Values

MOST_INTEGRATED = 2
"""NUTS integrates out up to this many traits. The grid for more costs more than it saves."""

STEEPEST = 10.0
"""The limit of slopes and trait SDs under maximum likelihood. With no prior to hold it, a slope
can rise without end towards a step function, which no grid integrates."""

Declared = dict[str, tuple[Shape, Real, Prior]]
"""Free parameters by name: shape, constraint and default prior."""


def declare_traits(count: int, *, spread: bool, correlated: bool) -> Declared:
    declared: Declared = {}
    if spread:
        declared["trait_sd"] = ((count,), Positive(), HalfNormal(2))
    if correlated and count > 1:
        declared["trait_correlation"] = ((count, count), CorrelationFactor(), LKJ(2))
    return declared


def check_trait_names(names: list[str], noun: str) -> None:
    """Traits name columns of the person table, so they must not clash there."""
    taken = {"person", "answered", "flag"} | {fold(f"{name}_sd") for name in names}
    for name in names:
        if not fold(name) or fold(name) in taken or fold(name).endswith("_mastery"):
            raise InputError(
                f"{noun} {quoted(name)} would clash with a column of the person table. Rename it."
            )
        taken.add(fold(name))


def inseparable(traits: tuple[str, ...], correlation: np.ndarray) -> list[str]:
    """A warning for each pair of traits that are nearly one."""
    return [
        f"Traits {quoted(a)} and {quoted(b)} correlate {r:.2f}: these data hardly tell them "
        "apart, so a person's scores on the two say nearly the same."
        for (i, a), (j, b) in combinations(enumerate(traits), 2)
        if abs(r := correlation[i, j]) > 0.95
    ]


class TraitModel(Model):
    given_priors: dict[str, Prior | str]
    given_level: float | None

    @property
    @abstractmethod
    def default_level(self) -> float | None: ...

    @property
    def level(self) -> float | None:
        """The chance of success that counts as mastery; None where no mastery is claimed."""
        return self.given_level or self.default_level

    @abstractmethod
    def declared(self) -> Declared: ...

    @abstractmethod
    def item_curves(self, parameters: Values) -> tuple[np.ndarray, np.ndarray]:
        """Slopes and difficulties, (·, M), of the logistic curves that inform each trait."""

    @property
    def priors(self) -> dict[str, Prior]:  # type: ignore[override]
        return choose_priors({k: v[1:] for k, v in self.declared().items()}, self.given_priors)

    def space(self, method: Method) -> Space:
        priors = self.priors
        capped = dict.fromkeys(("discrimination", "trait_sd") * (method == "ml"), Below(STEEPEST))
        return Space(
            tuple(
                Parameter(name, shape, capped.get(name, constraint), priors[name])
                for name, (shape, constraint, _) in self.declared().items()
            )
        )

    @property
    def sampled_traits(self) -> int:
        return len(self.traits) if len(self.traits) > MOST_INTEGRATED else 0

    def quadrature(self, parameters: Values, accuracy: Accuracy) -> Rule:
        from cogdiag.models.traits.rules import choose_rule

        share = accuracy.answered / len(self.items)
        return choose_rule(*self.item_curves(parameters), parameters, accuracy, share)

    def cells_per_person(self, rule: Rule) -> int:
        shared = not hasattr(rule, "anchor")
        return rule.nodes.shape[1] if shared else rule.nodes.size * len(self.items)

    @property
    def skills(self) -> tuple[Skill, ...]:
        every = np.full(len(self.items), True)
        return tuple(Skill(trait, "component", every, m) for m, trait in enumerate(self.traits))

    def _solve_cutline(self, skill: Skill, draws: Values, level: float | None) -> np.ndarray:
        """Return a skill's cutline in each draw, or NaN if it has none."""
        slope, difficulty = (
            values[:, skill.items, skill.trait]
            for values in np.broadcast_arrays(*self.item_curves(draws))
        )
        if level is None or not skill.is_judged:
            return np.full(len(slope), np.nan)
        if skill.reference_items is not None:
            difficulty = predict_difficulties(draws, skill.reference_items).min(1, keepdims=True)
        return cutline(slope, difficulty, level)

    def cutlines(self, draws: Values, level: float | None) -> Values:
        """(draws, skills) `cutline`s, and (draws, skills, M) marks of the trait that each is on."""
        found = np.column_stack([self._solve_cutline(s, draws, level) for s in self.skills])
        on = np.eye(len(self.traits))[np.array([skill.trait for skill in self.skills])]
        return {"cutline": found, "cutline_trait": np.broadcast_to(on, (len(found), *on.shape))}

    def person_columns(self, expectations: Values) -> dict[str, np.ndarray]:
        # Further digits would be noise, and would triple the size of a file of scores.
        mastery = np.ascontiguousarray(expectations["mastery"].clip(0, 1).round(4).T)
        columns = zip((skill.column for skill in self.skills), mastery, strict=True)
        return super().person_columns(expectations) | dict(columns)

    def state_columns(self, parameters: Values, states: Values) -> dict[str, np.ndarray]:
        one = {name: np.asarray(value)[None] for name, value in parameters.items()}
        cutlines = zip(self.skills, self.cutlines(one, self.level)["cutline"][0], strict=True)
        mastery = {
            skill.column: np.where(np.isnan(cut), cut, states["traits"][:, skill.trait] >= cut)
            for skill, cut in cutlines
        }
        return super().state_columns(parameters, states) | mastery

    def _reported_traits(self, labels: tuple[str, ...]) -> list[Reported]:
        rows = []
        if "trait_sd" in self.priors:
            rows += [Reported("trait_sd", t, labels[m], (m,)) for m, t in enumerate(self.traits)]
        if "trait_correlation" in self.priors:
            pairs = combinations(enumerate(self.traits), 2)
            rows += [
                Reported("trait_correlation", f"{a}:{b}", "", (i, j)) for (i, a), (j, b) in pairs
            ]
        return rows

    def _starting_traits(self) -> Values:
        size = len(self.traits)
        return {"trait_sd": 1.0, "trait_correlation": np.linalg.cholesky(0.3 + 0.7 * np.eye(size))}

    def warnings(self, parameters: Values) -> list[str]:
        return inseparable(self.traits, parameters["trait_correlation"])

    def _draw_free(self, rng: np.random.Generator) -> Values:
        return self.space("nuts").draw(rng)

    @abstractmethod
    def _apply_given_values(self, free: Values, given: Values, rng: np.random.Generator) -> Values:
        """Return `free` with the item difficulties, removing the values used from `given`."""

    def draw_parameters(self, rng: np.random.Generator, given: Mapping[str, Any]) -> Values:
        from cogdiag.models.calls import expand

        equations, trait_count = self.equations("nuts"), len(self.traits)
        values = {name: np.asarray(value, dtype=float) for name, value in given.items()}
        free = self._apply_given_values(self._draw_free(rng), values, rng)
        if {"trait_sd", "trait_correlation"} <= values.keys():  # as in a fit's estimate
            values.pop("trait_factor", None)
        if "trait_sd" in values:
            free["trait_sd"] = reshape_given_value(
                "trait_sd", values.pop("trait_sd"), (trait_count,)
            )
        if "trait_correlation" in values:
            free["trait_correlation"] = _factor(values.pop("trait_correlation"), trait_count)
        shapes = {name: np.shape(value) for name, value in expand(equations, free).items()}
        direct = {}  # These enter the item curves as they are.
        for name, value in values.items():
            if name in shapes and name in free and value.shape in ((), free[name].shape):
                free[name] = np.broadcast_to(value, free[name].shape)
            elif name in shapes and name in ("discrimination", "guessing"):
                direct[name] = reshape_given_value(name, value, shapes[name])
            else:
                settable = ", ".join(key for key in shapes if key != "trait_factor")
                raise InputError(f"parameter {quoted(name)} is none of: {settable}.")
        return expand(equations, free) | direct

    def draw_population(self, parameters: Values, persons: int, rng: np.random.Generator) -> Values:
        z = rng.standard_normal((persons, len(self.traits)))
        return {"traits": z @ parameters["trait_factor"].T}


def reshape_given_value(name: str, value: np.ndarray, shape: Shape) -> np.ndarray:
    """Return a user's value in this `shape`: one number, a list of all, or the array itself."""
    if value.size == 1:
        return np.full(shape, value.item())
    if value.shape == shape or value.squeeze().shape == (math.prod(shape),):
        return value.reshape(shape)
    raise InputError(
        f"parameter {quoted(name)} has shape {value.shape}. Give one number, or an array of "
        f"shape {shape}."
    )


def _factor(correlation: np.ndarray, size: int) -> np.ndarray:
    try:
        return np.linalg.cholesky(np.where(np.eye(size, dtype=bool), 1, correlation))
    except ValueError:
        raise InputError(
            f"trait_correlation must be one number or a positive definite {size} × {size} matrix."
        ) from None
