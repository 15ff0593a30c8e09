"""What the parameters say, in plain words."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from cogdiag.analysis.explained_variance import (
    compute_explained_shares,
    compute_rule_variances,
    list_level_coefficients,
)
from cogdiag.data.labels import quoted
from cogdiag.fitting.result import Fit
from cogdiag.reporting.document import Finding
from cogdiag.reporting.parts import Parts
from cogdiag.reporting.plots.parameters import row_names
from cogdiag.reporting.wording import describe_explained_share, named, number, percent, stated

_NAMED_RESIDUALS = 3


def _describe_levels(levels: pd.DataFrame) -> Finding:
    easiest, hardest = levels.sort_values("estimate").iloc[[0, -1]].to_dict("records")
    return Finding(
        f"The columns {named(levels['name'])} together form the baseline, so each is a level and "
        "not an effect.",
        f"They range from {stated(easiest)} for {quoted(easiest['name'])} to {stated(hardest)} for "
        f"{quoted(hardest['name'])}.",
    )


def _rules(fit: Fit, table: pd.DataFrame) -> Iterator[Finding]:
    rules = table[table["parameter"] == "rule_difficulty"]
    if rules.empty:
        return
    rows, variances = fit.model.reported(fit.summary.method), compute_rule_variances(fit)
    coefficients = np.array([rows[i].cell[0] for i in rules.index])
    is_effect = np.full(len(rules), True)
    for indices in list_level_coefficients(fit):
        is_level = np.isin(coefficients, indices)
        is_effect &= ~is_level
        yield _describe_levels(rules[is_level])
    rules = rules[is_effect].iloc[np.argsort(-variances[coefficients[is_effect]], kind="stable")]
    if rules.empty:
        return
    if rules["name"].duplicated().any():
        rules = rules.assign(name=row_names(rules))
    above, below = rules["lower"] > 0, rules["upper"] < 0
    harder = int(above.sum())
    if len(rules) == 1:
        verb, only = "clearly adds" if harder else "does not clearly add", rules.iloc[0]
        lead = f"The rule {quoted(only['name'])} {verb} to an item's difficulty."
        yield Finding(lead, f"Its difficulty is {stated(only)}.")
        return
    text, top = [], rules[above].head(1)
    for _, row in top.iterrows():
        text.append(
            f"Of these, {quoted(row['name'])} explains the most variance in difficulty. Its effect "
            f"is {stated(row)}."
        )
    groups = {
        "Next, in order": above & ~rules.index.isin(top.index),
        "Not told apart from zero": ~above & ~below,
        "Below zero": below,
    }
    text += [f"{kind}: {named(rules['name'][own])}." for kind, own in groups.items() if own.any()]
    count = "Each" if harder == len(rules) else harder or "None"
    verb = "add" if 1 < harder < len(rules) else "adds"
    lead = f"{count} of the {len(rules)} rules clearly {verb} to an item's difficulty."
    yield Finding(lead, " ".join(text))


def _residuals(fit: Fit, found: Parts) -> Iterator[Finding]:
    residuals = found.by_item[found.by_item["parameter"] == "residual"]
    for share in compute_explained_shares(fit).itertuples():
        own = residuals[residuals["component"].isin(["", share.trait])]
        largest = own.loc[own["estimate"].abs().nlargest(_NAMED_RESIDUALS).index]
        clear_count = int(((own["lower"] > 0) | (own["upper"] < 0)).sum())
        text = "No item is clearly harder or easier than its rules predict."
        if clear_count:
            text = (
                f"{clear_count} of the {len(own)} items {'is' if clear_count == 1 else 'are'} "
                "clearly harder (+) or easier (−) than the rules predict."
            )
        if len(largest := largest[largest["estimate"].abs() >= 0.005]):
            values = (
                f"{quoted(row.name)} ({'+' if row.estimate > 0 else ''}{number(row.estimate)})"
                for row in largest.itertuples()
            )
            text += f" The largest residuals are those of {', '.join(values)}."
        yield Finding(describe_explained_share(share, len(fit.model.traits) > 1), text)


def _extremes(found: Parts) -> Iterator[Finding]:
    """For a model without rules, the items themselves are the news."""
    if (found.general["parameter"] == "rule_difficulty").any():
        return
    rows = found.by_item
    for kind, lead in (
        ("difficulty", "The hardest item is {}."),
        ("slip", "Those who have the skills fail most often on item {}."),
        ("guessing", "Those who lack the skills succeed most often on item {}."),
    ):
        own = rows[rows["parameter"] == kind].sort_values("estimate")
        if len(own) > 1:
            low, high = own.assign(name=row_names(own)).iloc[[0, -1]].to_dict("records")
            yield Finding(
                lead.format(quoted(high["name"])),
                f"Its {kind} parameter is {stated(high)}. The lowest is "
                f"{number(low['estimate'])}, for {quoted(low['name'])}.",
            )


def _subtasks(table: pd.DataFrame) -> Iterator[Finding]:
    rows = dict(table.set_index("parameter").iterrows())
    if "application" in rows:
        a, g = rows["application"], rows["guessing"]
        yield Finding(
            f"An item is solved {percent(a['estimate'])} of the time when every subtask is, and "
            f"{percent(g['estimate'])} of the time otherwise.",
            f"These chances are a = {stated(a)} and g = {stated(g)}.",
        )


def _correlations(fit: Fit, table: pd.DataFrame) -> Iterator[Finding]:
    pairs = table[table["parameter"].isin(["trait_correlation", "person_correlation"])]
    if pairs.empty:
        return
    top = pairs.loc[pairs["estimate"].abs().idxmax()]
    traits = [fit.model.traits[m] for m in fit.model.reported(fit.summary.method)[top.name].cell]
    strength = ("weakly", "moderately", "strongly")[np.digitize(abs(top["estimate"]), [0.3, 0.7])]
    lead = f"The data leave open whether the traits {named(traits)} are related."
    if top["lower"] > 0 or top["upper"] < 0:
        inversely = " and inversely" * bool(top["estimate"] < 0)
        lead = f"The traits {named(traits)} are {strength}{inversely} related."
    among = f", the strongest of the {len(pairs)} pairs" * (len(pairs) > 1)
    yield Finding(lead, f"Their correlation is {stated(top)}{among}.")


def main_findings(fit: Fit, found: Parts) -> list[Finding]:
    return [*_subtasks(found.general), *_rules(fit, found.general), *_residuals(fit, found)]


def further_findings(fit: Fit, found: Parts) -> list[Finding]:
    """Those that matter less than what persons have mastered."""
    return [*_correlations(fit, found.general), *_extremes(found)]
