"""The items' success probabilities: one per cell, in the monotone order or free of it.

Under the order, a free value is the *share* of the room that its cell has: the lowest cell of
an item has all of (0, 1), the highest what lies above that, and each other cell what lies
between the cells below it and the highest.
"""

from dataclasses import dataclass

import numpy as np

from cogdiag.data.assessment import Assessment
from cogdiag.data.labels import listing
from cogdiag.models.base import Reported
from cogdiag.models.classification.part import DefaultPriors, Given, Part, Priors, Setting, each
from cogdiag.models.classification.rules.base import ItemRule
from cogdiag.models.classification.structure import Maps, Structure
from cogdiag.models.priors import Beta
from cogdiag.numerics.constraints import Array, Probability, logistic
from cogdiag.numerics.space import Parameter, Values

EDGE = 1e-13
"""How near a probability may come to 0 or 1."""


def chances(success: Array) -> Values:
    success = success.clip(EDGE, 1 - EDGE)
    return {"success": success, "failure": 1 - success}


def starting_logits(maps: Maps, responses: np.ndarray) -> np.ndarray:
    """(S,) log odds that rise through each item's observed proportion."""
    overall = np.log(((responses == 1).sum(0) + 1) / ((responses == 0).sum(0) + 1))
    return overall[maps.item] - 1 + 2.2 * maps.level / maps.level[maps.highest][maps.item]


def _ends(maps: Maps) -> tuple[Array, Array]:
    """(S,) whether each cell is its item's lowest, and whether its highest."""
    return maps.level == 0, maps.highest[maps.item] == np.arange(len(maps.item))


