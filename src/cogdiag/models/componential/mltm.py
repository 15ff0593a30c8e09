"""Whitely's multicomponent latent trait model, for items whose subtasks are scored too."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from cogdiag.data.assessment import MISSING, Assessment
from cogdiag.data.labels import find, listing, positions, printable, refuse_duplicates
from cogdiag.data.limits import check_cells, check_components
from cogdiag.data.qmatrix import QMatrix
from cogdiag.data.reading import read_q
from cogdiag.errors import InputError
from cogdiag.models.base import Equations, Method, Observations, Reported
from cogdiag.models.componential import design
from cogdiag.models.componential.difficulties import Difficulties, starting_difficulty
from cogdiag.models.componential.linear_model import DifficultyModel, parse_item_residuals
from cogdiag.models.componential.residuals import ResidualGuide
from cogdiag.models.priors import Beta, Prior
from cogdiag.models.skills import check_level
from cogdiag.models.traits.model import Declared, check_trait_names, declare_traits
from cogdiag.numerics.constraints import Probability
from cogdiag.numerics.space import Parameter, Space, Values


def _in_order(q: QMatrix, items: Sequence[str]) -> QMatrix:
    if len(q.items) != len(items):
        raise InputError(
            f"{q.source} has {len(q.items)} items, and another subtask's Q-matrix has "
            f"{len(items)}. Give each the same items."
        )
    rows = [find(item, q.items, "item", q.source) for item in items]
    return replace(q, items=tuple(items), weights=q.weights[rows])


@dataclass(frozen=True, eq=False, repr=False)
class Whitely(DifficultyModel):
    """Made by `MLTM`. Subtasks and items that it wasn't given come from the data."""

    subtasks: tuple[str, ...]
    item_labels: tuple[str, ...]
    q: QMatrix | None
    subtask_q: dict[str, QMatrix]
    published: bool
    given_priors: dict[str, Prior | str]
    item_residuals: bool | None
    published_rules: bool
    given_level: float | None
    guide: ResidualGuide | None = None

    name = "mltm"

    @property
    def items(self) -> tuple[str, ...]:
        return self.item_labels

    @property
    def traits(self) -> tuple[str, ...]:
        return self.subtasks

    @property
    def reads(self) -> tuple[str, ...]:
        return ("responses", "subtasks")

    @cached_property
    def matrices(self) -> list[QMatrix | None]:
        """Each subtask's Q-matrix, in the order of the items."""
        own = {find(k, self.subtasks, "subtask", "Q"): q for k, q in self.subtask_q.items()}
        found = [own.get(m, self.q) for m in range(len(self.subtasks))]
        return [q and _in_order(q, self.items) for q in found]

    @cached_property
    def difficulties(self) -> Difficulties:
        options = {"alone": True, "intercept": not self.published}
        components = [
            design.build_component(q, name, q.rules, (), **options) if q else None
            for name, q in zip(self.subtasks, self.matrices, strict=True)
        ]
        return Difficulties(
            self.items, self.subtasks, components, self.item_residuals, self.published_rules
        )

    def declared(self) -> Declared:
        chances: Declared = dict.fromkeys(
            ("application", "guessing"), ((), Probability(), Beta(1, 1))
        )
        traits = declare_traits(len(self.subtasks), spread=True, correlated=True)
        return self.difficulties.declare_priors(self.published) | chances | traits

    @property
    def priors(self) -> dict[str, Prior]:  # type: ignore[override]
        return super().priors if self.subtasks else {}

    @property
    def default_level(self) -> float | None:
        return super().default_level if self.subtasks else None

    def space(self, method: Method) -> Space:
        # Guessing is a share of the application, which keeps it below that.
        others = (p for p in super().space(method).parameters if p.name != "guessing")
        return Space((*others, Parameter("guessing_share", (), Probability(), None)))

    @property
    def notes(self) -> tuple[str, ...]:
        return self.difficulties.notes if self.subtasks else ()

    def options(self) -> dict[str, Any]:
        return {
            "q": self.q,
            "subtasks": list(self.subtasks),
            "subtask_q": self.subtask_q,
            "items": list(self.items),
            **self._list_shared_options(),
        }

    def parts(self) -> list[str]:
        lines = self.difficulties.describe(self.subtasks) if self.subtasks else []
        return [
            "P(subtask right) = σ(θ − b), with a trait θ for each subtask",
            "P(item right) = a (application) if every subtask is right, else g (guessing); g < a",
            *lines,
            printable(f"θ: correlated normal traits with free SDs: {', '.join(self.subtasks)}"),
        ]

    def resolve(self, data: Assessment | None, method: Method) -> Self:
        model = self
        if data is not None:
            subtasks = _checked(self.subtasks or tuple(data.subtasks))
            model = replace(
                self, subtasks=subtasks, item_labels=self.items or data.select(None).items
            )
        if len(model.subtasks) < 2 or not model.items:
            raise InputError(
                "mltm needs the items and at least two subtasks. Give --subtask NAME=FILE for "
                "each, or `subtasks` in Python."
            )
        model._check_design([q.source if q else "" for q in model.matrices])
        if data is None or not model.difficulties.residual_components:
            return model
        data = model.match(data)
        answer_counts = np.column_stack([(table >= 0).sum(0) for table in data.subtasks.values()])
        return model._with_initial_guide(_estimate_difficulties(data), answer_counts, method)

    def match(self, data: Assessment, *, partial: bool = False) -> Assessment:
        data = super().match(data, partial=partial)
        for name in data.subtasks:
            find(name, self.subtasks, "subtask", self.name)
        tables = [*data.subtasks.values(), np.full_like(data.responses, MISSING)]
        places = dict(zip(self.subtasks, positions(self.subtasks, data.subtasks), strict=True))
        if not partial and (absent := [name for name in places if places[name] is None]):
            raise InputError(f"there are no responses to subtask {listing(absent)}. Give its file.")
        return replace(
            data, subtasks={k: tables[-1 if m is None else m] for k, m in places.items()}
        )

    def equations(self, method: Method) -> Equations:
        from cogdiag.models.componential.mltm_equations import WhitelyEquations

        return WhitelyEquations(
            self.space(method), self.priors["guessing"], self.subtasks, self.difficulty_arrays
        )

    def observations(self, data: Assessment) -> Observations:
        from cogdiag.models.componential.mltm_equations import Unscored
        from cogdiag.numerics.contraction import indicators

        parts, whole = np.stack(list(data.subtasks.values())), data.responses
        failed, bits = (parts == 0).any(0), 2 ** np.arange(len(parts))
        passed = (parts == 1).all(0)
        known = [((whole == y) & case).sum(1) for case in (passed, failed) for y in (1, 0)]

        # Any other answer to an item depends on the traits of the subtasks that went unscored.
        person, item = np.nonzero((whole >= 0) & ~passed & ~failed)
        codes = item * 2 ** len(parts) + bits @ (parts[:, person, item] < 0)
        kinds, column = np.unique(codes, return_inverse=True)
        check_cells(len(whole), len(kinds), f"{data.source}, by pattern of missing subtasks")
        open_ended = np.full((len(whole), len(kinds)), MISSING, np.int8)
        open_ended[person, column] = whole[person, item]

        columns = np.hstack([*parts, open_ended])
        complete = bool((columns >= 0).all())
        rows = {"indicators": indicators(columns, complete), "known": np.column_stack(known)}
        needs = (kinds[:, None] & bits > 0).astype(float)
        return Observations(rows, Unscored(complete, kinds // 2 ** len(parts), needs))

    def starts(self, data: Assessment, method: Method, rng: np.random.Generator) -> list[Values]:
        rest = {"application": 0.85, "guessing_share": 0.2} | self._starting_traits()
        return [rest | self.difficulties.compute_starting_values(_estimate_difficulties(data))]

    def item_curves(self, parameters: Values) -> tuple[np.ndarray, np.ndarray]:
        return np.ones_like(parameters["difficulty"]), parameters["difficulty"]

    def reported(self, method: Method) -> list[Reported]:
        chances = [Reported("application", "a", "", ()), Reported("guessing", "g", "", ())]
        difficulties = self.difficulties
        rows = difficulties.list_coefficient_rows() + difficulties.list_item_rows("difficulty")
        rows += difficulties.list_residual_rows(self.subtasks)
        return chances + rows + self._reported_traits(self.subtasks)

    def draw_parameters(self, rng: np.random.Generator, given: Mapping[str, Any]) -> Values:
        for _ in range(1000):
            a, g = (
                given[name] if name in given else self.priors[name].draw(rng, (), Probability())
                for name in ("application", "guessing")
            )
            if 0 <= g < a <= 1:
                return super().draw_parameters(rng, {**given, "application": a, "guessing": g})
        raise InputError("mltm needs 0 ≤ guessing < application ≤ 1.")

    def _draw_free(self, rng: np.random.Generator) -> Values:
        return super()._draw_free(rng) | {"guessing_share": np.zeros(())}

    def respond(self, parameters: Values, states: Values, rng: np.random.Generator) -> Values:
        channels = self.channels(parameters, states)
        parts = np.stack([channels[f"subtask:{name}"].draw(rng) for name in self.subtasks])
        a, g = parameters["application"], parameters["guessing"]
        chance = g + (a - g) * parts.all(0)
        whole = (rng.random(chance.shape) < chance).astype(np.int8)
        return {"responses": whole} | {
            f"subtask:{k}": parts[m] for m, k in enumerate(self.subtasks)
        }


def _estimate_difficulties(data: Assessment) -> np.ndarray:
    """Return rough (J, M) difficulties from the subtasks' proportions correct."""
    tables = data.subtasks.values()
    return np.column_stack([starting_difficulty(table, np.ones(1), 0.0) for table in tables])


def _checked(subtasks: Sequence[str]) -> tuple[str, ...]:
    check_components(len(subtasks))
    refuse_duplicates(subtasks, "subtask", "subtasks")
    check_trait_names(list(subtasks), "subtask")
    return tuple(subtasks)


def MLTM(
    q: Any = None,
    *,
    subtasks: Sequence[str] = (),
    subtask_q: Mapping[str, Any] | None = None,
    items: Sequence[str] = (),
    published: bool = False,
    priors: Mapping[str, Prior | str] | None = None,
    item_residuals: bool | Literal["auto"] | None = None,
    published_rules: bool | None = None,
    level: float | None = None,
) -> Whitely:
    """Whitely's model: a Rasch model per subtask, and an item that needs them all.

    Args:
        q: A Q-matrix for every subtask that has none of its own. Without one, each item's
            difficulty in that subtask is free.
        subtasks: Their names. By default, those in the data.
        subtask_q: Q-matrices by subtask.
        items: Their labels. By default those of the Q-matrices, or else of the data.
        published: Add no intercept and no item residuals to a Q-matrix's rules, and give those
            the prior N(0, 1).
        priors: Replacements by parameter, such as `{"guessing": "beta(5, 17)"}`.
        item_residuals: As for `LLTM`, in each subtask that has a Q-matrix.
        published_rules: Treat a constant column of Q as a rule. By default as `published`.
        level: The chance of passing a subtask that counts as mastery. By default 2/3, and 0.5 in
            the published form. Without a Q-matrix, mastery is judged only if it is given.

    Returns:
        The model, to pass to `fit`, `simulate` or `audit`. Printing it shows its priors.
    """
    shared = None if q is None else read_q(q)
    own = {name: read_q(each) for name, each in (subtask_q or {}).items()}
    first = shared or next(iter(own.values()), None)
    labels = tuple(map(str, items)) or (first.items if first else ())
    return Whitely(
        _checked(subtasks),
        labels,
        shared,
        own,
        published,
        dict(priors or {}),
        parse_item_residuals(item_residuals, published),
        published if published_rules is None else published_rules,
        check_level(level),
    )
