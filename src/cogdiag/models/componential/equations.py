"""The componential family's equations.

b_jm = Σ_k q_jk η_km + d_m + e_jm          p_jm = σ(a_jm (θ_m − b_jm))
P(y_j = 1) = c_j + (1 − c_j) Π_m p_jm ^ C_jm
"""

from typing import Any

import jax.numpy as jnp

from cogdiag.models.channels import Bernoulli
from cogdiag.models.componential.difficulties import DifficultyArrays
from cogdiag.models.traits.equations import TraitEquations, conjunction, trait_distribution
from cogdiag.numerics.batches import Rows
from cogdiag.numerics.compiling import array_tree, static
from cogdiag.numerics.constraints import Array
from cogdiag.numerics.space import Space, Values


class DifficultyEquations(TraitEquations):
    """The priors of the coefficients and residuals, which `space` does not hold."""

    difficulties: DifficultyArrays

    def log_prior(self, free: Values) -> Array:
        coefficients = self.difficulties.compute_coefficient_log_prior(free)
        residuals = self.difficulties.compute_residual_log_prior(free)
        return self.space.log_prior(free) + coefficients + residuals

    def compute_top_level_log_prior(self, free: Values) -> Array:
        coefficients = self.difficulties.compute_coefficient_log_prior(free)
        return self.space.compute_top_level_log_prior(free) + coefficients


@array_tree
class ComponentialEquations(DifficultyEquations):
    """`needs` is C. `slope_index` (J, M) says which free slope each cell has."""

    space: Space = static()
    difficulties: DifficultyArrays
    needs: Array
    slope_index: Array
    fixed_guessing: Array

    def expand(self, free: Values) -> Values:
        items, components = self.needs.shape
        parameters = self.difficulties.expand(free) | trait_distribution(free, components)
        slope = free["discrimination"][self.slope_index] if "discrimination" in free else 1.0
        guessing = free.get("guessing", jnp.full(items, self.fixed_guessing))
        return parameters | {"discrimination": slope * self.needs, "guessing": guessing}

    def curves(self, parameters: Values, traits: Array, common: Any) -> tuple[Array, Array]:
        slope, difficulty = parameters["discrimination"], parameters["difficulty"]
        logits = [slope[:, m, None] * (t - difficulty[:, m, None]) for m, t in enumerate(traits)]
        return conjunction(logits, self.needs, parameters["guessing"][:, None])

    def channels(self, parameters: Values, states: Rows) -> dict[str, Bernoulli]:
        return {"responses": Bernoulli(self.curves(parameters, states["traits"].T, None)[0].T)}
