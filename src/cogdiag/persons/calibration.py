"""What scoring needs of a fit: the model, a few parameter draws, and a fine quadrature."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from cogdiag.models.base import Equations, Model, Rule
from cogdiag.models.skills import Skill, predict_difficulties
from cogdiag.numerics.intervals import interval
from cogdiag.numerics.quadrature import Accuracy
from cogdiag.numerics.space import Values

_MOST_CANDIDATES = 2048


def select_draws(draws: Values, indices: int | np.ndarray) -> Values:
    """Return these of the (chain, draw, ...) `draws`, counted through all chains."""
    return {name: a[np.divmod(indices, a.shape[1])] for name, a in draws.items()}


def _match_distribution(few: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Return `few` in the same rank order, with the quantiles, mean and SD of `reference`.

    Each column is matched on its own. A rule's cutline stays uncertain however many persons there
    are, so a few draws of it must represent its whole distribution.
    """
    quantiles = np.quantile(reference, (np.arange(len(few)) + 0.5) / len(few), axis=0)
    centered = quantiles - quantiles.mean(0)
    matched = reference.mean(0) + centered * reference.std(0) / np.maximum(centered.std(0), 1e-300)
    return np.take_along_axis(matched, few.argsort(0).argsort(0), axis=0)


def _is_harder_than_baseline(skill: Skill, draws: Values) -> bool:
    """Return whether a skill's reference item is clearly harder than its easiest baseline item."""
    if skill.reference_items is None or skill.baseline_items is None:
        return True
    reference, baseline = (
        np.concatenate(predict_difficulties(draws, rows))
        for rows in (skill.reference_items, skill.baseline_items)
    )
    contrast = reference[:, reference.mean(0).argmin()] - baseline[:, baseline.mean(0).argmin()]
    return bool(interval(contrast)[0] > 0)


def _find_unclear_rules(model: Model, draws: Values, parameter_table: pd.DataFrame) -> list[str]:
    """Return the rule skills whose effect has an interval that does not lie above zero."""
    if not (rules := [skill for skill in model.skills if skill.kind == "rule" and skill.is_judged]):
        return []
    rows = zip(model.reported("nuts"), parameter_table["lower"], strict=True)
    positive = {
        row.cell[0] for row, lower in rows if row.parameter == "rule_difficulty" and lower > 0
    }
    return [
        skill.name
        for skill in rules
        if (skill.tested_coefficients and positive.isdisjoint(skill.tested_coefficients))
        or not _is_harder_than_baseline(skill, draws)
    ]


