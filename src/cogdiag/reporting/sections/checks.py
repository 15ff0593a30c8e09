"""Whether the fit can be trusted: its estimation, its agreement with the data, its precision."""

from collections.abc import Iterator

import pandas as pd

from cogdiag.analysis.checks.records import Check
from cogdiag.analysis.reliability.records import Reliability
from cogdiag.data.labels import quoted
from cogdiag.fitting.result import Fit
from cogdiag.inference.convergence import MAX_RHAT
from cogdiag.reporting import plots
from cogdiag.reporting.convergence import verdict
from cogdiag.reporting.document import (
    INTERVAL,
    Cell,
    Finding,
    Section,
    Table,
    Verdict,
    estimates,
    picture,
    tables,
)
from cogdiag.reporting.wording import named, number, stated

_WORST_ITEMS = 10
# Customary floors for decisions about individuals.
_RELIABLE, _ACCURATE = 0.7, 0.8


def estimation_verdict(fit: Fit) -> Verdict:
    return Verdict("Estimation", "good" if fit.converged else "bad", verdict(fit.summary))


def estimation(fit: Fit) -> Iterator[Section]:
    if fit.sampler_statistics:
        note = (
            "The parameters with the smallest effective sample sizes (ESS), thinned and each on "
            "its own scale. Chains that overlap without drifting have converged. R-hat compares "
            f"the chains, and should be below {MAX_RHAT}."
        )
        yield Section(
            "Convergence", pictures=[picture(plots.traces(fit), "The slowest chains", note)]
        )


def _worst_items(check: Check) -> list[Table]:
    items = check.items[check.items["flag"]]
    worst = items.loc[(items["observed"] - items["expected"]).abs().nlargest(_WORST_ITEMS).index]
    if worst.empty:
        return []
    limits = {"lower": worst["replicated_lower"], "upper": worst["replicated_upper"]}
    columns = {
        "Item": worst["item"],
        "Observed": map(number, worst["observed"]),
        Cell("Predicted", "95% range"): estimates(worst.assign(**limits), "expected"),
    }
    part = f"The farthest {len(worst)} of {len(items):,}. " * (len(items) > len(worst))
    note = f"Proportions correct. {part}Chance alone marks up to 1 item in 20."
    return tables("Items that misfit", note, columns)


def model_fit(check: Check) -> Section:
    judged = check.verdicts
    alarms = judged[judged["alarm"]]
    summary = f"All {len(judged)} predictive checks pass."
    finding = Finding("The checks find no misfit between the model and the data.")
    if len(alarms):
        summary = f"Misfit shows in {len(alarms)} of {len(judged)} predictive checks: "
        summary += f"{', '.join(alarms['check'])}."
        finding = Finding("The model misses some features of the data.", alarms["finding"].iloc[0])
    pictures = [
        picture(
            plots.item_fit(check),
            "Items, observed against predicted",
            "Items on the diagonal are as hard as the model says. The worst misfits are named.",
        ),
        picture(
            plots.total_scores(check),
            "Total scores",
            "The real counts beside those in data simulated from the model.",
        ),
    ]
    if check.item_fit["channel"].nunique() > 1:
        note = (
            "The share of simulated data sets whose squared residuals exceed the real ones. Left "
            "of the dashed lines an item is noisier than the model says; right of them, less so."
        )
        pictures.append(
            picture(plots.predictive_p_values(check), "Each item in each channel", note)
        )
    rows = [
        Verdict(name[0].upper() + name[1:], "caution" if alarm else "good", text)
        for name, alarm, text in judged[["check", "alarm", "finding"]].itertuples(index=False)
    ]
    text = [
        "Data were simulated from the fitted model and compared with the real data. With many "
        "persons even a small misfit is found, so judge its size from the plots. Each check can "
        "raise a false alarm up to 1 time in 20. " + " ".join(check.notes)
    ]
    return Section(
        "How well the model fits",
        text,
        pictures,
        _worst_items(check),
        details=rows,
        findings=[finding],
        verdicts=[Verdict("Fit to the data", "caution" if len(alarms) else "good", summary)],
    )


def _judge_precision(table: pd.DataFrame, topic: str, measure: str, floor: float) -> Verdict:
    def figure(row: pd.Series) -> str:
        return f"{stated(row)} for {quoted(row['name'])}"

    table = table.sort_values("estimate")
    text = f"{measure} is {figure(table.iloc[0])}"
    if len(table) > 1:
        text += f"{' and' if len(table) == 2 else ', and up to'} {figure(table.iloc[-1])}"
    if len(weak := table["name"][table["estimate"] < floor]):
        text += (
            f". For {named(weak)} it is below {floor}: too low to judge a person by this test alone"
        )
    return Verdict(topic, "caution" if len(weak) else "good", f"{text}.")


def _precision_tables(found: Reliability) -> Iterator[Table]:
    if len(table := found.marginal):
        note = "The share of the differences between persons that their scores capture."
        yield from tables(
            "Reliability", note, {"Trait": table["trait"], INTERVAL: estimates(table)}
        )
    if len(table := found.classification.query("level != 'profile'")):
        names = table["name"].where(table["level"] == "attribute", "The whole profile")
        note = "The share of persons who are classified correctly."
        yield from tables("Accuracy", note, {"Attribute": names, INTERVAL: estimates(table)})
    for channel, table in found.channels.groupby("channel", sort=False):
        columns = {
            "Of": table["name"].where(table["level"] != "whole profile", "The whole profile"),
            "Without": map(number, table["without"]),
            "With": map(number, table["estimate"]),
            Cell("Gain", "95% interval"): estimates(table, "gain"),
        }
        yield from tables(f"What the {channel} add", "Reliability, or accuracy.", columns)


def precision(found: Reliability) -> Section:
    pictures = []
    if len(found.conditional):
        pictures = [
            picture(
                plots.information(found),
                "Information",
                "Higher means more precise. Any other traits are at their mean given this one.",
            ),
            picture(
                plots.conditional_reliability(found),
                "Reliability along the scale",
                "One less the error variance as a share of the trait's variance, with a 95% band.",
            ),
        ]
    measures = [
        (
            found.classification.query("level == 'attribute'"),
            "Classification",
            "Accuracy",
            _ACCURATE,
        ),
        (found.marginal.rename(columns={"trait": "name"}), "Precision", "Reliability", _RELIABLE),
    ]
    judged = [_judge_precision(*measure) for measure in measures if len(measure[0])]
    title = "How precisely persons are measured"
    return Section(title, found.notes, pictures, list(_precision_tables(found)), verdicts=judged)
