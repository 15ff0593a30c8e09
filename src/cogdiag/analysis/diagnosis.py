"""Who has mastered what: probabilities, verdicts, and the cutlines behind them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from cogdiag.analysis.explained_variance import compute_rule_variances
from cogdiag.analysis.sample import spaced_draws
from cogdiag.analysis.scoring import score_blocks
from cogdiag.analysis.wording import as_text
from cogdiag.core.convergence import distrust
from cogdiag.data.assessment import MISSING, Assessment
from cogdiag.data.labels import as_warnings, counted, listing, quoted
from cogdiag.data.reading import read_assessment
from cogdiag.errors import InputError
from cogdiag.fitting.result import Fit, require_fit
from cogdiag.models.base import Model
from cogdiag.models.skills import Skill, check_level
from cogdiag.numerics.intervals import interval
from cogdiag.persons.calibration import Calibration
from cogdiag.persons.table import UNTRUSTED

VERDICTS = ("non-master", "undecided", "master")
UNDECIDED = (0.2, 0.8)
_CUTLINE_DRAWS = 1000


@dataclass(frozen=True, eq=False, repr=False)
class Diagnosis:
    """Three tables.

    `skills`: a row per component, rule or attribute, with its `kind`, `component` and number of
    `items`; its `cutline` with `sd`, `lower` and `upper` (95%) where it has one; and how many
    persons have each verdict. A rule also has the `variance_explained` of its component's
    difficulties. Rules that are not skills have no row, and `notes` name them.

    `mastery`: a row per person and skill, in that order, with the `probability` of mastery, the
    `verdict`, how many of the skill's items the person `answered`, and whether the probability
    `rests_on_prior` because the person's answers can't speak to that skill. Where the skills are
    attributes, each row ends with the person's `profile` and any `strategy`.

    `persons`: the person table, with the traits and any `profile` and `strategy`.

    `unclear_rules` name the rules whose effect is not clearly positive. Only the published
    cutlines give them rows, and no ranking or advice uses those.
    """

    skills: pd.DataFrame
    mastery: pd.DataFrame
    persons: pd.DataFrame
    level: float | None
    undecided: tuple[float, float]
    unclear_rules: frozenset[str]
    converged: bool
    notes: tuple[str, ...]
    warnings: tuple[str, ...]

    def __repr__(self) -> str:
        head = [f"Diagnosis of {counted(len(self.persons), 'person')}", *distrust(self.converged)]
        return "\n".join([*head, as_text(self.skills), *self.notes, *as_warnings(self.warnings)])


def diagnose(
    fit: Fit,
    new: Any = None,
    *,
    level: float | None = None,
    undecided: tuple[float, float] = UNDECIDED,
) -> Diagnosis:
    """Judge each person's mastery of each component and rule, or each attribute.

    Args:
        fit: From `fit` or `load`.
        new: Other persons' responses, as `score` takes them. By default, the fit's own persons.
        level: A cutline is the trait value at which the mean chance of passing the skill's items,
            without guessing, equals this. By default the fit's own. Attributes have no cutline.
        undecided: Between these probabilities of mastery, the verdict is "undecided".

    Returns:
        The tables `skills`, `mastery` and `persons`.
    """
    require_fit(fit)
    calibration = replace(fit.calibration, level=check_level(level))
    level, undecided = calibration.mastery_level, _check_band(undecided)
    data = fit.require_data("diagnose them") if new is None else read_assessment(new)
    if new is None and level == fit.calibration.mastery_level:
        persons = fit.persons()
    else:
        [(data, persons)] = score_blocks(fit, [data], level)
    mastery = _mastery(calibration.judged_skills, data, persons, undecided)
    codes = (
        mastery["verdict"]
        .cat.codes.to_numpy()
        .reshape(len(persons), len(calibration.judged_skills))
    )
    counts = {verdict: (codes == VERDICTS.index(verdict)).sum(0) for verdict in VERDICTS[::-1]}
    skills = _skills(fit, calibration).assign(**counts)
    if "rule" in set(skills["kind"]):
        variances = compute_rule_variances(fit)
        skills["variance_explained"] = [
            np.nan if skill.coefficient is None else variances[skill.coefficient]
            for skill in calibration.judged_skills
        ]
    if not fit.converged:
        skills["flag"] = mastery["flag"] = UNTRUSTED
    for name in _types(fit.model):
        mastery[name] = pd.Categorical(persons[name]).repeat(len(skills))
    return Diagnosis(
        skills=skills,
        mastery=mastery,
        persons=persons,
        level=level,
        undecided=undecided,
        unclear_rules=calibration.unclear_rules,
        converged=fit.converged,
        notes=(*(() if new is None else data.notes), *_meaning(calibration, undecided)),
        warnings=(*fit.summary.problems, *(() if new is None else data.warnings)),
    )


def _types(model: Model) -> list[str]:
    """The person table's columns that sort persons into types. An extra column is none of them."""
    if all(skill.kind != "attribute" for skill in model.skills):
        return []
    return ["profile", "strategy"] if len(model.reads) > 1 else ["profile"]


