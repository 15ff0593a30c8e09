"""Which rules make up each component, and the linear design of the items' difficulties."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Literal

import numpy as np

from cogdiag.data.labels import find, listing, quoted
from cogdiag.data.qmatrix import QMatrix
from cogdiag.errors import InputError

Interactions = Literal["all"] | Sequence[str | Sequence[str]]


@dataclass(frozen=True, eq=False)
class Component:
    """b = weights · rule difficulties + intercept, for the items that the component `needs`.

    Its terms are its rules, then the interactions that were kept; `products` has the rules of
    each. `label` is empty for the single component of a model that names none.
    """

    label: str
    rules: tuple[str, ...]
    products: tuple[tuple[str, ...], ...]
    weights: np.ndarray
    needs: np.ndarray
    intercept: bool
    notes: tuple[str, ...]

    @property
    def terms(self) -> tuple[str, ...]:
        return tuple(":".join(product) for product in self.products)

    @property
    def design(self) -> np.ndarray:
        """(items, coefficients): the terms' weights, then a column for any added intercept."""
        return np.column_stack([self.weights, self.needs]) if self.intercept else self.weights

    def count_degrees_of_freedom(self, is_answered: np.ndarray | bool = True) -> int:
        """Return the number of the component's answered items, minus the design's rank on them."""
        design = self.design[self.needs & is_answered]
        norms = np.maximum(np.linalg.norm(design, axis=0), 1e-300)
        return len(design) - int(np.linalg.matrix_rank(design / norms))

    @property
    def has_varying_term(self) -> bool:
        return not all(map(self.is_constant, range(len(self.terms))))

    @cached_property
    def level_rules(self) -> np.ndarray:
        """The indices of varying rules that span the intercept together, as one-hot columns do."""
        weights = self.weights[self.needs, : len(self.rules)]
        indices = spanning(weights, np.ones(len(weights)))
        return np.empty(0, int) if indices is None or len(indices) < 2 else indices

    def is_constant(self, term: int) -> bool:
        return bool(np.ptp(self.weights[self.needs, term]) == 0) if self.needs.any() else True

    def weights_of(self, columns: Mapping[str, np.ndarray]) -> np.ndarray:
        """(items, terms) for other items, from each rule's column of their Q."""
        return np.column_stack([np.prod([columns[r] for r in p], axis=0) for p in self.products])

    @property
    def place(self) -> str:
        return f" in component {quoted(self.label)}" if self.label else ""


def spanning(columns: np.ndarray, column: np.ndarray) -> np.ndarray | None:
    """Which of `columns` add up to `column`, or None if no combination of them does."""
    scaled = columns / np.maximum(np.linalg.norm(columns, axis=0), 1e-300)
    weights = np.linalg.lstsq(scaled, column)[0]
    slack = 1e-8 * np.linalg.norm(column)
    if np.linalg.norm(scaled @ weights - column) > slack:
        return None
    return np.flatnonzero(np.abs(weights) > slack)


def spanned_rules(component: Component) -> dict[str, list[str]]:
    """Each rule that earlier ones span exactly, with those."""
    weights, found = component.weights[component.needs], {}
    kept: list[int] = []
    if np.linalg.matrix_rank(weights / np.linalg.norm(weights, axis=0)) == weights.shape[1]:
        return {}
    for k, rule in enumerate(component.rules):
        others = spanning(weights[:, kept], weights[:, k])
        if others is None:
            kept.append(k)
        else:
            found[rule] = [component.rules[kept[i]] for i in others]
    return found


def refuse_spanned(component: Component, source: str) -> None:
    for rule, others in spanned_rules(component).items():
        raise InputError(
            f"{source}: rule {quoted(rule)} is an exact combination of {listing(others, 12)}"
            f"{component.place}, so their difficulties can't be told apart. Remove one of these "
            "columns, or add items that separate them."
        )


def resolve_components(q: QMatrix, given: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
    """Each component's rules as Q spells and orders them. Every rule and item must have a place."""
    components = {}
    for name, rules in given.items():
        names = rules.split(",") if isinstance(rules, str) else rules
        where = f"component {quoted(name)}: {q.source}"
        places = {find(rule, q.rules, "rule", where) for rule in names}
        if not places:
            raise InputError(f"component {quoted(name)} has no rules. Name some, or remove it.")
        components[str(name).strip()] = [q.rules[k] for k in sorted(places)]
    if loose := [r for r in q.rules if all(r not in rules for rules in components.values())]:
        raise InputError(
            f"{q.source}: rule {listing(loose)} is in no component. Add it to one, or remove "
            "the column."
        )
    empty = [item for item, row in zip(q.items, q.weights, strict=True) if not row.any()]
    if empty and len(components) > 1:
        raise InputError(
            f"{q.source}: item {listing(empty)} needs no rule, so it belongs to no component. "
            "Give it a rule, or remove its row."
        )
    return components


def resolve_interactions(
    q: QMatrix, components: Mapping[str, Sequence[str]], given: Interactions
) -> list[list[str]]:
    """Each interaction as its rules, from "all", "a:b" or ("a", "b")."""
    if isinstance(given, str):
        given = [given]
    if list(given) == ["all"]:
        given = [pair for rules in components.values() for pair in combinations(rules, 2)]
    products: list[list[str]] = []
    for term in given:
        names = term.split(":") if isinstance(term, str) else term
        places = sorted({find(name, q.rules, "rule", f"interaction: {q.source}") for name in names})
        rules = [q.rules[k] for k in places]
        if len(rules) < 2 or not any(set(rules) <= set(own) for own in components.values()):
            raise InputError(
                f"interaction {quoted(':'.join(names))} must name several rules of a component."
            )
        if rules not in products:
            products.append(rules)
    return products


def build_component(
    q: QMatrix,
    label: str,
    rules: Sequence[str],
    interactions: Sequence[Sequence[str]],
    *,
    alone: bool,
    intercept: bool,
) -> Component:
    """Rules, then the intercept, then interactions, leaving out what adds nothing new."""
    column = dict(zip(q.rules, q.weights.T, strict=True))
    weights = np.column_stack([column[rule] for rule in rules])
    needs = np.logical_or(weights.any(1), alone)
    terms: list[tuple[str, ...]] = [(rule,) for rule in rules]
    notes, ones = [], np.ones((needs.sum(), 1))
    place = f" in component {quoted(label)}" if label else ""
    if intercept and spanning(weights[needs], ones[:, 0]) is not None:
        intercept = False
        notes.append(f"No intercept is added{place}: the rules already span one.")
    for product in (p for p in interactions if set(p) <= set(rules)):
        name, values = ":".join(product), np.prod([column[rule] for rule in product], axis=0)
        basis = np.hstack([weights[needs], ones]) if intercept else weights[needs]
        others = spanning(basis, values[needs])
        if others is None:
            terms.append(tuple(product))
            weights = np.column_stack([weights, values])
            continue
        reason = "no item needs these rules together"
        if len(others):
            names = [*map(":".join, terms), "intercept"]
            reason = f"it is spanned by {listing(names[i] for i in others)}"
        notes.append(f"Interaction {quoted(name)} is left out{place}: {reason}.")
    return Component(label, tuple(rules), tuple(terms), weights, needs, intercept, tuple(notes))
