"""The equations of Whitely's model.

    P_jk = σ(θ_k − b_jk)                                  subtask k of item j
    P(item j right | subtasks) = g                        if a subtask is wrong
                               = g + (a − g) Π_k P_jk     over the subtasks that went unscored

With every subtask right the product is empty, and the chance is a.
"""

from typing import Any

import jax.numpy as jnp

from cogdiag.models.channels import Bernoulli
from cogdiag.models.componential.difficulties import DifficultyArrays
from cogdiag.models.componential.equations import DifficultyEquations
from cogdiag.models.priors import Prior
from cogdiag.models.traits.equations import Rule, conjunction, trait_distribution
from cogdiag.numerics.batches import Rows
from cogdiag.numerics.compiling import array_tree, static
from cogdiag.numerics.constraints import Array, softplus
from cogdiag.numerics.space import Space, Values


@array_tree
class Unscored:
    """The columns after the subtasks': each an `item` and the subtasks that it still `needs`."""

    complete: bool = static()
    item: Array
    needs: Array


def _known(parameters: Values) -> Array:
    """Log chances of right and wrong after passing every subtask, and after failing one."""
    a, g = parameters["application"], parameters["guessing"]
    return jnp.log(jnp.maximum(jnp.stack([a, 1 - a, g, 1 - g]), 1e-300))


def _composite(parameters: Values, traits: Array, item: Array, needs: Array) -> tuple[Array, Array]:
    logits = [t - parameters["difficulty"][item, m, None] for m, t in enumerate(traits)]
    return conjunction(logits, needs, parameters["guessing"], parameters["application"])


@array_tree
class WhitelyEquations(DifficultyEquations):
    """A person's `known` counts the item answers whose chance doesn't depend on the traits."""

    space: Space = static()
    guessing_prior: Prior = static()
    subtasks: tuple[str, ...] = static()
    difficulties: DifficultyArrays

    def expand(self, free: Values) -> Values:
        a = free["application"]
        return (
            self.difficulties.expand(free)
            | trait_distribution(free, len(free["trait_sd"]))
            | {"application": a, "guessing": a * free["guessing_share"]}
        )

    def log_prior(self, free: Values) -> Array:
        a = free["application"]
        guessing = self.guessing_prior.log_density(a * free["guessing_share"]) + jnp.log(a)
        return super().log_prior(free) + guessing

    def compute_top_level_log_prior(self, free: Values) -> Array:
        guessing = free["application"] * free["guessing_share"]
        kernel = self.guessing_prior.compute_log_kernel(guessing)
        return super().compute_top_level_log_prior(free) + kernel

    def curves(self, parameters: Values, traits: Array, common: Unscored) -> tuple[Array, Array]:
        logit = jnp.concatenate(traits[:, None] - parameters["difficulty"].T[..., None])
        if not len(common.item):
            return logit, -softplus(logit)
        whole = _composite(parameters, traits, common.item, common.needs)
        return jnp.concatenate([logit, whole[0]]), jnp.concatenate([-softplus(logit), whole[1]])

    def tables(self, parameters: Values, rule: Rule, common: Unscored) -> Any:
        return super().tables(parameters, rule, common), _known(parameters)

    def log_likelihood(self, tables: Any, rule: Rule, common: Unscored, rows: Rows) -> Array:
        return super().log_likelihood(tables[0], rule, common, rows) + rows["known"] @ tables[1]

    def joint_log_density(self, parameters: Values, z: Array, common: Any, rows: Rows) -> Array:
        known = rows["known"].sum(0) @ _known(parameters)
        return super().joint_log_density(parameters, z, common, rows) + known

    def channels(self, parameters: Values, states: Rows) -> dict[str, Bernoulli]:
        every = jnp.ones_like(parameters["difficulty"])
        logit = _composite(parameters, states["traits"].T, jnp.arange(len(every)), every)[0]
        parts = states["traits"].T[:, :, None] - parameters["difficulty"].T[:, None]
        subtasks = {f"subtask:{name}": Bernoulli(parts[m]) for m, name in enumerate(self.subtasks)}
        return {"responses": Bernoulli(logit.T), **subtasks}
