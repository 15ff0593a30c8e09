"""The report of the condensation rules."""

from cogdiag import __version__
from cogdiag.condensation.residuals import find_misfitting_items
from cogdiag.condensation.result import Linking
from cogdiag.data.labels import counted
from cogdiag.reporting import plots
from cogdiag.reporting.document import (
    INTERVAL,
    Cell,
    Columns,
    Document,
    Section,
    Verdict,
    estimates,
    headed,
    picture,
    tables,
)
from cogdiag.reporting.privacy import format_simulated_label, withhold_private_messages
from cogdiag.reporting.references import references
from cogdiag.reporting.sections.parameters import first_of_each
from cogdiag.reporting.wording import named, number

_EQUATIONS = (
    "conjunctive: P = g + (a − g) Π X, over the subtasks' values X",
    "disjunctive: P = g + (a − g) (1 − Π (1 − X))",
    "compensatory: logit P = c + Σ b X",
    "partially-conjunctive, partially-disjunctive: compensatory, plus that rule's product",
    "combined: compensatory, plus the products less their regressions on the subtasks",
)
_RANKING = (
    "Loss on persons who were left out of the fit, beyond the best rule's. Lines reach two "
    "standard errors each way; a rule whose line crosses zero is not ruled out."
)


def _ranking(linking: Linking) -> Section:
    table = linking.ranking()
    behind = table[["loss_diff", "diff_se"]].to_numpy()
    columns = {
        "Rule": table["rule"],
        "Rank": map(str, table["rank"]),
        "Loss per row": [number(loss, 5) for loss in table["loss"]],
        Cell("Behind the best", "SE"): [Cell(number(gap, 5), number(se, 5)) for gap, se in behind],
    }
    return Section(
        "Which rule predicts best",
        pictures=[picture(plots.link_ranking(linking), "The ranking", _RANKING)],
        tables=tables("Cross-validation", "Equivalent rules share a rank.", columns),
    )


def _surfaces(linking: Linking) -> Section:
    """One surface for each set of equivalent rules, the best first."""
    validation = linking.validation
    representatives = dict.fromkeys(
        validation.representatives[rule] for rule in validation.ranked_rules
    )
    pictures = []
    for rule in representatives:
        same = validation.list_equivalent_rules(rule)
        note = "The best rule. " * (linking.best in (rule, *same))
        note += f"The same as {named(same)}." * bool(same)
        pictures.append(picture(plots.link_surface(linking, rule), rule.capitalize(), note))
    text = (
        "Each panel is one rule's fitted chance of success on the whole task. Straight contours "
        "mean that one subtask makes up for another. Contours that bend around the top right "
        "corner mean that both are needed; around the bottom left, that either will do."
    )
    text += " The other subtasks are held at one half." * (len(linking.subtasks) > 2)
    text += " Scores of 0 and 1 lie only at the corners." * linking.rows.binary
    return Section("What each rule says", [text], pictures)


def _agreement(linking: Linking, finding: str) -> Section:
    table = linking.by_pattern()
    patterns = table[table["rule"] == linking.best]
    misfitting = find_misfitting_items(linking.rows, linking.fits[linking.best], linking.items)
    columns: Columns = {
        "Subtask results": map(
            Cell, patterns["pattern"], [counted(n, "row") for n in patterns["rows"]], strict=True
        ),
        "Observed": [number(value, 3) for value in patterns["observed"]],
        "Predicted": [number(value, 3) for value in patterns["predicted"]],
        Cell("Difference", "95% interval"): estimates(patterns, "difference", 3),
    }
    judged = Verdict("Fit to the data", "caution" if misfitting else "good", finding)
    note = "Items on the diagonal are as the best rule predicts. The rules have no item effects."
    return Section(
        "How well the best rule fits",
        pictures=[picture(plots.link_items(linking), "Items, observed against predicted", note)],
        tables=tables("By pattern of subtask results", "", columns),
        verdicts=[judged],
    )


def _coefficients(linking: Linking) -> Section:
    table, ends, overlap = linking.coefficients(), linking.endpoints(), linking.collinearity()
    note = "In a product rule, the intercept is g and the product's term is a − g."
    columns = {
        "Rule": first_of_each(table["rule"]),
        "Term": table["term"],
        INTERVAL: estimates(table),
    }
    made = tables("Every rule's terms", note, columns, text=2)
    if len(ends):
        note = "The chance of success when the product is 0 (g), and when it is 1 (a)."
        columns = {"Rule": first_of_each(ends["rule"]), "Chance": ends["parameter"]}
        made += tables("Floor and ceiling", note, columns | {INTERVAL: estimates(ends)}, text=2)
    before, after = (overlap[overlap["stage"] == stage] for stage in ("before", "after"))
    columns = {
        "Term": before["term"],
        "Before": map(number, before["vif"]),
        "After": map(number, after["vif"]),
    }
    note = "Variance inflation factors, before and after the products are corrected. 1 is ideal."
    return Section("Coefficients", tables=made + tables("Collinearity", note, columns))


def document(linking: Linking) -> Document:
    size = linking.to_dict()
    *findings, item_fit = size["findings"]
    notes = withhold_private_messages(linking.notes, "note")
    methods = (
        f"Scores on the whole task were related to those on {named(linking.subtasks, 10)} by "
        "conjunctive (Whitely, 1980), disjunctive, compensatory and mixed rules (De Boeck, 1993), "
        "and by a combined rule with corrected products (Melià, 2000). "
        f"{notes[0]} The software was cogdiag {__version__}."
    )
    estimation = Verdict("Estimation", "good", "Every rule's fit converged.")
    if not linking.converged:
        estimation = Verdict("Estimation", "bad", "At least one fit did not converge.")
    return Document(
        kind="Condensation rules",
        title=f"How {len(linking.subtasks)} subtasks make up the task",
        subtitle=f"{counted(size['persons'], 'person')} and {counted(size['items'], 'item')}, with "
        f"the subtasks {named(linking.subtasks)}.{format_simulated_label(linking.notes)}",
        converged=linking.converged,
        findings=[headed(text) for text in findings],
        verdicts=[estimation],
        warnings=withhold_private_messages(linking.warnings, "warning"),
        sections=[
            _ranking(linking),
            _surfaces(linking),
            _agreement(linking, item_fit),
            _coefficients(linking),
            Section("Methods", [methods, *notes[1:]], equations=_EQUATIONS),
            *references([methods]),
        ],
    )
