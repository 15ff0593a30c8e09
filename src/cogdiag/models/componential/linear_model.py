"""The base of models whose item difficulties are `Difficulties`."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from cogdiag.errors import InputError
from cogdiag.models.base import Method
from cogdiag.models.componential import design
from cogdiag.models.componential.difficulties import Difficulties, DifficultyArrays
from cogdiag.models.componential.given_values import apply_given_difficulties, collect_coefficients
from cogdiag.models.componential.residuals import (
    ResidualGuide,
    compute_residual_scores,
    estimate_guide,
)
from cogdiag.models.skills import DEFAULT_LEVEL, PUBLISHED_LEVEL
from cogdiag.models.traits.model import TraitModel
from cogdiag.numerics.random_effects import RandomEffects
from cogdiag.numerics.space import Space, Values

_DIFFICULTY_PARAMETERS = ("rule_difficulty", "intercept", "difficulty", "residual_sd", "residual")
_INFORMATION_PER_ANSWER = 0.1
"""About what one answer to an item with one component says of its difficulty."""


class DifficultyModel(TraitModel):
    """Subclasses are dataclasses. `resolve` takes a first `guide` from the data."""

    item_residuals: bool | None
    published_rules: bool
    guide: ResidualGuide | None

    @property
    @abstractmethod
    def difficulties(self) -> Difficulties: ...

    @property
    def difficulty_arrays(self) -> DifficultyArrays:
        return self.difficulties.build_arrays(self.priors, self.guide)

    @property
    def default_level(self) -> float | None:
        if not any(c.has_varying_term for c in self.difficulties.linear_components.values()):
            return None
        return PUBLISHED_LEVEL if self.published else DEFAULT_LEVEL

    def space(self, method: Method) -> Space:
        others = [
            p for p in super().space(method).parameters if p.name not in _DIFFICULTY_PARAMETERS
        ]
        return Space((*self.difficulties.list_parameters(self.priors, method), *others))

    def prior_warnings(self) -> list[str]:
        return self.difficulties.list_prior_warnings(self.priors.get("rule_difficulty"))

    def _list_shared_options(self) -> dict[str, Any]:
        return {
            "item_residuals": "auto" if self.item_residuals is None else self.item_residuals,
            "published_rules": self.published_rules,
            "level": self.level,
            "published": self.published,
            "priors": {name: str(prior) for name, prior in self.priors.items()},
        }

    def _check_design(self, sources: Sequence[str]) -> None:
        """Refuse rules that others span. `sources` name each component's Q."""
        for m, component in self.difficulties.linear_components.items():
            design.refuse_spanned(component, sources[m])

    def _with_initial_guide(
        self, difficulty: np.ndarray, answer_counts: np.ndarray, method: Method
    ) -> Self:
        """Return the model with a guide from rough (J, M) difficulties and counts of answers.

        Maximum likelihood needs more answered items than coefficients to estimate a residual SD.
        """
        cells = self.difficulties.has_residual
        precision = _INFORMATION_PER_ANSWER * np.broadcast_to(answer_counts, cells.shape)
        model = replace(self, guide=ResidualGuide(precision[cells], difficulty[cells]))  # type: ignore[type-var]
        is_spanned = model._count_degrees_of_freedom() < 1
        if method == "nuts" or not is_spanned.any():
            return model
        if self.item_residuals is None and is_spanned.all():
            return replace(self, item_residuals=False, guide=None)  # type: ignore[type-var]
        component = self.difficulties.residual_components[is_spanned.argmax()]
        location = self.difficulties.linear_components[component].place
        raise InputError(
            f"the rules span the items with answers{location}, "
            "so maximum likelihood can't estimate residual_sd. Use NUTS, or --no-item-residuals."
        )

    def _count_degrees_of_freedom(self) -> np.ndarray:
        """Return those of each component with residuals. An item without answers adds none."""
        difficulties, is_answered = self.difficulties, self.difficulties.has_residual.copy()
        if self.guide:
            is_answered[difficulties.has_residual] = self.guide.precision > 0
        return np.array(
            [
                difficulties.linear_components[m].count_degrees_of_freedom(is_answered[:, m])
                for m in difficulties.residual_components
            ]
        )

    def redraw_random_effects(self, parameters: Values, rng: np.random.Generator) -> Values:
        if "residual" not in parameters:
            return parameters
        cells = self.difficulties.has_residual
        residuals = parameters["residual_sd"] * rng.standard_normal(cells.shape) * cells
        difficulty = parameters["difficulty"] - parameters["residual"] + residuals
        return parameters | {"residual": residuals, "difficulty": difficulty}

    def describe_random_effects(self, method: Method) -> RandomEffects | None:
        """Return where the item residuals are among the free coordinates, if there are any."""
        difficulties, space = self.difficulties, self.space(method)
        if not (components := difficulties.residual_components):
            return None
        cells = difficulties.has_residual
        group_of = {m: group for group, m in enumerate(components)}
        return RandomEffects(
            indices=space.get_indices("residual_score" if method == "nuts" else "residual"),
            groups=np.array([group_of[m] for m in np.nonzero(cells)[1]]),
            sd_indices=space.get_indices("residual_sd"),
            coefficient_indices=space.get_indices("coefficients"),
            coefficient_groups=np.array(
                [group_of.get(c.component, -1) for c in difficulties.coefficients]
            ),
            design=difficulties.standardized[0][cells],
            degrees_of_freedom=self._count_degrees_of_freedom(),
            sd_parameter="residual_sd",
            coefficient_parameters=("rule_difficulty", "intercept"),
        )

    def update_guide(
        self, mode: Values, score_variances: np.ndarray, points: Sequence[Values]
    ) -> tuple[Self, list[Values]]:
        """Return the model with a guide that suits its posterior, and `points` in its coordinates.

        `score_variances` are those of the residual scores at the `mode`, given the coefficients
        and the residual SDs.
        """
        arrays, cells = self.difficulty_arrays, self.difficulties.has_residual

        def decompose(free: Values) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            return arrays.expand(free)["residual"][cells], *arrays.select_residual_cells(free)

        guide = estimate_guide(*decompose(mode), score_variances, arrays.guide)
        return replace(self, guide=guide), [  # type: ignore[type-var]
            free | {"residual_score": compute_residual_scores(*decompose(free), guide)}
            for free in points
        ]

    def draw_parameters(self, rng: np.random.Generator, given: Mapping[str, Any]) -> Values:
        parameters = super().draw_parameters(rng, given)
        # The given coefficients, without the rounding error of the standardised coordinates.
        values = {name: np.asarray(value, dtype=float) for name, value in given.items()}
        exact = np.split(
            collect_coefficients(self.difficulties, values), [self.difficulties.term_count]
        )
        for name, part in zip(("rule_difficulty", "intercept"), exact, strict=True):
            if len(part):
                parameters[name] = np.where(np.isnan(part), parameters[name], part)
        return parameters

    def _apply_given_values(self, free: Values, given: Values, rng: np.random.Generator) -> Values:
        names = {
            *self.priors,
            "difficulty",
            *(["residual"] if "residual_sd" in self.priors else []),
        }
        own = {
            name: given.pop(name) for name in _DIFFICULTY_PARAMETERS if name in names & given.keys()
        }
        return apply_given_difficulties(self.difficulties, self.priors, free, own, rng)


def parse_item_residuals(given: bool | str | None, published: bool) -> bool | None:
    """Return whether every component has item residuals, or None where that depends on its Q."""
    if given is None:
        return False if published else None
    if given not in ("auto", True, False):
        raise InputError(f'item_residuals is {given!r}. Give True, False or "auto".')
    return None if given == "auto" else bool(given)
