"""What every model provides, in two halves.

A `Model` is what the user specifies: labels, options and priors. Making one doesn't load JAX,
so a wrong specification is refused at once. Its `Equations` are pure JAX functions, which
fitting, scoring, simulating and checking all call.

Three kinds of values pass between them:

- *free* values: one array per `Parameter` of the equations' space;
- *parameters*: what `Equations.expand` makes of those, under the field's own names. A fit keeps
  draws of these, and everything after fitting reads nothing else;
- *states*: each person's hidden state, as arrays whose first axis is the person. `traits` is
  (n, traits); classification models add `profile`, (n, attributes).
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self

import numpy as np

from cogdiag.data.assessment import Assessment
from cogdiag.models.channels import Channel
from cogdiag.models.priors import Prior
from cogdiag.models.skills import Skill
from cogdiag.numerics.constraints import Array
from cogdiag.numerics.quadrature import Accuracy
from cogdiag.numerics.random_effects import RandomEffects
from cogdiag.numerics.space import Space, Values

if TYPE_CHECKING:
    from cogdiag.numerics.batches import Rows

Method = Literal["nuts", "ml"]

Rule = Any
"""A quadrature rule: an array tree that only the model's own equations look into."""

ByPerson = Callable[["Rows"], "Rows"]


_PROBABILITIES = ("guessing", "slip", "success", "application", "mastery_rate", "class_weight")
_POSITIVE = ("discrimination", "sd", "slope", "precision", "shape")


class Reported(NamedTuple):
    """A row of the parameter table. Its value is `parameters[source or parameter][cell]`.

    `bounds` names the two parameters that hold, at the same cell, the smallest and the largest
    value that is compatible with a draw's likelihood, where the data identify only that range.
    """

    parameter: str
    name: str
    component: str
    cell: tuple[int, ...]
    source: str | None = None
    bounds: tuple[str, str] | None = None

    @property
    def range(self) -> tuple[float, float]:
        """The values that it can take."""
        kind = self.parameter.rpartition("_")[2]
        if self.parameter in _PROBABILITIES:
            return 0.0, 1.0
        if kind in _POSITIVE or (kind == "covariance" and self.cell[0] == self.cell[1]):
            return 0.0, np.inf
        return (-1.0, 1.0) if kind == "correlation" else (-np.inf, np.inf)


def _stack_cells(parameters: Values, rows: Sequence[Reported], names: Sequence[str]) -> np.ndarray:
    cells = [parameters[name][(..., *row.cell)] for name, row in zip(names, rows, strict=True)]
    return np.stack(cells, axis=-1)


class Observations(NamedTuple):
    """Data as the equations read them: `rows` per person, and an array tree common to all."""

    rows: Rows
    common: Any


class ScreenedData(NamedTuple):
    """`data` with the cells that a model ignores set to missing, and what to tell each person.

    `flags` maps a flag's text to a mask of persons, and `columns` join the person table.
    """

    data: Assessment
    flags: Mapping[str, np.ndarray]
    columns: Mapping[str, np.ndarray]


class Equations(ABC):
    """Subclasses are `array_tree` records; their methods run inside compiled functions."""

    space: Space

    @abstractmethod
    def expand(self, free: Values) -> Values:
        """The parameters, from the free values."""

    def log_prior(self, free: Values) -> Array:
        return self.space.log_prior(free)

    def compute_top_level_log_prior(self, free: Values) -> Array:
        """Return the log density of the priors in `Model.priors`, which power scaling perturbs.

        It has no Jacobian terms and no density of the lower level of a hierarchy.
        """
        return self.space.compute_top_level_log_prior(free)

    @abstractmethod
    def tables(self, parameters: Values, rule: Rule, common: Any) -> Any:
        """The work that all persons share, as a tree of float arrays."""

    @abstractmethod
    def log_likelihood(self, tables: Any, rule: Rule, common: Any, rows: Rows) -> Array:
        """(n,) marginal log-likelihoods, constants included."""

    def at_anchor(self, rule: Rule, common: Any, rows: Rows) -> Rows:
        """Further rows for `expectations`, which are the same under every parameter draw."""
        return {}

    @abstractmethod
    def expectations(self, parameters: Values, rule: Rule, common: Any) -> ByPerson:
        """Do the work that persons share, and return what gives their posterior expectations.

        These are then averaged over parameter draws. They hold `traits` and `traits_squared`,
        (n, traits), and whatever else the model's `person_columns` reads.
        """

    @abstractmethod
    def draw_states(
        self, parameters: Values, rule: Rule, common: Any, rows: Rows, uniform: Array
    ) -> Rows:
        """A draw from each person's posterior, driven by (n, `Model.noise`) uniform numbers."""

    @abstractmethod
    def channels(self, parameters: Values, states: Rows) -> Mapping[str, Channel]:
        """What persons in these states produce, by the name of the Assessment's field."""

    def joint_log_density(self, parameters: Values, z: Array, common: Any, rows: Rows) -> Array:
        """Log-likelihood plus the density of (`Model.sampled_traits`, n) person coordinates."""
        raise NotImplementedError


