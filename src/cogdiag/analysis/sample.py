"""The persons and parameter draws on which a fit is judged, few enough to bound the work."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import cast

import jax
import numpy as np

from cogdiag.analysis.channels import answering, channel_tables
from cogdiag.data.assessment import Assessment
from cogdiag.errors import InputError
from cogdiag.fitting.estimation import Estimation
from cogdiag.fitting.request import check_seed, whole_number
from cogdiag.fitting.result import Fit, require_fit
from cogdiag.models import calls
from cogdiag.models.channels import Bernoulli, Channel
from cogdiag.numerics import batches
from cogdiag.numerics.batches import Rows
from cogdiag.numerics.space import Values
from cogdiag.persons.calibration import Calibration
from cogdiag.persons.posterior import Persons

MOST_PERSONS = 5000
"""How many persons are judged unless more are asked for."""

MAX_CELLS = 10_000_000

_FEWEST_PERSONS = 500
_WORK_PER_DRAW = 6_000_000
_WORK_PER_RESPONSE = 15
_WORK_PER_ENTRY = 50
_MOST_REPEATS = 5
_STATES_AT_ONCE = 500_000


def seeded(seed: int) -> np.random.Generator:
    return np.random.default_rng(check_seed(seed))


def get_screened_data(fit: Fit, purpose: str) -> Assessment:
    """Return the fit's data without the cells that its likelihood ignored."""
    return require_fit(fit).model.screen(fit.require_data(purpose)).data


def coarse(fit: Fit, tolerance: float) -> Calibration:
    """Sums over many persons average the quadrature's error away, so they need fewer nodes."""
    return replace(fit.calibration, tolerance=tolerance)


def work_per_person(calibration: Calibration, data: Assessment) -> int:
    """What one person costs under one draw, in units of a quadrature node."""
    responses = len(data.items) * len(channel_tables(data))
    return calibration.model.cells_per_person(calibration.rule) + _WORK_PER_RESPONSE * responses


def affordable(calibration: Calibration, data: Assessment) -> int:
    """How many persons to take by default: fewer where each one's posterior is costly."""
    work = work_per_person(calibration, data)
    return int(np.clip(_WORK_PER_DRAW // work, _FEWEST_PERSONS, MOST_PERSONS))


def choose_persons(data: Assessment, most: int, rng: np.random.Generator) -> np.ndarray:
    """The rows of all who answered something, or of `most` of them at random."""
    rows = np.flatnonzero(answering(data))
    if len(rows) > most:
        rows = np.sort(rng.choice(rows, most, replace=False))
    if len(rows) > (limit := max(MAX_CELLS // len(data.items), MOST_PERSONS)):
        raise InputError(
            f"with {len(data.items):,} items, at most {limit:,} persons can be judged at once. "
            "Ask for fewer."
        )
    return rows


def spaced_draws(found: Fit | Estimation, count: int) -> np.ndarray:
    """The indices of `count` draws, spread evenly through the chains."""
    chains, length = next(iter(found.draws.values())).shape[:2]
    return np.arange(count) * (chains * length) // count


@dataclass(frozen=True, eq=False)
class Sample:
    """Some `rows` of a fit's data, and a calibration under which to draw their states."""

    fit: Fit
    calibration: Calibration
    rows: np.ndarray

    @classmethod
    def of(cls, fit: Fit, purpose: str, persons: int | None, rng: np.random.Generator) -> Sample:
        data = get_screened_data(fit, purpose)
        calibration = coarse(fit, 0.01)
        most = affordable(calibration, data) if persons is None else persons
        rows = choose_persons(data, whole_number("persons", most, 2, 10**9), rng)
        return cls(fit, calibration, rows)

    @cached_property
    def data(self) -> Assessment:
        return self.fit.model.screen(self.fit.require_data("be judged").take(self.rows)).data

    @cached_property
    def persons(self) -> Persons:
        return Persons(self.calibration, self.data)

    @cached_property
    def everyone(self) -> int:
        """How many of the fit's persons answered something."""
        return int(answering(get_screened_data(self.fit, "be judged")).sum())

    @property
    def notes(self) -> list[str]:
        thinned = f"A random {len(self.rows):,} of the {self.everyone:,} persons stand for all."
        shared = (
            f"To save time, each parameter draw serves for {self.repeats} draws of the persons."
        )
        return [shared] * (self.repeats > 1) + [thinned] * (len(self.rows) < self.everyone)

    def channels(self, parameters: Values, states: Rows) -> Mapping[str, Channel]:
        """As `Model.channels`, without building the equations again for every draw."""
        return calls.channels(self.calibration.equations, parameters, states)

    def responses(self, parameters: Values, states: Rows) -> Bernoulli:
        return cast(Bernoulli, self.channels(parameters, states)["responses"])

    @cached_property
    def repeats(self) -> int:
        """How many states share a parameter draw: several where the posteriors are costly."""
        # With thousands of profiles, the tables that persons share cost more than the persons.
        shared = sum(np.size(leaf) for leaf in jax.tree.leaves(self.calibration.equations))
        cells = self.fit.model.cells_per_person(self.calibration.rule)
        work = min(len(self.rows), MOST_PERSONS) * cells + _WORK_PER_ENTRY * shared
        return int(np.clip(work // _WORK_PER_DRAW, 1, _MOST_REPEATS))

    def states(self, count: int, rng: np.random.Generator) -> Iterator[tuple[Values, Rows]]:
        """`count` parameter draws, each with a state from every person's own posterior."""
        return islice(self._states(math.ceil(count / self.repeats), rng), count)

    def _states(self, count: int, rng: np.random.Generator) -> Iterator[tuple[Values, Rows]]:
        size = max(1, min(_STATES_AT_ONCE // len(self.rows), 25) // self.repeats)
        for chunk, real in batches.chunks({"index": spaced_draws(self.fit, count)}, size):
            draws = self.fit.draw(chunk["index"])
            states = self.persons.draw_states_under(draws, self.repeats, rng)
            for s, r in np.ndindex(real, self.repeats):
                yield batches.take(draws, s), batches.take(states, (slice(None), s, r))
