"""Responses drawn from a model, by the equations that fit it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cogdiag.analysis.channels import as_fields
from cogdiag.core.messages import SIMULATED, Message
from cogdiag.data.assessment import Assessment
from cogdiag.data.folders import OutputDirectory
from cogdiag.data.labels import quoted
from cogdiag.data.limits import check_cells
from cogdiag.data.writing import write_table
from cogdiag.errors import InputError
from cogdiag.fitting.request import check_seed, whole_number
from cogdiag.fitting.result import Fit
from cogdiag.models.base import Method, Model
from cogdiag.numerics.space import Values
from cogdiag.studies.booklets import hand_out, read_booklets
from cogdiag.studies.examples.example import Example

_CELLS_AT_ONCE = 2_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Simulation:
    """Simulated data, with the true parameters and each person's true state.

    `method` says which of the parameters mean something: those that it would report.
    """

    model: Model
    data: Assessment
    parameters: Values
    states: Values
    method: Method = "nuts"

    def true_parameters(self) -> pd.DataFrame:
        """The `truth` behind each row of a fit's parameter table."""
        labels = [row[:3] for row in self.model.reported(self.method)]
        table = pd.DataFrame(labels, columns=["parameter", "name", "component"])
        return table.assign(truth=self.model.select(self.parameters, self.method))

    def true_persons(self) -> pd.DataFrame:
        """Each person's traits and mastery, under the names of a fit's person table."""
        columns = self.model.state_columns(self.parameters, self.states)
        return pd.DataFrame({"person": self.data.persons, **columns})

    def write(self, folder: str | Path, *, force: bool = False) -> None:
        """Write the files that a user would bring, true_parameters.csv and true_persons.csv.

        `force` replaces the unedited files of a previous simulation.
        """
        with OutputDirectory(Path(folder), "simulate", force).stage() as staging:
            Example(self.model, self.data).write(staging)
            write_table(self.true_parameters(), staging / "true_parameters.csv")
            write_table(self.true_persons(), staging / "true_persons.csv")

    def __repr__(self) -> str:
        persons, items = self.data.responses.shape
        return f"{persons:,} persons × {items:,} items, simulated from {self.model.name}"


@dataclass(frozen=True, eq=False)
class Truth:
    """What data are drawn from. Unless `values` are `whole`, the prior supplies the rest."""

    model: Model
    values: Values
    whole: bool
    method: Method
    booklets: np.ndarray | None
    warnings: tuple[str, ...] = ()

    @classmethod
    def of(cls, source: Model | Fit, parameters: Mapping[str, Any] | None, booklets: Any) -> Truth:
        if isinstance(source, Model):
            model = source.adapt_to_parameters(parameters or {}).resolve(None, "nuts")
            values = _checked(model, parameters or {})
            return cls(model, values, False, "nuts", read_booklets(booklets, model))
        if not isinstance(source, Fit):
            raise InputError('simulate from a fit, or from a model such as cogdiag.LLTM("q.csv").')
        if parameters:
            raise InputError("a fit brings its own parameters. To set them, start from its model.")
        design = read_booklets(booklets, source)
        warnings = _cautions(source, complete=design is None)
        values = source.model.recompute_derived(source.estimate)
        return cls(source.model, values, True, source.summary.method, design, warnings)

    def draw(
        self, persons: int, rng: np.random.Generator, *, new_items: bool = False
    ) -> Simulation:
        """With `new_items`, a fit's item residuals are drawn anew, as its intervals assume."""
        model = self.model
        parameters = self.values if self.whole else model.draw_parameters(rng, self.values)
        if self.whole and new_items:
            parameters = model.redraw_random_effects(parameters, rng)
        states = model.draw_population(parameters, persons, rng)
        data = Assessment(
            np.arange(1, persons + 1).astype(str),
            model.items,
            **as_fields(_respond(model, parameters, states, rng)),
            notes=(
                Message(
                    SIMULATED, "note", f"These data are simulated from the {model.name} model."
                ),
            ),
            warnings=self.warnings,
            source="simulated data",
        )
        if self.booklets is not None:
            data = hand_out(data, self.booklets)
        return Simulation(model, data, parameters, states, self.method)

    def check_persons(self, persons: Any, least: int = 1) -> int:
        count = whole_number("persons", persons, least, 10**9)
        check_cells(count, len(self.model.items), "simulation")
        return count


def _respond(model: Model, parameters: Values, states: Values, rng: np.random.Generator) -> Values:
    size, persons = max(1, _CELLS_AT_ONCE // len(model.items)), len(next(iter(states.values())))
    blocks = [
        model.respond(parameters, {k: v[first : first + size] for k, v in states.items()}, rng)
        for first in range(0, persons, size)
    ]
    return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}


def _checked(model: Model, given: Mapping[str, Any]) -> Values:
    ranges = {p.name: p.constraint.support() for p in model.space("nuts").parameters}
    ranges |= {"guessing": (0.0, 1.0), "slip": (0.0, 1.0)}
    values = {}
    for name, value in given.items():
        try:
            values[name] = array = np.asarray(value, dtype=float)
        except TypeError, ValueError:
            raise InputError(
                f"parameter {quoted(name)} is {quoted(value)}. Give numbers."
            ) from None
        low, high = ranges.get(name, (-np.inf, np.inf))
        if len(wrong := array[~(np.isfinite(array) & (low <= array) & (array <= high))]):
            raise InputError(
                f"parameter {quoted(name)} holds {wrong[0]:g}. Give finite numbers from {low:g} "
                f"to {high:g}."
            )
    return values


def _cautions(fit: Fit, complete: bool) -> tuple[str, ...]:
    found = []
    if not fit.converged:
        found.append("The true parameters come from a fit that did NOT converge.")
    if complete and fit.data is not None and (share := (fit.data.responses < 0).mean()) > 0.05:
        found.append(
            f"The fit's data were {share:.0%} missing, but every simulated person answers every "
            'item. To keep the gaps, set booklets to "observed".'
        )
    return tuple(found)


def simulate(
    source: Model | Fit,
    persons: int,
    *,
    parameters: Mapping[str, Any] | None = None,
    booklets: Any = None,
    seed: int = 1,
) -> Simulation:
    """Draw new persons and their responses.

    Args:
        source: A fit, whose estimates are then the truth, or a model.
        persons: How many.
        parameters: A model's true values by name, each one number or an array. The rest are
            drawn from the prior.
        booklets: A number of linked booklets; a table like a Q-matrix with a column per booklet;
            or "observed", for the gaps in the fit's own data. By default nothing is missing.
        seed: The same seed gives the same data.

    Returns:
        The simulated `data`, with the true parameters and the persons' true states.
    """
    truth = Truth.of(source, parameters, booklets)
    rng = np.random.default_rng(check_seed(seed))
    return truth.draw(truth.check_persons(persons), rng)