class EM(ABC):
    """An `array_tree` record with a closed M-step, on a flat vector of probabilities."""

    @abstractmethod
    def pack(self, parameters: Values) -> np.ndarray:
        """The vector along a last axis."""

    @abstractmethod
    def unpack(self, vector: Array) -> Values:
        """The parameters that `Equations.tables` reads."""

    @abstractmethod
    def free(self, vector: np.ndarray) -> Values: ...

    @abstractmethod
    def held(self, vector: np.ndarray) -> np.ndarray:
        """Which free coordinates sit at a corner of the likelihood, where it has no curvature."""

    @abstractmethod
    def maximise(self, counts: Any, common: Any) -> np.ndarray:
        """The next vector, from the expected counts: the likelihood's gradient in the tables."""

    @abstractmethod
    def scores(self, vector: Array, rule: Rule, common: Any, rows: Rows) -> Array:
        """(n, ·): the gradient of each person's log-likelihood in the vector."""


class Model(ABC):
    name: str
    """The preset, as the command line spells it."""
    published: bool
    priors: Mapping[str, Prior]

    noise = 1
    """How many uniform numbers `Equations.draw_states` needs for each person."""

    informative_share = 1.0
    """About what share of an item's answers bear on any one parameter."""

    @property
    @abstractmethod
    def items(self) -> tuple[str, ...]: ...

    @property
    @abstractmethod
    def traits(self) -> tuple[str, ...]:
        """The names of the continuous traits."""

    @property
    def reads(self) -> tuple[str, ...]:
        """The fields of an Assessment that it models."""
        return ("responses",)

    @property
    def sampled_traits(self) -> int:
        """How many coordinates per person NUTS samples; 0 where it integrates them out."""
        return 0

    @property
    def notes(self) -> tuple[str, ...]:
        """What the model decided for the user."""
        return ()

    @abstractmethod
    def options(self) -> dict[str, Any]:
        """Arguments with which its preset makes this model again."""

    @abstractmethod
    def parts(self) -> list[str]:
        """Its equations and their parts, a line each."""

    @abstractmethod
    def resolve(self, data: Assessment | None, method: Method) -> Self:
        """The model with whatever it takes from the data filled in, or a refusal to fit it."""

    def adapt_to_parameters(self, given: Mapping[str, Any]) -> Self:
        """Return the variant of this model that has the parameters `given` to a simulation."""
        return self

    def adapt_to_sample_size(self, person_count: int, method: Method) -> Self:
        """Return the variant of this model that `resolve` chooses for this many persons."""
        return self

    def screen(self, data: Assessment) -> ScreenedData:
        """Return matched `data` as the likelihood reads them. A second screening changes no cell.

        `observations` and `starts` screen for themselves, so a fit keeps the raw data.
        """
        return ScreenedData(data, {}, {})

    def match(self, data: Assessment, *, partial: bool = False) -> Assessment:
        """The data that this model reads, in its item order. Scoring allows `partial` data."""
        data = data.select(self.items or None, partial=partial)
        held = {"times": data.times, "fixations": data.fixations, "subtasks": data.subtasks or None}
        unread = [name for name in held if held[name] is not None and name not in self.reads]
        if not unread:
            return data
        note = f"The {' and '.join(unread)} are set aside: {self.name} doesn't model them."
        dropped: dict[str, Any] = {name: {} if name == "subtasks" else None for name in unread}
        return replace(data, warnings=(*data.warnings, note), **dropped)

    @abstractmethod
    def space(self, method: Method) -> Space:
        """The free parameters. The methods may differ here, but in nothing after `expand`."""

    @abstractmethod
    def equations(self, method: Method) -> Equations: ...

    def describe_random_effects(self, method: Method) -> RandomEffects | None:
        """Return the layout of any random effects, which maximum likelihood integrates out."""
        return None

    def redraw_random_effects(self, parameters: Values, rng: np.random.Generator) -> Values:
        """Return `parameters` for a new sample of items, where the model treats them as one."""
        return parameters

    def em(self) -> EM | None:
        """Where EM finds the maximum likelihood better than a gradient search does."""
        return None

    @abstractmethod
    def observations(self, data: Assessment) -> Observations: ...

    @abstractmethod
    def starts(
        self, data: Assessment, method: Method, rng: np.random.Generator
    ) -> Sequence[Values]:
        """Free values to search from, the best guess first; one where there is a single mode."""

    @abstractmethod
    def quadrature(self, parameters: Values, accuracy: Accuracy) -> Rule:
        """A rule for parameters near these. A smaller tolerance must give a finer rule."""

    @abstractmethod
    def cells_per_person(self, rule: Rule) -> int:
        """The size of the largest array that one person needs under this rule."""

    @abstractmethod
    def reported(self, method: Method) -> list[Reported]: ...

    def select(self, parameters: Values, method: Method) -> np.ndarray:
        """The reported values along a last axis, after any axes of draws."""
        rows = self.reported(method)
        return _stack_cells(parameters, rows, [row.source or row.parameter for row in rows])

    def select_bounds(self, parameters: Values, method: Method, side: int) -> np.ndarray:
        """Like `select`, with the lower (`side` 0) or upper (1) bound of rows that have bounds."""
        rows = self.reported(method)
        names = [row.bounds[side] if row.bounds else row.source or row.parameter for row in rows]
        return _stack_cells(parameters, rows, names)

    def warnings(self, parameters: Values) -> list[str]:
        """What a user should know about these estimates."""
        return []

    def prior_warnings(self) -> list[str]:
        """Where the priors would overrule any data."""
        return []

    @property
    def skills(self) -> tuple[Skill, ...]:
        """What a person can master. Each has a column among the `person_columns`."""
        return ()

    def cutlines(self, draws: Values, level: float | None) -> Values:
        """What `Equations.expectations` needs beside each of these draws, to judge mastery."""
        return {}

    def person_columns(self, expectations: Rows) -> dict[str, np.ndarray]:
        """The model's columns of the person table."""
        mean = expectations["traits"]
        sd = np.sqrt(np.maximum(expectations["traits_squared"] - mean**2, 0))
        return {
            trait + suffix: values[:, m]
            for m, trait in enumerate(self.traits)
            for suffix, values in (("", mean), ("_sd", sd))
        }

    def state_columns(self, parameters: Values, states: Rows) -> dict[str, np.ndarray]:
        """What those columns of the person table estimate, for persons whose states are known."""
        return {trait: states["traits"][:, m] for m, trait in enumerate(self.traits)}

    @abstractmethod
    def draw_parameters(self, rng: np.random.Generator, given: Mapping[str, Any]) -> Values:
        """Parameters as `given`, and the rest from the prior."""

    def recompute_derived(self, parameters: Values) -> Values:
        """Return `parameters` with the values that follow from others computed from those.

        Posterior means need it, since the mean of a function is not the function of the mean.
        """
        return parameters

    @abstractmethod
    def draw_population(self, parameters: Values, persons: int, rng: np.random.Generator) -> Rows:
        """The states of new persons."""

    def channels(self, parameters: Values, states: Rows) -> Mapping[str, Channel]:
        from cogdiag.models.calls import channels

        return channels(self.equations("nuts"), parameters, states)

    def respond(self, parameters: Values, states: Rows, rng: np.random.Generator) -> Values:
        """Observations of persons in these states, by the name of the Assessment's field."""
        return {name: c.draw(rng) for name, c in self.channels(parameters, states).items()}

    def __repr__(self) -> str:
        form = "published" if self.published else "default"
        priors = [f"  {name} ~ {prior.rounded}" for name, prior in self.priors.items()]
        parts = [f"  {line}" for line in self.parts()]
        return "\n".join([f"{self.name}, {form} form", *parts, "Priors", *priors, *self.notes])
