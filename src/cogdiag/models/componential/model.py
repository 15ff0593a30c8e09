"""The componential family as one model: rules make difficulties, components combine by product."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from cogdiag.data.assessment import Assessment
from cogdiag.data.labels import counted
from cogdiag.data.qmatrix import QMatrix
from cogdiag.errors import InputError
from cogdiag.models.base import Equations, Method, Observations, Reported
from cogdiag.models.componential import design
from cogdiag.models.componential.difficulties import Difficulties, starting_difficulty
from cogdiag.models.componential.linear_model import DifficultyModel
from cogdiag.models.componential.residuals import ResidualGuide
from cogdiag.models.componential.rule_skills import list_skills
from cogdiag.models.priors import (
    Beta,
    HalfNormal,
    LogNormal,
    PooledLogitNormal,
    PooledLogNormal,
    Prior,
)
from cogdiag.models.skills import Skill
from cogdiag.models.traits.model import Declared, declare_traits
from cogdiag.numerics.constraints import Probability, SoftPositive
from cogdiag.numerics.space import Values

Slopes = Literal["fixed", "component", "pattern", "item"]
Guessing = Literal["item"] | float

_COMPONENT_SLOPE_PRIOR = LogNormal(0.25, 0.75)
_ITEM_SLOPE_PRIOR = PooledLogNormal(0.25, 0.6, 0.5)
_GUESSING_PRIOR = PooledLogitNormal(-1.5, 1, 0.8)


@dataclass(frozen=True, eq=False, repr=False)
class Componential(DifficultyModel):
    """Made by the presets, which check its options. Without a Q, difficulties are free."""

    name: str
    q: QMatrix | None
    item_labels: tuple[str, ...]
    components: dict[str, list[str]]
    slopes: Slopes
    guessing: Guessing
    interactions: list[list[str]]
    item_residuals: bool | None
    published_rules: bool
    published: bool
    given_priors: dict[str, Prior | str]
    given_level: float | None
    guide: ResidualGuide | None = None

    @property
    def items(self) -> tuple[str, ...]:
        return self.item_labels

    @property
    def traits(self) -> tuple[str, ...]:
        return tuple(label or "ability" for label in self.components)

    @cached_property
    def difficulties(self) -> Difficulties:
        options = {"alone": len(self.components) == 1, "intercept": not self.published}
        built = [
            design.build_component(self.q, label, rules, self.interactions, **options)
            if self.q
            else None
            for label, rules in self.components.items()
        ]
        return Difficulties(
            self.items, tuple(self.components), built, self.item_residuals, self.published_rules
        )

    @cached_property
    def slope_index(self) -> np.ndarray:
        """(J, M): which free slope each item has in each component that it needs."""
        needs = self.difficulties.needs
        index, used = np.zeros(needs.shape, int), 0
        for m, component in enumerate(self.difficulties.components):
            groups = np.zeros(needs[:, m].sum(), int)
            if self.slopes == "item" or (self.slopes == "pattern" and component is None):
                groups = np.arange(len(groups))
            elif self.slopes == "pattern" and component:
                groups = np.unique(component.weights[needs[:, m]], axis=0, return_inverse=True)[1]
            index[needs[:, m], m] = used + groups
            used += groups.max(initial=0) + 1
        return index

    def declared(self) -> Declared:
        declared, count = self.difficulties.declare_priors(self.published), len(self.components)
        if self.slopes != "fixed":
            slopes = int(self.slope_index.max(initial=0)) + 1
            prior: Prior = (
                _COMPONENT_SLOPE_PRIOR if self.slopes == "component" else _ITEM_SLOPE_PRIOR
            )
            prior = HalfNormal(1) if self.published else prior
            declared["discrimination"] = ((slopes,), SoftPositive(), prior)
        if self.guessing == "item":
            prior = Beta(3, 20) if self.published else _GUESSING_PRIOR
            declared["guessing"] = ((len(self.items),), Probability(), prior)
        free = not self.published
        return declared | declare_traits(
            count, spread=free and self.slopes == "fixed", correlated=free
        )

    @property
    def notes(self) -> tuple[str, ...]:
        return self.difficulties.notes

    def options(self) -> dict[str, Any]:
        return {
            "q": self.q,
            "items": None if self.q else list(self.items),
            "components": {label: rules for label, rules in self.components.items() if label},
            "slopes": self.slopes,
            "guessing": self.guessing,
            "interactions": self.interactions,
            **self._list_shared_options(),
        }

    def parts(self) -> list[str]:
        slopes = {"fixed": "1", "pattern": "one per rule pattern and component"}
        lines = ["P(right) = c + (1 − c) Π σ(a (θ − b)), over the components that an item needs"]
        lines += self.difficulties.describe(self.traits)
        lines.append(f"a: {slopes.get(self.slopes, f'one per {self.slopes}')}")
        lines.append(f"c: {'one per item' if self.guessing == 'item' else f'{self.guessing:g}'}")
        spread = "free SD" if "trait_sd" in self.priors else "SD 1"
        correlated = ", correlated" * ("trait_correlation" in self.priors)
        return [*lines, f"θ: {counted(len(self.traits), 'normal trait')}, {spread}{correlated}"]

    def resolve(self, data: Assessment | None, method: Method) -> Self:
        if self.q:
            self._check_design([self.q.source] * len(self.components))
        if data is None and not self.items:
            raise InputError(f"{self.name} has no items yet. Name them with `items`.")
        if data is not None and not self.items:
            return replace(self, item_labels=self.match(data).items)
        if data is None or not self.difficulties.residual_components:
            return self
        responses, component_counts = self.match(data).responses, self.difficulties.needs.sum(1)
        # An answer says less of each difficulty where several components, or a guess, explain it.
        answer_counts = (responses >= 0).sum(0) / component_counts**2 / (2 if self.guessing else 1)
        return self._with_initial_guide(
            self._estimate_difficulties(responses), answer_counts[:, None], method
        )

    def _estimate_difficulties(self, responses: np.ndarray) -> np.ndarray:
        """Return rough (J, M) difficulties from the proportions correct."""
        needs, guessing = self.difficulties.needs, 0.1 if self.guessing == "item" else self.guessing
        return starting_difficulty(responses, needs.sum(1), guessing)[:, None] * needs

    def equations(self, method: Method) -> Equations:
        from cogdiag.models.componential.equations import ComponentialEquations

        fixed = np.float64(0 if self.guessing == "item" else self.guessing)
        needs = self.difficulties.needs.astype(float)
        return ComponentialEquations(
            self.space(method), self.difficulty_arrays, needs, self.slope_index, fixed
        )

    def observations(self, data: Assessment) -> Observations:
        from cogdiag.numerics.contraction import Layout, indicators

        complete = bool((data.responses >= 0).all())
        return Observations({"indicators": indicators(data.responses, complete)}, Layout(complete))

    def starts(self, data: Assessment, method: Method, rng: np.random.Generator) -> list[Values]:
        level, rest = (
            self._estimate_difficulties(data.responses),
            {"discrimination": 1.2, "guessing": 0.1},
        )
        # Components can trade an item's difficulty among them, so each may hold a mode.
        trade = rng.permutation(np.linspace(-1, 1, level.shape[1]))
        shifts = [0 * trade, trade, -trade] if len(trade) > 1 else [0 * trade]
        rest |= self._starting_traits()
        return [rest | self.difficulties.compute_starting_values(level + shift) for shift in shifts]

    def item_curves(self, parameters: Values) -> tuple[np.ndarray, np.ndarray]:
        return parameters["discrimination"], parameters["difficulty"]

    @cached_property
    def skills(self) -> tuple[Skill, ...]:  # type: ignore[override]
        return list_skills(self.difficulties, self.traits)

    def reported(self, method: Method) -> list[Reported]:
        difficulties = self.difficulties
        rows = difficulties.list_coefficient_rows() + difficulties.list_item_rows("difficulty")
        if self.slopes != "fixed":
            rows += difficulties.list_item_rows("discrimination")
        if self.guessing == "item":
            rows += [Reported("guessing", item, "", (j,)) for j, item in enumerate(self.items)]
        rows += difficulties.list_residual_rows(self.traits)
        return rows + self._reported_traits(difficulties.labels)
