"""The rules, the population and the items, as the model estimates them."""

from collections.abc import Iterator

import numpy as np

from cogdiag.data.labels import quoted
from cogdiag.fitting.result import Fit
from cogdiag.models.traits.model import TraitModel
from cogdiag.reporting import plots
from cogdiag.reporting.document import Picture, Section, picture
from cogdiag.reporting.parts import Parts
from cogdiag.reporting.plots.curves import item_curves
from cogdiag.reporting.plots.intervals import MOST_ROWS
from cogdiag.reporting.sections.findings import further_findings
from cogdiag.reporting.sections.parameters import listed
from cogdiag.reporting.wording import words

_MEANINGS = {
    "rule_difficulty": "What one unit of each rule in the Q-matrix adds to an item's difficulty, "
    "on the scale of its trait. Where there is no intercept the rules also carry the baseline, so "
    "a rule that most items use can fall below zero without making any item easier.",
    "mastery_rate": "The share of the population that has mastered each attribute.",
    "difficulty": "The trait value at which the chance of passing is one half.",
    "guessing": "The chance of a right answer without the skills.",
    "slip": "The chance of a wrong answer despite the skills.",
}
_MOST_COMPONENTS_PLOTTED = 4


def _estimates(fit: Fit, kind: str, title: str) -> Picture:
    count = (fit.parameter_table["parameter"] == kind).sum()
    order = f" The {count:,} values are sorted." * int(count > MOST_ROWS)
    note = f"Estimates with 95% intervals.{order} {_MEANINGS[kind]}"
    if kind == "rule_difficulty" and "residual_sd" not in fit.model.priors:
        note += " Without item residuals, the intervals are too narrow if the rules are imperfect."
    return picture(plots.estimates(fit, kind), title, note)


def structure(fit: Fit, found: Parts) -> Iterator[Section]:
    kinds, table = set(found.general["parameter"]), listed("Estimates", found.general)
    if "rule_difficulty" in kinds:
        shown = [_estimates(fit, "rule_difficulty", "Rule difficulties")]
        yield Section("What makes items hard", pictures=shown, tables=table)
    elif kinds:
        shown = (
            [_estimates(fit, "mastery_rate", "Mastery rates")] if "mastery_rate" in kinds else []
        )
        yield Section("The population", pictures=shown, tables=table)


def _curves(fit: Fit) -> Iterator[Picture]:
    traits = fit.model.traits
    for trait in traits[:_MOST_COMPONENTS_PLOTTED]:
        of = f": {trait}" * (len(traits) > 1)
        note = "A curve for each item, without guessing. Items with the same parameters share one."
        yield picture(plots.characteristic_curves(fit, trait), f"Characteristic curves{of}", note)
        if fit.data is not None:
            note = "Scores above, difficulties below. The test measures best where its items lie."
            yield picture(plots.person_item_map(fit, trait), f"Persons and items{of}", note)
    needed = (item_curves(fit)[0] != 0).sum(1)
    if (needed > 1).any():
        j = np.argmax(needed > 1)
        note = (
            f"The chance of a right answer to {quoted(fit.model.items[j])}"
            f"{', with its other components at their mean' * int(needed[j] > 2)}. Strength in one "
            "component can't make up for weakness in another."
        )
        yield picture(plots.surface(fit, fit.model.items[j]), "Two components together", note)


def items(fit: Fit, found: Parts) -> Section:
    pictures = list(_curves(fit)) if isinstance(fit.model, TraitModel) else []
    kinds = set(found.by_item["parameter"])
    if "rule_difficulty" in set(found.general["parameter"]):
        kinds.discard("difficulty")  # the rules' own plot says it all
    pictures += [_estimates(fit, k, f"{words(k)} by item") for k in _MEANINGS if k in kinds]
    return Section("The items", pictures=pictures, findings=further_findings(fit, found))
