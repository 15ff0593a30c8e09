"""Likelihoods and posteriors of classification models from accuracy alone.

L = Σ_classes P(class) Π_j p_j^y_j (1 − p_j)^(1 − y_j), with p_j that of the class's cell.
"""

from typing import Any

import jax
import jax.numpy as jnp

from cogdiag.models.base import ByPerson, Equations
from cogdiag.models.channels import Bernoulli, Channel
from cogdiag.models.classification.grid import Grid
from cogdiag.models.classification.part import Part, Setting
from cogdiag.models.classification.profiles import Profiles
from cogdiag.models.classification.structure import Maps, profile_number
from cogdiag.models.priors import Prior
from cogdiag.numerics import contraction
from cogdiag.numerics.batches import Rows
from cogdiag.numerics.compiling import array_tree, static
from cogdiag.numerics.constraints import Array
from cogdiag.numerics.space import Space, Values

_CANDIDATES = 4


def candidates(shortlisted: Array, rule: Grid, rows: Rows) -> Rows:
    """Each person's candidate profiles, and their probabilities among the (n, ·) `shortlisted`."""
    return {
        "candidates": rule.shortlist[rows["likeliest"]].astype(float),
        "candidate_probability": jnp.take_along_axis(shortlisted, rows["likeliest"], axis=1),
    }


