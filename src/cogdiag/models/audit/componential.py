"""Whether a Q-matrix determines each rule's difficulty, and each component's trait."""

from collections.abc import Mapping, Sequence
from itertools import combinations, cycle, islice

import numpy as np

from cogdiag.data.labels import counted, listing, quoted
from cogdiag.data.qmatrix import QMatrix
from cogdiag.models.audit.findings import ENOUGH_ITEMS, MOST_ADDED, Finding, Row
from cogdiag.models.componential.design import Component, build_component, spanned_rules, spanning

MOST_INFLATION = 10.0
"""The usual limit for a variance inflation factor."""


def inspect(
    q: QMatrix,
    components: Mapping[str, Sequence[str]],
    interactions: Sequence[Sequence[str]],
    *,
    intercept: bool,
) -> list[Finding]:
    if unused := [rule for k, rule in enumerate(q.rules) if not q.weights[:, k].any()]:
        problem = f"No item with answers uses rule {listing(unused)}."
        return [Finding("unused_rules", tuple(unused), problem, tuple({r: 1.0} for r in unused))]
    alone = len(components) == 1
    built = [
        build_component(q, label, rules, interactions, alone=alone, intercept=intercept)
        for label, rules in components.items()
    ]
    found = [] if alone else _few_own_items(built)
    for component in built:
        found += _spanned(component, alone) or _collinear(component, alone)
    return found


def _typical(component: Component) -> dict[str, float]:
    """Each rule's weight in an item to be added: the largest that it has now."""
    columns = zip(component.rules, component.weights.T, strict=False)
    return {rule: float(column[np.abs(column).argmax()]) for rule, column in columns}


def _few_own_items(components: list[Component]) -> list[Finding]:
    single, found = sum(c.needs.astype(int) for c in components) == 1, []
    for component in components:
        if (own := int((single & component.needs).sum())) >= ENOUGH_ITEMS:
            continue
        shared = {rule for other in components if other is not component for rule in other.rules}
        rows = [{r: w} for r, w in _typical(component).items() if r not in shared]
        problem = (
            f"Component {quoted(component.label)} has {counted(own, 'item')} that no other "
            f"component is needed for, and it takes {ENOUGH_ITEMS} to tell its trait from theirs."
        )
        add = tuple(islice(cycle(rows), ENOUGH_ITEMS - own))
        advice = "" if rows else "All its rules are in other components too: regroup the rules."
        found.append(Finding("few_own_items", (component.label,), problem, add, advice))
    return found


def _rows(component: Component, groups: Sequence[Sequence[str]], alone: bool) -> list[Row]:
    """An item for each group of rules. A column that is the same for all items stays so."""
    typical, weights = _typical(component), component.weights[component.needs]
    constant = [r for r, c in zip(component.rules, weights.T, strict=False) if np.ptp(c) == 0]
    rows = [{rule: typical[rule] for rule in (*constant[:1], *group)} for group in groups]
    return [row for row in rows if row or alone]


def _terms(component: Component, rows: Sequence[Row]) -> np.ndarray:
    columns = {rule: np.array([row.get(rule, 0.0) for row in rows]) for rule in component.rules}
    return component.weights_of(columns)


def _spanned(component: Component, alone: bool) -> list[Finding]:
    found, written = [], component.weights[component.needs].T
    for rule, others in spanned_rules(component).items():
        # Any item that is no combination of the written ones separates some rules.
        rows = _rows(component, [[rule], [], *([other] for other in others)], alone)
        rows.append({rule: _typical(component)[rule]})
        terms = _terms(component, rows)
        new = next((i for i, row in enumerate(terms) if spanning(written, row) is None), -1)
        written = np.column_stack([written, terms[new]])
        problem = (
            f"Rule {quoted(rule)} is an exact combination of {listing(others, 12)}"
            f"{component.place}, so their difficulties can't be told apart, and the model can't be "
            "fitted."
        )
        advice = "Or remove one of these columns."
        found.append(Finding("spanned_rule", (rule, *others), problem, (rows[new],), advice))
    return found


def _collinear(component: Component, alone: bool) -> list[Finding]:
    inflation = _Inflation(component)
    factors = inflation.factors()
    high = [k for k in np.argsort(-factors, kind="stable") if factors[k] > MOST_INFLATION]
    if not high:
        return []
    names = tuple(component.terms[k] for k in high)
    problem = (
        f"Other rules{component.place} nearly determine {listing(names)}: that makes the variance "
        f"of a rule's difficulty up to {factors.max():,.0f} times as large."
    )
    worst = list(dict.fromkeys(rule for k in high for rule in component.products[k]))[:12]
    rows = _rows(component, [*component.products, [], *combinations(worst, 2)], alone)
    add = tuple(rows[place] for place in inflation.lowered_by(_terms(component, rows)))
    return [Finding("collinear_rules", names, problem, add, "Or merge these rules.")]


class _Inflation:
    """Variance inflation factors, centred only where the design holds a constant."""

    def __init__(self, component: Component) -> None:
        weights = component.weights[component.needs]
        self._intercept, self._scale = component.intercept, np.linalg.norm(weights, axis=0)
        self._centred = self._intercept or spanning(weights, np.ones(len(weights))) is not None
        self._design = self._columns(weights)
        self._inverse = np.linalg.pinv(self._design.T @ self._design, rcond=0, hermitian=True)
        self._terms = slice(weights.shape[1])

    def _columns(self, weights: np.ndarray) -> np.ndarray:
        return np.hstack([weights / self._scale, np.ones((len(weights), int(self._intercept)))])

    def _of(self, items: int, sums: np.ndarray, squares: np.ndarray, own: np.ndarray) -> np.ndarray:
        return np.abs((squares - self._centred * sums**2 / items) * own)[..., self._terms]

    def factors(self) -> np.ndarray:
        design = self._design
        return self._of(len(design), design.sum(0), (design**2).sum(0), self._inverse.diagonal())

    def lowered_by(self, candidates: np.ndarray) -> list[int]:
        """Which of these rows to add, best first and perhaps repeatedly, until none is too high."""
        rows, items = self._columns(candidates), len(self._design)
        chosen: list[int] = []
        sums, squares = self._design.sum(0), (self._design**2).sum(0)
        own, solved = self._inverse.diagonal(), rows @ self._inverse
        while len(chosen) < MOST_ADDED:
            # Sherman and Morrison's update, for each candidate at once.
            gain = 1 + (solved * rows).sum(1, keepdims=True)
            after = own - solved**2 / gain
            factors = self._of(items + len(chosen) + 1, sums + rows, squares + rows**2, after)
            excess = np.log(np.maximum(factors / MOST_INFLATION, 1)).sum(1)
            chosen.append(best := int(excess.argmin()))
            if excess[best] == 0:
                return chosen
            sums, squares, own = sums + rows[best], squares + rows[best] ** 2, after[best]
            solved = solved - np.outer(solved @ rows[best], solved[best] / gain[best])
        return chosen
