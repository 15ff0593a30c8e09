"""Item difficulties from coefficients and residuals: b_jm = Σ_k q_jk η_km + d_m + e_jm.

The *coefficients* are every η, component by component, and then every added intercept d. The
engines move them in standardised coordinates. J is the number of items, M of components, P of
coefficients, and R of the (item, component) cells that have a residual.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cogdiag.data.labels import listing, printable
from cogdiag.errors import InputError
from cogdiag.models.base import Method, Reported
from cogdiag.models.componential.design import Component
from cogdiag.models.componential.residuals import ResidualGuide, expand_residual_scores
from cogdiag.models.componential.standardization import standardize_design
from cogdiag.models.priors import (
    HalfNormal,
    Normal,
    PooledNormal,
    Prior,
    ScaledNormal,
    StandardizedNormal,
)
from cogdiag.models.traits.model import Declared
from cogdiag.numerics.constraints import Array, Real, SoftPositive
from cogdiag.numerics.space import Parameter, Values

_PUBLISHED_RULE_PRIOR = Normal(0, 1)
_DEFAULT_RULE_PRIOR = StandardizedNormal(0, 1)
_RESIDUAL_SD_CONSTRAINT = SoftPositive(0.1)
_MAX_WIDENED_WEIGHT = 0.5
"""`ScaledNormal` is rescaled for a rule whose largest absolute weight is below this."""
_MAX_SWAMPED_WEIGHT = 0.1
"""The published prior forces the effect of a rule with smaller weights to zero."""


class DifficultyArrays(NamedTuple):
    """The arrays from which NumPy or compiled code computes the difficulties."""

    design: Array
    """(J, M, P), standardised."""
    to_raw: dict[str, Array]
    """The rows that give `rule_difficulty` and `intercept` in the units of Q."""
    prior_matrix: Array
    prior_offset: Array
    """`prior_matrix @ coefficients - prior_offset` is standard normal under the prior."""
    free_components: Array
    """(M, ·) indicators of the components with a free difficulty for each item."""
    residual_components: Array
    """(M, ·) indicators of the components with residuals."""
    residual_cells: Array
    """(R,) indices into the flattened (J, M) table."""
    residual_index: Array
    """(J, M) indices into the residuals; R where a cell has none."""
    guide: ResidualGuide

    def predict_difficulties(self, free: Values) -> Array:
        """Return the (J, M) difficulties without their residuals."""
        parts = []
        if "coefficients" in free:
            parts.append((self.design * free["coefficients"]).sum(-1))
        if "difficulty" in free:
            parts.append((self.free_components * free["difficulty"][:, None]).sum(-1))
        return sum(parts[1:], parts[0])

    def select_residual_cells(self, free: Values) -> tuple[Array, Array]:
        """Return the (R,) predicted difficulties and residual SDs."""
        sd = (self.residual_components * free["residual_sd"]).sum(-1)
        predicted = self.predict_difficulties(free).ravel()[self.residual_cells]
        return predicted, sd[self.residual_cells % len(sd)]

    def expand(self, free: Values) -> Values:
        """Return the coefficients in the units of Q, the residuals and the (J, M) `difficulty`."""
        difficulty = self.predict_difficulties(free)
        values = {name: (rows * free["coefficients"]).sum(-1) for name, rows in self.to_raw.items()}
        if "residual_sd" not in free:
            return values | {"difficulty": difficulty}
        xp = difficulty.__array_namespace__()
        residuals = free["residual"] if "residual" in free else self._expand_scores(free)[0]
        table = xp.concat([residuals, xp.zeros(1)])[self.residual_index]
        sd = (self.residual_components * free["residual_sd"]).sum(-1)
        return values | {"difficulty": difficulty + table, "residual_sd": sd, "residual": table}

    def _expand_scores(self, free: Values) -> tuple[Array, Array]:
        predicted, sd = self.select_residual_cells(free)
        return expand_residual_scores(free["residual_score"], predicted, sd, self.guide)

    def compute_coefficient_log_prior(self, free: Values) -> Array:
        if "coefficients" not in free:
            return 0.0
        scores = (self.prior_matrix * free["coefficients"]).sum(-1) - self.prior_offset
        return -(scores**2).sum() / 2

    def compute_residual_log_prior(self, free: Values) -> Array:
        return self._expand_scores(free)[1] if "residual_score" in free else 0.0


class Coefficient(NamedTuple):
    """`column` indexes the design of the component numbered `component`."""

    component: int
    column: int
    name: str
    is_baseline: bool


@dataclass(frozen=True, eq=False)
class Difficulties:
    """A component of None has a free difficulty for each item, as in the Rasch model.

    With `item_residuals` None, a component has residuals unless its rules span its items. With
    `published_rules`, a constant column of Q is a rule and not the baseline.
    """

    items: tuple[str, ...]
    labels: tuple[str, ...]
    components: Sequence[Component | None]
    item_residuals: bool | None
    published_rules: bool

    @cached_property
    def needs(self) -> np.ndarray:
        """(J, M): which components each item needs."""
        every = np.full(len(self.items), True)
        return np.column_stack([c.needs if c else every for c in self.components])

    @cached_property
    def linear_components(self) -> dict[int, Component]:
        """The components with rules, by index."""
        return {m: component for m, component in enumerate(self.components) if component}

    @cached_property
    def coefficients(self) -> list[Coefficient]:
        linear = self.linear_components.items()
        terms = [
            Coefficient(m, k, term, c.is_constant(k) and not self.published_rules)
            for m, c in linear
            for k, term in enumerate(c.terms)
        ]
        added = [Coefficient(m, len(c.terms), "intercept", True) for m, c in linear if c.intercept]
        return terms + added

    @cached_property
    def term_count(self) -> int:
        return sum(len(component.terms) for component in self.linear_components.values())

    def get_coefficient_indices(self, component: int) -> list[int]:
        """Return the coefficients of one component, in the order of its design's columns."""
        return [i for i, entry in enumerate(self.coefficients) if entry.component == component]

    @cached_property
    def raw_design(self) -> np.ndarray:
        """(J, M, P), in the units of Q."""
        design = np.zeros((*self.needs.shape, len(self.coefficients)))
        for m, component in self.linear_components.items():
            design[:, m, self.get_coefficient_indices(m)] = component.design
        return design

    @cached_property
    def standardized(self) -> tuple[np.ndarray, np.ndarray]:
        """The (J, M, P) standardised design, and the (P, P) map of its coefficients to raw ones."""
        design, to_raw = np.zeros_like(self.raw_design), np.eye(len(self.coefficients))
        for m, component in self.linear_components.items():
            indices = self.get_coefficient_indices(m)
            design[:, m, indices], to_raw[np.ix_(indices, indices)] = standardize_design(component)
        return design, to_raw

    @cached_property
    def residual_components(self) -> list[int]:
        """The indices of the components with item residuals."""
        return [
            m
            for m, component in self.linear_components.items()
            if (
                component.count_degrees_of_freedom() > 0
                if self.item_residuals is None
                else self.item_residuals
            )
        ]

    @cached_property
    def has_residual(self) -> np.ndarray:
        """(J, M) mask."""
        return self.needs & np.isin(np.arange(len(self.components)), self.residual_components)

    @property
    def notes(self) -> tuple[str, ...]:
        notes = [note for c in self.linear_components.values() for note in c.notes]
        notes += [
            f"Column {listing([term])} is constant{component.place}, so it is reported as the "
            "intercept and not as a rule."
            for component in self.linear_components.values()
            for index, term in enumerate(component.terms)
            if component.is_constant(index) and not self.published_rules
        ]
        notes += [
            f"No item residuals are added{component.place}: the rules already span the items."
            for m, component in self.linear_components.items()
            if self.item_residuals is None and m not in self.residual_components
        ]
        return tuple(notes)

    def describe(self, traits: Sequence[str]) -> list[str]:
        """Return each component's equation."""
        lines = []
        for m, (trait, component) in enumerate(zip(traits, self.components, strict=True)):
            terms = [self.coefficients[i].name for i in self.get_coefficient_indices(m)]
            terms += ["item residual"] if m in self.residual_components else []
            equation = " + ".join(terms) if component else "free for each item"
            lines.append(printable(f"b ({trait}): {equation}"))
        return lines

    def declare_priors(self, published: bool) -> Declared:
        """Return the shape, constraint and default prior of each parameter that users name."""
        declared: Declared = {}
        if self.term_count:
            prior = _PUBLISHED_RULE_PRIOR if published else _DEFAULT_RULE_PRIOR
            declared["rule_difficulty"] = ((self.term_count,), Real(), prior)
        if baseline_count := sum(entry.is_baseline for entry in self.coefficients):
            declared["intercept"] = ((baseline_count,), Real(), StandardizedNormal(0, 2))
        if free_count := len(self.components) - len(self.linear_components):
            free_prior = Normal(0, 2) if published else PooledNormal(0, 2, 2)
            declared["difficulty"] = ((len(self.items), free_count), Real(), free_prior)
        if self.residual_components:
            declared["residual_sd"] = (
                (len(self.residual_components),),
                _RESIDUAL_SD_CONSTRAINT,
                HalfNormal(1),
            )
        return declared

    def list_parameters(self, priors: Mapping[str, Prior], method: Method) -> list[Parameter]:
        """Return the free parameters. Under maximum likelihood the residuals are not scaled."""
        declared, parameters = self.declare_priors(published=False), []
        if self.coefficients:
            parameters.append(Parameter("coefficients", (len(self.coefficients),), Real(), None))
        if "difficulty" in declared:
            shape = declared["difficulty"][0]
            parameters.append(Parameter("difficulty", shape, Real(), priors["difficulty"]))
        if "residual_sd" in declared:
            is_sampled = method == "nuts"
            shape, constraint = (
                declared["residual_sd"][0],
                _RESIDUAL_SD_CONSTRAINT if is_sampled else Real(),
            )
            name, count = "residual_score" if is_sampled else "residual", self.has_residual.sum()
            parameters.append(Parameter("residual_sd", shape, constraint, priors["residual_sd"]))
            parameters.append(Parameter(name, (int(count),), Real(), None))
        return parameters

    @cached_property
    def _largest_weights(self) -> np.ndarray:
        return np.abs(self.raw_design).max((0, 1))

    def build_coefficient_prior(self, priors: Mapping[str, Prior]) -> tuple[np.ndarray, np.ndarray]:
        """Return the `prior_matrix` and `prior_offset` of `DifficultyArrays`."""
        matrix, offset = self.standardized[1].copy(), np.zeros(len(self.coefficients))
        for index, entry in enumerate(self.coefficients):
            prior = priors["intercept" if entry.is_baseline else "rule_difficulty"]
            if not isinstance(prior, Normal):
                raise InputError(
                    f"prior {prior} can't serve for coefficients. Give normal(mean, sd)."
                )
            largest = self._largest_weights[index]
            if isinstance(prior, StandardizedNormal):
                matrix[index] = np.arange(len(matrix)) == index
            elif isinstance(prior, ScaledNormal) and 0 < largest < _MAX_WIDENED_WEIGHT:
                matrix[index] *= largest
            matrix[index] /= prior.sd
            offset[index] = prior.mean / prior.sd
        return matrix, offset

    def build_arrays(
        self, priors: Mapping[str, Prior], guide: ResidualGuide | None
    ) -> DifficultyArrays:
        """Return the arrays of the equations. Without a `guide`, residuals are non-centred."""
        design, to_raw = self.standardized
        rows = {
            "rule_difficulty": to_raw[: self.term_count],
            "intercept": to_raw[self.term_count :],
        }
        cells, identity = np.flatnonzero(self.has_residual), np.eye(len(self.components))
        index = np.full(self.needs.shape, len(cells))
        index[self.has_residual] = np.arange(len(cells))
        return DifficultyArrays(
            design,
            {name: block for name, block in rows.items() if len(block)},
            *self.build_coefficient_prior(priors),
            identity[:, [component is None for component in self.components]],
            identity[:, self.residual_components],
            cells,
            index,
            guide or ResidualGuide(np.zeros(len(cells)), np.zeros(len(cells))),
        )

    def list_prior_warnings(self, prior: Prior | None) -> list[str]:
        """Name the rules with weights so small that the published `prior` overrules the data."""
        is_swamped = self._largest_weights < _MAX_SWAMPED_WEIGHT
        if prior != _PUBLISHED_RULE_PRIOR or not is_swamped.any():
            return []
        names = dict.fromkeys(self.coefficients[i].name for i in np.flatnonzero(is_swamped))
        return [
            f"The weights of rule {listing(names)} are all smaller than {_MAX_SWAMPED_WEIGHT}, so "
            f"the prior {prior} on rule_difficulty holds the effect near zero. Give the prior "
            f"{_DEFAULT_RULE_PRIOR}, or multiply the column so that its largest weight is 1."
        ]

    def compute_starting_values(self, difficulty: np.ndarray) -> Values:
        """Return free values near a (J, M) table of difficulties, by ridge regression."""
        design = self.standardized[0][self.needs]
        ridge = 0.2 * np.eye(design.shape[1])
        return {
            "coefficients": np.linalg.solve(
                design.T @ design + ridge, difficulty[self.needs] @ design
            ),
            "difficulty": difficulty[:, [component is None for component in self.components]],
            "residual_sd": 0.4,
            "residual_score": 0.0,
            "residual": 0.0,
        }

    @cached_property
    def coefficient_order(self) -> list[int]:
        """The coefficients as the parameter table lists them: rules, then intercepts."""
        keys = [(entry.is_baseline, entry.component) for entry in self.coefficients]
        return sorted(range(len(keys)), key=keys.__getitem__)

    def list_coefficient_rows(self) -> list[Reported]:
        rows = []
        for index in self.coefficient_order:
            entry, is_term = self.coefficients[index], index < self.term_count
            rows.append(
                Reported(
                    "intercept" if entry.is_baseline else "rule_difficulty",
                    entry.name,
                    self.labels[entry.component],
                    (index if is_term else index - self.term_count,),
                    source="rule_difficulty" if is_term else "intercept",
                )
            )
        return rows

    def list_residual_rows(self, traits: Sequence[str]) -> list[Reported]:
        components = self.residual_components
        rows = [Reported("residual_sd", traits[m], self.labels[m], (m,)) for m in components]
        return rows + [row for row in self.list_item_rows("residual") if row.cell[1] in components]

    def list_item_rows(self, parameter: str) -> list[Reported]:
        """Return a row for every item and component that it needs."""
        cells = np.argwhere(self.needs).tolist()
        return [Reported(parameter, self.items[j], self.labels[m], (j, m)) for j, m in cells]


def starting_difficulty(responses: np.ndarray, root: np.ndarray, guessing: float) -> np.ndarray:
    """(J,) difficulties at which each of an item's `root` components is equally hard."""
    right = ((responses == 1).sum(0) + 1) / ((responses >= 0).sum(0) + 2)
    passed = np.clip((right - guessing) / (1 - guessing), 0.02, 0.98) ** (1 / root)
    return 1.2 * np.log(1 / passed - 1)
