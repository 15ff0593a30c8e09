"""A Rasch model of one table, and the probabilities and logits that enter the rules."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd
from scipy.special import expit, log_expit, softmax

from cogdiag.data.assessment import MISSING, Assessment
from cogdiag.data.labels import listing, positions
from cogdiag.errors import InputError
from cogdiag.fitting.assembly import estimate
from cogdiag.fitting.densities import MarginalDensity
from cogdiag.fitting.request import make_request
from cogdiag.fitting.target import ModelTarget
from cogdiag.inference.modes import climb, curvature, inverse_root
from cogdiag.inference.target import value_and_gradient
from cogdiag.models.calls import parameters_at
from cogdiag.models.componential.presets import Rasch
from cogdiag.models.traits.model import STEEPEST
from cogdiag.numerics.batches import distinct
from cogdiag.numerics.quadrature import ball_grid, trapezoid_step

_MAX_TRAIT_SD = 0.99 * STEEPEST
"""A diverging trait SD stops just below the model's upper bound."""
_MAX_BLOCK_CELLS = 2**18


@dataclass(frozen=True, eq=False)
class WeightedRefitter:
    """A compiled marginal likelihood, its maximum and its preconditioner, for weighted refits."""

    density: MarginalDensity
    person_slots: np.ndarray
    position: np.ndarray
    preconditioner: np.ndarray

    @classmethod
    def from_target(cls, target: ModelTarget, position: np.ndarray) -> WeightedRefitter:
        density = target.density
        assert isinstance(density, MarginalDensity)
        occupied = np.asarray(density.patterns.weights) > 0
        patterns = {
            name: np.asarray(rows)[occupied] for name, rows in density.patterns.rows.items()
        }
        # Both calls number the same response patterns, in the same sorted order.
        pattern_slots = np.flatnonzero(occupied)[distinct(patterns)[0]]
        person_slots = pattern_slots[distinct(target.observations.rows)[1]]
        preconditioner = inverse_root(curvature(density, position, len(position), 1e-4), floor=1.0)
        return cls(density, person_slots, position, preconditioner)

    def maximize(self, weight: np.ndarray) -> tuple[dict[str, np.ndarray], bool]:
        """Return the estimate under the person weights `weight`, and whether it converged."""
        slots = self.density.patterns.weights
        weights = np.bincount(self.person_slots, weight, slots.size).reshape(slots.shape)
        density = replace(self.density, patterns=replace(self.density.patterns, weights=weights))
        optimum = climb(density, self.position, 1e-4, self.preconditioner)
        # Half the squared preconditioned gradient is the predicted gain of a Newton step.
        gradient = value_and_gradient(density, optimum.position)[1] @ self.preconditioner
        converged = bool(gradient @ gradient / 2 < 0.01)
        return parameters_at(density.equations, optimum.position), converged


@dataclass(frozen=True, eq=False)
class Calibration:
    """A fitted Rasch model. `difficulty` is NaN for an excluded item."""

    label: str
    items: tuple[str, ...]
    difficulty: np.ndarray
    trait_sd: float
    refitter: WeightedRefitter
    converged: bool
    warnings: tuple[str, ...]

    def refit(self, weight: np.ndarray) -> Calibration:
        """Return the model refitted with the person weights `weight`."""
        parameters, converged = self.refitter.maximize(weight)
        difficulty = self.difficulty.copy()
        difficulty[~np.isnan(difficulty)] = parameters["difficulty"].ravel()
        trait_sd = parameters["trait_sd"].item()
        return replace(self, difficulty=difficulty, trait_sd=trait_sd, converged=converged)

    def predict_probabilities(self, responses: np.ndarray, items: tuple[str, ...]) -> np.ndarray:
        """Return each cell's success probability, given the person's other responses.

        An ability estimated from all the responses would leak the item's own response into its
        probability, and so overstate that probability's effect on the composite.
        """
        indices = positions(items, self.items)
        if unknown_items := [
            item for item, index in zip(items, indices, strict=True) if index is None
        ]:
            raise InputError(
                f"{self.label}: its Rasch model has no item {listing(unknown_items)}. Give only "
                "items that were in the fit."
            )
        difficulty = self.difficulty[np.array(indices)]
        calibrated = ~np.isnan(difficulty)
        step = trapezoid_step(np.array([self.trait_sd**2 * calibrated.sum() / 4]), 1e-6)
        (nodes,), log_prior = ball_grid(step, radius=8)
        grid = AbilityGrid(self.trait_sd * nodes, difficulty[calibrated])
        return _apply_in_blocks(
            partial(grid.predict_leave_one_out, log_prior), responses, calibrated, len(nodes)
        )

    def estimate_logits(self, responses: np.ndarray) -> np.ndarray:
        """Return θ − β for each observed response, and NaN elsewhere.

        θ is Warm's weighted likelihood estimate. A posterior mean would be shrunk toward zero,
        and would shrink every coefficient with it.
        """
        calibrated = ~np.isnan(self.difficulty)
        difficulty = self.difficulty[calibrated]
        margin = np.log(2 * len(difficulty) + 1) + 0.5  # bounds every score's estimate
        ability = np.arange(difficulty.min() - margin, difficulty.max() + margin, 0.1)
        return _apply_in_blocks(
            AbilityGrid(ability, difficulty).estimate_logits, responses, calibrated, len(ability)
        )


