"""How well one replication's person scores match the persons' true states."""

from collections.abc import Mapping

import numpy as np

from cogdiag.models.base import Model
from cogdiag.numerics.intervals import Z95


def person_scores(
    true: Mapping[str, np.ndarray], scored: Mapping[str, np.ndarray], truth: Model, fitted: Model
) -> list[tuple[str, str, float]]:
    """(measure, name, value) for whatever the fitted model scores and the true one has."""
    found = []
    for trait in (name for name in fitted.traits if name in truth.traits):
        error = scored[trait] - true[trait]
        with np.errstate(all="ignore"):  # Scores that are all alike tell nothing: 0, not NaN.
            correlation = np.nan_to_num(np.corrcoef(scored[trait], true[trait])[0, 1])
        found += [
            ("rmse", trait, np.mean(error**2)),  # The root is taken after averaging.
            ("correlation", trait, correlation),
            ("coverage", trait, np.mean(np.abs(error) <= Z95 * scored[f"{trait}_sd"])),
        ]
    skills = [skill.name for skill in truth.skills]
    right = {
        skill.name: np.mean((scored[skill.column] > 0.5) == true[skill.column])
        for skill in fitted.skills
        if skill.name in skills and not np.isnan(scored[skill.column] + true[skill.column]).any()
    }
    found += [("skill_accuracy", name, share) for name, share in right.items()]
    # Figures over other skills or channels than the true ones would not be comparable.
    if right and len(right) == sum(not np.isnan(true[s.column]).any() for s in truth.skills):
        found.append(("mastery_accuracy", "", np.mean(list(right.values()))))
    same = {
        "profile": [skill.name for skill in fitted.skills] == skills,
        "strategy": fitted.traits == truth.traits,
    }
    found += [
        (f"{name}_accuracy", "", np.mean(scored[name] == true[name]))
        for name, comparable in same.items()
        if comparable and name in true and name in scored and name not in truth.traits
    ]
    return [(measure, name, float(value)) for measure, name, value in found]