@array_tree
class ClassEquations(Equations):
    """A person's row holds their `contraction.indicators`."""

    space: Space = static()
    parts: tuple[Part, ...] = static()
    profiles: Profiles = static()
    priors: tuple[tuple[str, Prior], ...] = static()
    maps: Maps
    offsets: Values
    guides: Values

    @property
    def _setting(self) -> Setting:
        return Setting(self.maps, dict(self.priors), self.offsets, self.guides)

    def _natural(self, free: Values) -> list[tuple[Values, Array]]:
        return [part.natural(free, self._setting) for part in self.parts]

    def expand(self, free: Values) -> Values:
        parameters = {k: v for values, _ in self._natural(free) for k, v in values.items()}
        for part in self.parts:
            parameters |= part.derived(parameters, self.maps)
        return parameters

    def log_prior(self, free: Values) -> Array:
        return self.space.log_prior(free) + sum(term for _, term in self._natural(free))

    def compute_top_level_log_prior(self, free: Values) -> Array:
        return sum(part.compute_top_level_log_prior(free, self._setting) for part in self.parts)

    def by_class(self, values: Array) -> Array:
        """(C, ...) sums of (P, ...) values."""
        return jax.ops.segment_sum(values, self.maps.class_of, len(self.maps.class_size))

    def accuracy_table(self, parameters: Values, log_weights: Array, common: Any) -> Array:
        logs = jnp.log(jnp.stack([parameters["success"], parameters["failure"]]))
        # The product keeps XLA from taking the logarithms again for every class.
        logit, log_wrong = jnp.array([[1.0, -1.0], [0.0, 1.0]]) @ logs
        cell = self.maps.cell
        return contraction.binary_table(logit[cell], log_wrong[cell], log_weights, common.complete)

    def _profile_weights(self, parameters: Values, rule: Grid, power: int = 0) -> Array:
        """(P,): E[ability^power; profile] in the population."""
        weights = rule.weights * rule.ability**power
        return self.profiles.mixed(parameters, rule.ability, weights, self.maps)

    def tables(self, parameters: Values, rule: Grid, common: Any) -> Any:
        log_weights = jnp.log(self.by_class(self._profile_weights(parameters, rule)))
        return self.accuracy_table(parameters, log_weights, common).astype(rule.dtype)

    def log_likelihood(self, tables: Any, rule: Grid, common: Any, rows: Rows) -> Array:
        return contraction.contract(tables, rows["indicators"])

    def class_posterior(self, parameters: Values, rule: Grid, common: Any, rows: Rows) -> Array:
        table = ClassEquations.tables(self, parameters, rule, common)
        _, terms, total = contraction.normalise(contraction.log_joint(table, rows["indicators"]))
        return terms / total[:, None]

    def _shared_out(self, classes: Array, weights: Array, rule: Grid) -> Array:
        """(n, C) posteriors, divided among the shortlist's profiles by their (P,) `weights`."""
        class_of = self.maps.class_of
        share = weights / self.by_class(weights)[class_of]
        return classes[:, class_of[rule.shortlist]] * share[rule.shortlist]

    def shortlisted(self, parameters: Values, rule: Grid, common: Any, rows: Rows) -> Array:
        """(n, ·) posterior probabilities of the shortlist's profiles."""
        classes = self.class_posterior(parameters, rule, common, rows)
        return self._shared_out(classes, self._profile_weights(parameters, rule), rule)

    def at_anchor(self, rule: Grid, common: Any, rows: Rows) -> Rows:
        """The places in the shortlist of each person's few likeliest profiles.

        Their probabilities can then be averaged over draws without keeping one for every profile.
        """
        chances = self.shortlisted(rule.anchor, rule, common, rows).astype("float32")
        return {"likeliest": jax.lax.top_k(chances, min(_CANDIDATES, len(rule.shortlist)))[1]}

    def open_attributes(self, classes: Array, common: Any, rows: Rows) -> Array:
        """(n, K): where profiles differ that a person's items can't tell from the likeliest."""
        maps, best = self.maps, classes.argmax(1)
        holds = maps.holds[best]
        if not common.complete:
            answered = rows["indicators"][:, len(maps.lowest) : -1][:, maps.item]
            member = maps.membership().astype("float32")
            alike = (answered * member.T[best]) @ (1 - member) == 0
            holds = alike.astype("float32") @ maps.holds > 0
        return jnp.logical_and(*jnp.split(holds, 2, axis=1)).astype("float32")

    def expectations(self, parameters: Values, rule: Grid, common: Any) -> ByPerson:
        weights, *powers = (self._profile_weights(parameters, rule, power) for power in range(3))
        sums = self.by_class(jnp.column_stack([*powers, weights[:, None] * self.maps.profiles]))
        in_class, traits = sums / self.by_class(weights)[:, None], len(self.profiles.traits)

        def of(rows: Rows) -> Rows:
            classes = self.class_posterior(parameters, rule, common, rows)
            means = classes @ in_class
            return {
                "traits": means[:, :traits],
                "traits_squared": means[:, 1 : 1 + traits],
                "mastery": means[:, 2:],
                "rests_on_prior": self.open_attributes(classes, common, rows),
                **candidates(self._shared_out(classes, weights, rule), rule, rows),
            }

        return of

    def draw_profile(self, conditional: Array, node: Array, chosen: Array, uniform: Array) -> Array:
        """(n, K): a profile of each person's `chosen` class, at their ability `node`."""
        maps, order = self.maps, jnp.argsort(self.maps.class_of)
        # Each class's shares add to 1 at each node, so one running total serves every person.
        running = (
            (conditional / self.by_class(conditional)[maps.class_of])[order].T.ravel().cumsum()
        )
        place = jnp.searchsorted(running, node * len(maps.class_size) + chosen + uniform)
        end = maps.class_size.cumsum()[chosen]
        place = jnp.clip(place - node * len(order), end - maps.class_size[chosen], end - 1)
        return maps.profiles[order[place]]

    def draw_states(
        self, parameters: Values, rule: Grid, common: Any, rows: Rows, uniform: Array
    ) -> Rows:
        chosen = contraction.pick(
            self.class_posterior(parameters, rule, common, rows), uniform[:, 0]
        )
        # The profile comes before the ability, so that no table of profiles × nodes is made.
        weights = self._profile_weights(parameters, rule)[:, None]
        profile = self.draw_profile(weights, 0, chosen, uniform[:, 2])
        given = self.profiles.ability_likelihood(parameters, rule.ability, profile)
        node = contraction.pick(given * rule.weights, uniform[:, 1])
        traits = rule.ability[node, None][:, : len(self.profiles.traits)]
        return {"traits": traits, "profile": profile}

    def channels(self, parameters: Values, states: Rows) -> dict[str, Channel]:
        logit = jnp.log(parameters["success"]) - jnp.log(parameters["failure"])
        cells = self.maps.cell.T[self.maps.class_of[profile_number(states["profile"])]]
        return {"responses": Bernoulli(logit[cells])}