@dataclass(frozen=True)
class Success(Part):
    """With `pooled`, the item hierarchy gives the probabilities, and this part reports them.

    `depth` is the highest level of any cell.
    """

    rule: ItemRule
    depth: int
    monotone: bool
    pooled: bool

    def describe(self) -> str:
        return self.rule.equation + ", never lower with more mastered" * self.monotone

    def default_priors(self) -> DefaultPriors:
        names = ("guessing", "slip") if self.rule.two_groups else ("guessing", "slip", "success")
        return {} if self.pooled else dict.fromkeys(names, (Probability(), Beta(1, 1)))

    def free(self, structure: Structure, priors: Priors) -> list[Parameter]:
        share = Parameter("share", structure.maps.item.shape, Probability(), None)
        return [] if self.pooled else [share]

    def start(self, structure: Structure, data: Assessment, setting: Setting) -> Values:
        success = logistic(starting_logits(setting.maps, data.responses))
        return {"share": self.shares(success, setting.maps)}

    def shares(self, success: np.ndarray, maps: Maps) -> np.ndarray:
        """The free values of these probabilities."""
        if self.monotone:
            lowest, highest = _ends(maps)
            floor = np.where(highest, success[maps.lowest][maps.item], success[maps.below].max(1))
            floor = np.where(lowest, 0, floor)
            ceiling = np.where(lowest | highest, 1, success[maps.highest][maps.item])
            success = (success - floor) / np.maximum(ceiling - floor, EDGE)
        return success.clip(1e-10, 1 - 1e-10)

    def _ordered(self, share: Array, maps: Maps) -> tuple[Array, Array]:
        """The probabilities, and the room that each had."""
        xp, (lowest, highest) = share.__array_namespace__(), _ends(maps)
        floor = xp.where(lowest, 0, share[maps.lowest][maps.item])
        success, room = floor + (1 - floor) * share, 1 - floor
        ceiling = success[maps.highest][maps.item]
        for level in range(1, self.depth):
            floor, here = success[maps.below].max(1), (maps.level == level) & ~highest
            success = xp.where(here, floor + (ceiling - floor) * share, success)
            room = xp.where(here, ceiling - floor, room)
        return success, room

    def natural(self, free: Values, setting: Setting) -> tuple[Values, Array]:
        if self.pooled:
            return {}, 0.0
        success, log_jacobian = free["share"], 0.0
        if self.monotone:
            xp = success.__array_namespace__()
            success, room = self._ordered(success, setting.maps)
            log_jacobian = xp.log(xp.maximum(room, EDGE)).sum()
        values = chances(success)
        return values, log_jacobian + self._compute_log_prior(values, setting)

    def _compute_log_prior(self, values: Values, setting: Setting) -> Array:
        maps, priors, success = setting.maps, setting.priors, values["success"]
        log_prior = priors["guessing"].log_density(success[maps.lowest]).sum()
        log_prior += priors["slip"].log_density(values["failure"][maps.highest]).sum()
        if not self.rule.two_groups:
            between = ~success.__array_namespace__().logical_or(*_ends(maps))
            log_prior += (between * priors["success"].log_density(success)).sum()
        return log_prior

    def compute_top_level_log_prior(self, free: Values, setting: Setting) -> Array:
        if self.pooled:
            return 0.0
        return self._compute_log_prior(self.natural(free, setting)[0], setting)

    def draw(
        self, structure: Structure, setting: Setting, rng: np.random.Generator, given: Given
    ) -> Values:
        if self.pooled:
            return {}
        fixed = fixed_success(np.full(len(setting.maps.item), np.nan), setting.maps, given)
        return chances(self._from_prior(fixed, setting, rng))

    def _from_prior(
        self, fixed: np.ndarray, setting: Setting, rng: np.random.Generator
    ) -> np.ndarray:
        """Fill in the cells that are NaN. Under the order this takes Gibbs sweeps, level by level.

        They forget their start geometrically, long before the last.
        """
        from scipy import stats

        maps, (lowest, highest) = setting.maps, _ends(setting.maps)
        kinds = {"guessing": lowest, "success": ~lowest & ~highest, "slip": highest}
        blocks = [
            (cells, name == "slip", setting.priors[name].in_scipy(stats))
            for level in range(self.depth + 1)
            for name, kind in kinds.items()
            if (cells := kind & (maps.level == level) & np.isnan(fixed)).any()
        ]
        success = np.where(np.isnan(fixed), highest.astype(float), fixed)
        floor, ceiling = np.zeros(len(fixed)), np.ones(len(fixed))
        for _ in range(30 * self.depth**2 if self.monotone else 1):
            for cells, reverse, prior in blocks:
                if self.monotone:
                    floor, ceiling = success[maps.below].max(1) * ~lowest, np.ones(len(fixed))
                    np.minimum.at(ceiling, maps.below[~lowest], success[~lowest, None])
                limits = np.stack([floor[cells], ceiling[cells]])
                low, high = prior.cdf(1 - limits if reverse else limits)
                drawn = prior.ppf(low + (high - low) * rng.random(len(low)))
                success[cells] = np.clip(1 - drawn if reverse else drawn, *limits)
        return success

    def derived(self, parameters: Values, maps: Maps) -> Values:
        success, failure = parameters["success"], parameters["failure"]
        values = {"guessing": success[maps.lowest], "slip": failure[maps.highest]}
        if self.rule.two_groups:
            logit = success.__array_namespace__().log(success / failure)
            values["item_intercept"] = logit[maps.lowest]
            values["item_interaction"] = logit[maps.highest] - logit[maps.lowest]
        return values

    def reported(self, structure: Structure) -> list[Reported]:
        rows = each("guessing", structure.items) + each("slip", structure.items)
        if self.rule.two_groups:
            logits = ("item_intercept", "item_interaction")
            return rows + [row for name in logits for row in each(name, structure.items)]
        cells = enumerate(zip(structure.maps.item, structure.cell_labels, strict=True))
        return rows + [
            Reported("success", structure.items[j], label, (s,)) for s, (j, label) in cells
        ]

    def warnings(self, structure: Structure, parameters: Values) -> list[str]:
        success, maps = parameters["success"], structure.maps
        falls = np.unique(maps.item[success < success[maps.below].max(1) - 1e-6])
        if self.rule.two_groups:
            falls = np.flatnonzero(parameters["item_interaction"] < -1e-6)
        if not len(falls):
            return []
        return [
            f"Mastery lowers the estimated chance of success on "
            f"{listing(structure.items[j] for j in falls)}"
            f"{' (a negative item_interaction)' * self.rule.two_groups}. Check the answer key and "
            "the Q-matrix rows, or fit a monotone model."
        ]


def fixed_success(success: np.ndarray, maps: Maps, given: Given) -> np.ndarray:
    """The probabilities with what is given put in, in any of its spellings; the last counts."""
    success = given.get("success", success, Probability())
    low, high = success[maps.lowest], success[maps.highest]
    if given.values.keys() & {"item_intercept", "item_interaction"} and maps.level.max() == 1:
        intercept, top = (np.log((p + EDGE) / (1 - p + EDGE)) for p in (low, high))
        interaction = given.get("item_interaction", top - intercept)
        intercept = given.get("item_intercept", intercept)
        with np.errstate(invalid="ignore"):  # NaN stands for what is still to be drawn
            low, high = logistic(intercept), logistic(intercept + interaction)
        if np.isnan(intercept).any():
            given.used.discard("item_interaction")
    success[maps.lowest] = given.get("guessing", low, Probability())
    success[maps.highest] = 1 - given.get("slip", 1 - high, Probability())
    return success