@dataclass(frozen=True, eq=False)
class AbilityGrid:
    """Equally spaced abilities, and item difficulties. Responses are (person, item), or NaN."""

    ability: np.ndarray
    difficulty: np.ndarray

    @cached_property
    def item_logits(self) -> np.ndarray:
        return self.ability - self.difficulty[:, None]

    def compute_log_likelihood(self, responses: np.ndarray) -> np.ndarray:
        """Return the log-likelihood, (person, ability), up to a constant per person."""
        score = np.nansum(responses, axis=1)
        return np.outer(score, self.ability) + ~np.isnan(responses) @ log_expit(-self.item_logits)

    def predict_leave_one_out(self, log_prior: np.ndarray, responses: np.ndarray) -> np.ndarray:
        """Return each cell's success probability under the leave-one-item-out posterior."""
        # Dividing a response's own probability out of the posterior leaves a logit of
        # −log E[exp(−θ)] − β for a response of 1, and of log E[exp(θ)] − β for a 0.
        posterior = softmax(self.compute_log_likelihood(responses) + log_prior, axis=1)
        log_mgf = {s: np.log(posterior @ np.exp(s * self.ability))[:, None] for s in (-1, 1)}
        leave_one_out = expit(np.where(responses == 1, -log_mgf[-1], log_mgf[1]) - self.difficulty)
        return np.where(np.isnan(responses), posterior @ expit(self.item_logits).T, leave_one_out)

    def estimate_logits(self, responses: np.ndarray) -> np.ndarray:
        """Return θ − β, with Warm's θ from parabolic interpolation around the grid maximum."""
        information = ~np.isnan(responses) @ (expit(self.item_logits) * expit(-self.item_logits))
        objective = self.compute_log_likelihood(responses) + np.log(information) / 2
        peak = objective[:, 1:-1].argmax(axis=1) + 1
        below, maximum, above = (
            objective[np.arange(len(peak)), peak + offset] for offset in (-1, 0, 1)
        )
        vertex = (below - above) / (2 * (below - 2 * maximum + above))
        ability = self.ability[peak] + vertex * (self.ability[1] - self.ability[0])
        return np.where(np.isnan(responses), np.nan, ability[:, None] - self.difficulty)


def _apply_in_blocks(
    function: Callable[[np.ndarray], np.ndarray],
    responses: np.ndarray,
    calibrated: np.ndarray,
    node_count: int,
) -> np.ndarray:
    """Apply `function` to the `calibrated` items of persons who answered any; the rest is NaN."""
    result = np.full(responses.shape, np.nan)
    persons = np.flatnonzero((~np.isnan(responses[:, calibrated])).any(axis=1))
    block_size = max(_MAX_BLOCK_CELLS // node_count, 1)
    for start in range(0, len(persons), block_size):
        cells = np.ix_(persons[start : start + block_size], calibrated)
        result[cells] = function(responses[cells])
    return result


def fit_rasch(responses: np.ndarray, items: tuple[str, ...], label: str) -> Calibration:
    """Fit by marginal maximum likelihood, without the items whose difficulty would be infinite."""
    varying = (responses == 0).any(axis=0) & (responses == 1).any(axis=0)
    if varying.sum() < 2:
        raise InputError(
            f"{label} is constant, or unanswered, on {(~varying).sum():,} of {len(items):,} items. "
            "A Rasch model needs two items that were answered both correctly and incorrectly."
        )
    item_labels = np.array(items, dtype=object)
    codes = np.nan_to_num(responses[:, varying], nan=MISSING).astype(np.int8)
    data = Assessment(pd.RangeIndex(len(codes)), tuple(item_labels[varying]), codes, source=label)
    request = make_request(Rasch(), data, "ml", seed=1, chains=1, draws=None)
    result = estimate(request, progress=lambda *_: None)
    trait_sd = result.estimate["trait_sd"].item()
    if trait_sd > _MAX_TRAIT_SD:
        raise InputError(
            f"{label}: the responses form an almost perfect Guttman pattern, so a Rasch "
            'model has no finite scale. Use the scale "score".'
        )
    warnings = [f"{label}, Rasch model: {problem}" for problem in result.problems]
    if not varying.all():
        warnings.append(
            f"{label} has no Rasch difficulty for {listing(item_labels[~varying])}, whose "
            "responses are constant. Those items are excluded."
        )
    difficulty = np.full(len(items), np.nan)
    difficulty[varying] = result.estimate["difficulty"].ravel()
    position = request.model.space("ml").unconstrain(result.estimate)
    refitter = WeightedRefitter.from_target(result.target, position)
    return Calibration(
        label, items, difficulty, trait_sd, refitter, not result.problems, tuple(warnings)
    )