@dataclass(frozen=True, eq=False)
class Calibration:
    """It is fixed with the fit, so a person's score can't depend on who else is scored.

    `draws` have one leading axis. `tolerance` is that of each person's log-likelihood. `level`,
    the chance of success that counts as mastery, overrides the model's own. `posterior` holds all
    the fit's (chain, draw, ...) draws, where `draws` are a few of them. `unclear_rules` name the
    skills whose rule effect is not clearly positive. A person with fewer answers than
    `full_test_length` is flagged.
    """

    model: Model
    estimate: Values
    draws: Values
    tolerance: float
    level: float | None = None
    posterior: Values | None = None
    unclear_rules: frozenset[str] = frozenset()
    full_test_length: int = 0

    @classmethod
    def of(
        cls,
        model: Model,
        estimate: Values,
        draws: Values,
        chosen: np.ndarray,
        tolerance: float,
        parameter_table: pd.DataFrame | None = None,
        full_test_length: int = 0,
    ) -> Self:
        """From all (chain, draw, ...) draws, with the `chosen` ones counted through all chains."""
        unclear = (
            () if parameter_table is None else _find_unclear_rules(model, draws, parameter_table)
        )
        return cls(
            model,
            estimate,
            select_draws(draws, chosen),
            tolerance,
            None,
            draws,
            frozenset(unclear),
            full_test_length,
        )

    @property
    def mastery_level(self) -> float | None:
        return self.level or self.model.options().get("level")

    @cached_property
    def judged_skills(self) -> tuple[Skill, ...]:
        """The skills that get a probability of mastery. The published cutlines cover every rule."""
        return tuple(
            skill
            for skill in self.model.skills
            if skill.is_judged
            and (skill.trait is None or self.mastery_level is not None)
            and (skill.reference_items is None or skill.name not in self.unclear_rules)
        )

    def compute_cutlines(self, draws: Values) -> Values:
        """Return `Model.cutlines`, with NaN for the skills that are not judged."""
        if not (cutlines := self.model.cutlines(draws, self.mastery_level)):
            return {}
        judged = {skill.name for skill in self.judged_skills}
        is_judged = [skill.name in judged for skill in self.model.skills]
        return cutlines | {"cutline": np.where(is_judged, cutlines["cutline"], np.nan)}

    @cached_property
    def points(self) -> tuple[Values, np.ndarray]:
        """Parameters with their cutlines, and weights that average a function over the posterior.

        A few draws can't have the right mean in every parameter. Adding the function at the mean
        of all draws, and taking off that at the mean of the few, removes this first-order error.
        """
        count = len(next(iter(self.draws.values())))
        points, weights = self.draws, np.full(count, 1 / count)
        if self.posterior is None:
            return points | self.compute_cutlines(points), weights
        points = {
            name: np.concatenate([few, [self.posterior[name].mean((0, 1)), few.mean(0)]])
            for name, few in self.draws.items()
        }
        points |= self.compute_cutlines(points)
        if indices := [k for k, s in enumerate(self.model.skills) if s.reference_items is not None]:
            total = math.prod(self.posterior["difficulty"].shape[:2])
            thinned = np.arange(0, total, math.ceil(total / _MOST_CANDIDATES))
            cutlines = self.compute_cutlines(select_draws(self.posterior, thinned))["cutline"]
            few, reference = points["cutline"][:count, indices], cutlines[:, indices]
            points["cutline"][:count, indices] = _match_distribution(few, reference)
            points["cutline"][count:, indices] = reference.mean(0)
        return points, np.append(weights, [1, -1])

    @cached_property
    def equations(self) -> Equations:
        return self.model.equations("nuts")

    @cached_property
    def rule(self) -> Rule:
        return self.model.quadrature(self.estimate, Accuracy(self.tolerance, len(self.model.items)))


def balanced_subset(draws: np.ndarray, size: int) -> np.ndarray:
    """Indices of `size` of the (n, parameters) draws, with nearly the mean and covariance of all.

    Draws are ranked by their distance from the mean, and each band of ranks gives one, which keeps
    the overall spread. Band by band, that one is swapped for the draw that best cancels the error
    in the first two moments, whose squared size is a sum of the kernel (1 + x · y)².
    """
    stride = math.ceil(len(draws) / _MOST_CANDIDATES)
    centred = draws[::stride] - draws.mean(0)
    spread = draws.std(0)
    standard = centred[:, spread > 1e-12] / spread[spread > 1e-12]
    kernel = (1 + standard @ standard.T) ** 2
    bands = np.array_split(np.argsort(kernel.diagonal(), kind="stable"), min(size, len(kernel)))
    chosen = np.array([band[len(band) // 2] for band in bands])
    cost = kernel[chosen].sum(0) + kernel.diagonal() / 2 - len(bands) * kernel.mean(0)
    for place, band in 3 * list(enumerate(bands)):
        cost -= kernel[chosen[place]]
        chosen[place] = band[cost[band].argmin()]
        cost += kernel[chosen[place]]
    return chosen * stride


def scoring_draws(answers: float) -> int:
    """Item uncertainty falls as the `answers` to an item grow, and fewer draws then carry it."""
    return int(np.clip(2 ** round(np.log2(20_000 / max(answers, 1))), 8, 256))