def _check_band(undecided: Any) -> tuple[float, float]:
    try:
        low, high = map(float, undecided)
        if 0 <= low <= high <= 1:
            return low, high
    except TypeError, ValueError:
        pass
    raise InputError(
        f"undecided is {quoted(undecided)}. Give two probabilities, the lower first, such as 0.2 "
        "and 0.8."
    )


def _meaning(calibration: Calibration, undecided: tuple[float, float]) -> list[str]:
    if not (kinds := {skill.kind for skill in calibration.judged_skills}):
        return [
            "This model has no rules, so it makes no claim of mastery. To judge persons against a "
            "cutline, give a level (--level), such as 0.67."
        ]
    notes = [
        f"A master has a probability of mastery of at least {undecided[1]:g}, and a non-master of "
        f"at most {undecided[0]:g}. Others are undecided, as is anyone without answers."
    ]
    if "component" in kinds:
        notes.append(
            f"At a cutline, the mean chance of passing the skill's items is "
            f"{calibration.mastery_level:.3g}, without guessing."
        )
    if "rule" in kinds:
        notes.append(
            "Rule mastery is a threshold on the component's trait: the rules of one component "
            "are mastered in the same order by everyone."
        )
    if any(skill.reference_items is not None for skill in calibration.judged_skills):
        notes.append(
            "A rule's cutline is that of the simplest item that needs it. A rule that never "
            'occurs without another is judged in that combination, named as in "a+b".'
        )
    rules = [skill.name for skill in calibration.model.skills if skill.is_judged]
    if unclear := [name for name in rules if name in calibration.unclear_rules]:
        notes.append(
            "Not taken for a skill, because the rule (the first, in a combination) does not "
            f"clearly make items harder: {listing(unclear, 12)}."
        )
    return notes


def _skills(fit: Fit, calibration: Calibration) -> pd.DataFrame:
    model = fit.model
    table = pd.DataFrame(
        [
            (s.name, s.kind, "" if s.trait is None else model.traits[s.trait], int(s.items.sum()))
            for s in calibration.judged_skills
        ],
        columns=["skill", "kind", "component", "items"],
    )
    drawn = calibration.compute_cutlines(fit.draw(spaced_draws(fit, _CUTLINE_DRAWS))).get("cutline")
    if drawn is None:
        return table
    drawn = drawn[:, ~np.isnan(drawn[0])]
    middle, (lower, upper) = np.median(drawn, 0), interval(drawn)
    return table.assign(cutline=middle, sd=drawn.std(0, ddof=1), lower=lower, upper=upper)


def _answered(data: Assessment, skill: Skill) -> np.ndarray:
    """An item counts if it was answered, or its subtask of the skill's name was."""
    given = np.maximum(data.responses, data.subtasks.get(skill.name, MISSING))
    return (given[:, skill.items] != MISSING).sum(1, dtype=np.int32)


def _mastery(
    skills: tuple[Skill, ...],
    data: Assessment,
    persons: pd.DataFrame,
    undecided: tuple[float, float],
) -> pd.DataFrame:
    probability = persons[[skill.column for skill in skills]].to_numpy()
    answered = np.empty(probability.shape, np.int32)
    for index, skill in enumerate(skills):
        answered[:, index] = _answered(data, skill)
    lean = (probability >= undecided[1]).astype(np.int8) - (probability <= undecided[0])
    rests_on_prior = _rests_on_prior(skills, answered, persons)
    is_unidentified = rests_on_prior & np.array(
        [skill.requires_identification for skill in skills], bool
    )
    verdict = 1 + lean * (answered.any(1, keepdims=True) & ~is_unidentified)
    which = np.tile(np.arange(len(skills), dtype=np.int32), len(persons))
    return pd.DataFrame(
        {
            "person": data.persons.repeat(len(skills)),
            "skill": pd.Categorical.from_codes(which, [skill.name for skill in skills]),
            "probability": probability.ravel(),
            "verdict": pd.Categorical.from_codes(verdict.ravel(), VERDICTS, ordered=True),
            "answered": answered.ravel(),
            "rests_on_prior": rests_on_prior.ravel(),
        }
    )


def _rests_on_prior(
    skills: tuple[Skill, ...], answered: np.ndarray, persons: pd.DataFrame
) -> np.ndarray:
    """Any item of a component speaks to all its rules. Attributes are marked by their model."""
    silent = {s.trait: answered[:, k] == 0 for k, s in enumerate(skills) if s.kind == "component"}
    columns = [
        persons[f"{s.name}_rests_on_prior"] if s.trait is None else silent[s.trait] for s in skills
    ]
    return np.array(columns, bool).reshape(len(skills), len(persons)).T
