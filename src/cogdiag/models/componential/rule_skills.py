"""Components and rules as skills, and the item that sets each rule's cutline."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from cogdiag.models.componential.design import Component
from cogdiag.models.componential.difficulties import Difficulties
from cogdiag.models.skills import Skill


def _build_design_rows(component: Component, weights: np.ndarray) -> np.ndarray:
    """Return the distinct rows of the component's design for (items, rules) `weights`."""
    terms = component.weights_of(dict(zip(component.rules, weights.T, strict=True)))
    return np.unique(
        np.column_stack([terms, np.ones((len(terms), int(component.intercept)))]), axis=0
    )


def _build_rule_skill(difficulties: Difficulties, skill: Skill, rule: int) -> Skill | None:
    """Return the skill that judges a varying rule, or None if an earlier rule's skill does.

    In its reference items every column is at its minimum weight, except the rule and any other
    that is above its minimum whenever the rule is. Those are at their mean weight over the items
    with the rule. One-hot columns can't all be at their minimum, so they take the values that
    occur with the rule.
    """
    trait = skill.trait or 0
    component, indices = (
        difficulties.linear_components[trait],
        difficulties.get_coefficient_indices(trait),
    )
    weights, levels = (
        component.weights[component.needs, : len(component.rules)],
        component.level_rules,
    )
    is_raised = weights > weights.min(0)
    with_rule = is_raised[:, rule]
    is_included = is_raised[with_rule].all(0)
    inseparable = np.flatnonzero((is_raised == with_rule[:, None]).all(0))
    if inseparable[0] < rule:
        return None

    def build_rows(row: np.ndarray, items: np.ndarray) -> np.ndarray:
        table = np.tile(row, (items.sum(), 1))
        table[:, levels] = weights[items][:, levels]
        local = _build_design_rows(component, table)
        rows = np.zeros((len(local), len(difficulties.coefficients)))
        rows[:, indices] = local
        return rows

    reference = np.where(is_included, weights[with_rule].mean(0), weights.min(0))
    names = [
        component.rules[k] for k in dict.fromkeys([rule, *np.flatnonzero(is_included).tolist()])
    ]
    # A one-hot column's coefficient is a level, so only its contrast with the others is an effect.
    is_level = rule in levels
    baseline_items = ~with_rule if is_level else np.full(len(weights), True)
    items = component.needs.copy()
    items[component.needs] = with_rule
    return skill._replace(
        name="+".join(names),
        items=items,
        reference_items=build_rows(reference, with_rule),
        tested_coefficients=() if is_level else tuple(indices[k] for k in inseparable),
        baseline_items=build_rows(weights.min(0), baseline_items)
        if is_level or len(names) > 1
        else None,
    )


def _list_rule_skills(difficulties: Difficulties, trait: int) -> Iterator[Skill]:
    component = difficulties.linear_components[trait]
    indices = difficulties.get_coefficient_indices(trait)
    for k, rule in enumerate(component.rules):
        skill = Skill(rule, "rule", component.weights[:, k] != 0, trait, coefficient=indices[k])
        if difficulties.published_rules:
            yield skill._replace(tested_coefficients=(indices[k],))
            continue
        judged = None if component.is_constant(k) else _build_rule_skill(difficulties, skill, k)
        if judged is None or judged.name != rule:
            yield skill._replace(is_judged=False)
        if judged is not None:
            yield judged


def list_skills(difficulties: Difficulties, traits: Sequence[str]) -> tuple[Skill, ...]:
    """Return each component, then its rules. A name that occurs twice becomes component:rule."""
    skills = []
    for m, trait in enumerate(traits):
        skills.append(Skill(trait, "component", difficulties.needs[:, m], m))
        if m in difficulties.linear_components:
            skills += _list_rule_skills(difficulties, m)
    counts = Counter(skill.name for skill in skills)
    return tuple(
        skill._replace(name=f"{traits[skill.trait or 0]}:{skill.name}")
        if skill.kind == "rule" and counts[skill.name] > 1
        else skill
        for skill in skills
    )
