"""A model and its data as the engines see them."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from cogdiag.fitting.ascent import ModelAscent
from cogdiag.fitting.densities import JointDensity, MarginalDensity
from cogdiag.inference.modes import curvature, find_modes, inverse_root
from cogdiag.inference.target import log_density
from cogdiag.models.base import Equations, Method, Model, Observations
from cogdiag.models.calls import parameters_at
from cogdiag.models.componential.linear_model import DifficultyModel
from cogdiag.numerics import batches
from cogdiag.numerics.batches import Patterns
from cogdiag.numerics.compiling import on_device
from cogdiag.numerics.quadrature import Accuracy
from cogdiag.numerics.random_effects import RandomEffects
from cogdiag.numerics.threads import in_parallel

_REFINEMENTS = 3
_FEW_RESPONSES = 200_000


@dataclass(frozen=True, eq=False)
class ModelTarget:
    """`anchor` is the position around which the quadrature is chosen."""

    model: Model
    method: Method
    observations: Observations
    answered: int
    anchor: np.ndarray
    refinements: int = 0

    @cached_property
    def equations(self) -> Equations:
        return self.model.equations(self.method)

    @property
    def persons(self) -> int:
        return batches.count(self.observations.rows)

    @property
    def person_coordinates(self) -> int:
        return self.persons * self.model.sampled_traits if self.method == "nuts" else 0

    @property
    def tolerance(self) -> float:
        """Persons' errors add like noise, so their total varies by about √n times one of them."""
        first = min(0.03, 0.4 / math.sqrt(self.persons))
        if self.method == "ml":  # No Monte Carlo error hides the grid's.
            first /= 10
        if len(self.model.traits) == 1:  # On a line, this adds only a few nodes.
            first /= 100 if self.method == "ml" else 10
        return first / 10**self.refinements

    @property
    def fine_tolerance(self) -> float:
        # The integral above a cutline converges slowly, and on a line more nodes cost little.
        has_one_cutline_trait = len(self.model.traits) == 1 and "level" in self.model.options()
        return min(1e-6 if has_one_cutline_trait else 1e-5, self.tolerance / 10)

    def _marginal(self, accuracy: Accuracy) -> MarginalDensity:
        rule = self.model.quadrature(parameters_at(self.equations, self.anchor), accuracy)
        patterns = Patterns.of(self.observations.rows, self.model.cells_per_person(rule))
        common, with_prior = self.observations.common, self.method == "nuts"
        return on_device(MarginalDensity(self.equations, rule, common, patterns, with_prior))

    @cached_property
    def density(self) -> MarginalDensity | JointDensity:
        if self.person_coordinates:
            rows, common = self.observations
            ordered = batches.take(rows, np.argsort(batches.distinct(rows)[1]))
            return on_device(JointDensity(self.equations, common, ordered))
        # float32 doubles the speed. Its rounding counts in `error`, which is found in float64.
        single = self.method == "nuts" and self.refinements < 2
        return self._marginal(Accuracy(self.tolerance, self.answered, single))

    @cached_property
    def rough(self) -> MarginalDensity | JointDensity:
        if len(self.model.traits) < 2:  # It would save less than it takes to compile.
            return self.density
        return self._marginal(Accuracy(10 * self.tolerance, self.answered, single=True))

    @property
    def ascent(self) -> ModelAscent | None:
        em, density = self.model.em(), self.density
        return ModelAscent(em, density) if em and isinstance(density, MarginalDensity) else None

    @cached_property
    def _fine(self) -> MarginalDensity:
        return self._marginal(Accuracy(self.fine_tolerance, self.answered))

    @property
    def bounded(self) -> np.ndarray:
        return self.equations.space.bounded

    @property
    def costly(self) -> bool:
        density = self.density
        return (
            isinstance(density, JointDensity)
            or self.persons * len(self.model.items) > 50_000
            or self.persons * self.model.cells_per_person(density.rule) > 300_000
        )

    @cached_property
    def random_effects(self) -> RandomEffects | None:
        return self.model.describe_random_effects(self.method)

    @property
    def random_effect_count(self) -> int:
        return len(self.random_effects.indices) if self.random_effects else 0

    def adapt_coordinates(self, starts: list[np.ndarray]) -> tuple[Self, list[np.ndarray]]:
        """Return the same posterior in coordinates that suit NUTS, with its modes as new starts."""
        effects = self.random_effects
        if not effects or self.person_coordinates or not isinstance(self.model, DifficultyModel):
            return self, starts
        modes = [mode.position for mode in find_modes(self.density, starts, tolerance=1e-2)]
        information = curvature(self.density.pilot() or self.density, modes[0], len(modes[0]), 1e-2)
        given = np.concatenate([effects.coefficient_indices, effects.sd_indices])
        others = np.setdiff1d(np.arange(len(information)), given)
        root = inverse_root(information[np.ix_(others, others)], floor=0.1)
        variances = (root[np.searchsorted(others, effects.indices)] ** 2).sum(1)
        space = self.equations.space
        points = [space.constrain(position)[0] for position in (self.anchor, *modes)]
        model, points = self.model.update_guide(points[1], variances, points)
        anchor, *modes = map(space.unconstrain, points)
        return replace(self, model=model, anchor=anchor), modes

    def reported(self, positions: np.ndarray) -> np.ndarray:
        return self.model.select(parameters_at(self.equations, positions), self.method)

    def centred(self, position: np.ndarray) -> Self:
        return replace(self, anchor=position)

    def error(self, positions: np.ndarray, log_densities: np.ndarray) -> float:
        # Without traits only float32 is inexact, and on small data it errs by less than 0.01.
        exact = self.method == "ml" or self.persons * self.answered <= _FEW_RESPONSES
        if self.person_coordinates or (exact and not self.model.traits):
            return 0.0
        fine = log_density.prepare(self._fine, positions[0])
        return float(np.std(log_densities - in_parallel(partial(fine, self._fine), positions)))

    def refined(self, position: np.ndarray) -> Self | None:
        if self.refinements == _REFINEMENTS:
            return None
        return replace(self, anchor=position, refinements=self.refinements + 1)
