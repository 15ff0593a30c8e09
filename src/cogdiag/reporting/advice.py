"""What to tell a teacher about one examinee."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from cogdiag.data.labels import counted, quoted
from cogdiag.models.classification.columns import strategy_column
from cogdiag.reporting.document import Finding
from cogdiag.reporting.wording import named, percent

_MOST_TARGETS = 3
_WHOLE_TEST = {
    "master": Finding("Move on to harder tasks.", "What this test measures is mastered."),
    "undecided": Finding("Check again.", "A few more tasks would show whether practice is needed."),
    "non-master": Finding(
        "Practise tasks like those on this test.", "Begin with easy ones, and go up step by step."
    ),
}
_CLEAR_STRATEGY = 0.6
_STYLES = {
    "impulsive": "answers more quickly than average",
    "reflective": "takes more time than average",
    "scanner": "looks around each item more than average",
    "focuser": "looks around each item less than average",
}
# After section 5.1 of the MJ-DINA paper. With one channel, only what that channel supports.
_TRAINING = {
    "reflective-scanner": "Practise with a time limit, and watch whether accuracy holds up.",
    "reflective-focuser": "Find out whether a skill is missing, the pictures confuse, or interest "
    "has gone. Varied, hands-on tasks can make the problems easier to grasp and more engaging.",
    "impulsive-scanner": "Practise comparing the options in a fixed order, with a pause to review "
    "the choice before answering.",
    "impulsive-focuser": "Show which parts of an item deserve a look, and practise ruling out the "
    "wrong options one by one.",
    "reflective": "If the answers are mostly right, practise with a time limit.",
    "impulsive": "Practise pausing to review the choice before answering.",
    "scanner": "Practise going through the options in a fixed order.",
    "focuser": "Show which parts of an item deserve a look.",
}


class Standing(NamedTuple):
    """One person's row of `Diagnosis.mastery`, with the skill's items that they missed.

    `depends_on_process` marks a verdict that became "undecided" because it does not hold without
    the person's times and fixations.
    """

    skill: str
    kind: str
    trait: int | None
    right: int
    wrong: np.ndarray
    probability: float
    verdict: str
    rests_on_prior: bool
    depends_on_process: bool


def _teachable(skills: Sequence[Standing], verdict: str | None = None) -> list[Standing]:
    """Rules, attributes, and components without rules; those nearest to mastery first."""
    with_rules = {skill.trait for skill in skills if skill.kind == "rule"}
    finest = [s for s in skills if s.kind != "component" or s.trait not in with_rules]
    chosen = [
        skill
        for skill in finest
        if verdict in (None, "untested" if skill.rests_on_prior else skill.verdict)
    ]
    return sorted(chosen, key=lambda skill: -skill.probability)


def overview(skills: Sequence[Standing]) -> str:
    mastered, total = _teachable(skills, "master"), len(_teachable(skills))
    if len(skills) < 2:
        return ""
    if not mastered:
        return "These answers don't yet show clear mastery of any skill on the test."
    names = named(skill.skill for skill in mastered)
    return f"These answers show mastery of {len(mastered)} of {counted(total, 'skill')}: {names}."


def _practice(skill: Standing) -> Finding:
    text = "Begin with simple tasks that need little else, then raise the difficulty step by step."
    if len(skill.wrong):
        text = (
            f"Go over the missed items that need it, the simplest first: {named(skill.wrong, 3)}."
        )
    return Finding(f"Practise {quoted(skill.skill)}.", text)


def advice(skills: Sequence[Standing]) -> list[Finding]:
    """Practice is advised only where the person's own answers show the need."""
    if len(skills) == 1:
        return [_WHOLE_TEST[skills[0].verdict]]
    lacking, unsure, untested = (
        _teachable(skills, verdict) for verdict in ("non-master", "undecided", "untested")
    )
    steps = [_practice(skill) for skill in lacking[:_MOST_TARGETS]]
    if later := lacking[_MOST_TARGETS:]:
        steps.append(
            Finding(f"Later: {named(s.skill for s in later)}.", "Not yet mastered either.")
        )
    if unsure:
        text = "The answers leave it open. A few more tasks would show whether practice is needed."
        steps.append(Finding(f"Check {named(s.skill for s in unsure)} again.", text))
    if untested:
        text = "This test can't tell from this person's answers."
        steps.append(Finding(f"Assess {named(s.skill for s in untested)} separately.", text))
    open_components = [s.skill for s in skills if s.kind == "component" and s.verdict != "master"]
    if open_components and not steps:
        text = f"The single rules are mastered, but not yet clearly {named(open_components)}."
        steps.append(Finding("Practise tasks that combine several rules.", text))
    if skills and not steps:
        steps.append(Finding("Move on to harder tasks.", "Every skill on this test is mastered."))
    return steps


def strategy(person: Mapping[str, Any]) -> list[Finding]:
    """How the person works, if times or fixations show it, and what may then help."""
    if not (name := person.get("strategy")):
        return []
    chance = person[strategy_column(name)]
    manner = " and ".join(_STYLES[style] for style in name.split("-"))
    if chance < _CLEAR_STRATEGY:
        text = f"The nearest is {name} ({percent(chance)} likely), which is too unsure to act on."
        return [Finding("No way of working stands out.", text)]
    return [
        Finding(f"{name.capitalize()} ({percent(chance)} likely).", f"This examinee {manner}."),
        Finding("What may help.", f"{_TRAINING[name]} This is a suggestion, not a tested remedy."),
    ]
