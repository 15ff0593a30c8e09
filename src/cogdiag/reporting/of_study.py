"""The report of a simulation study."""

from collections.abc import Iterator

import pandas as pd

from cogdiag import __version__
from cogdiag.data.labels import counted
from cogdiag.reporting import plots
from cogdiag.reporting.document import (
    Cell,
    Columns,
    Document,
    Finding,
    Section,
    Table,
    Verdict,
    headed,
    picture,
    tables,
)
from cogdiag.reporting.wording import named, number, words
from cogdiag.studies import ranks
from cogdiag.studies.result import Study
from cogdiag.studies.sample_size import ACCURACIES

_ERRORS = "Monte Carlo standard errors are in small type."
_BARS = "Bars are 95% Monte Carlo intervals."
_COVERAGE = f"How often the 95% intervals hold the truth; the dotted line is 0.95. {_BARS}"
_ACCURACIES = {
    "mastery_accuracy": "Mastery of single skills",
    "profile_accuracy": "The whole profile",
    "strategy_accuracy": "The strategy",
}


def _figures(table: pd.DataFrame, column: str) -> list[Cell]:
    return [
        Cell("") if pd.isna(value) else Cell(number(value, 3), number(error, 3))
        for value, error in table[[column, f"{column}_se"]].to_numpy()
    ]


def _counts(column: pd.Series) -> list[str]:
    return ["–" if pd.isna(value) else f"{value:,}" for value in column]


def _conditions(study: Study, table: pd.DataFrame) -> Columns:
    several: Columns = {"Model": list(table["model"])} if len(study.plan.models) > 1 else {}
    return several | {"Persons": _counts(table["persons"])}


def _across_sizes(
    study: Study, title: str, note: str, table: pd.DataFrame, column: str
) -> list[Table]:
    """A row for each `label` and model, and a column for each sample size."""
    if not len(table := table[table[column].notna()]):
        return []
    keys = list(zip(table["label"], table["model"], strict=True))
    labels = list(dict.fromkeys(table["label"]))
    rows = sorted(dict.fromkeys(keys), key=lambda key: labels.index(key[0]))
    cells = dict(
        zip(zip(keys, table["persons"], strict=True), _figures(table, column), strict=True)
    )
    several = len(study.plan.models) > 1
    columns: Columns = {"Quantity": [Cell(name, model * several) for name, model in rows]}
    for size in study.convergence["persons"].unique():
        heading = Cell(counted(size, "person"), "SE")
        columns[heading] = [cells.get((row, size), "") for row in rows]
    return tables(title, f"{note} {_ERRORS}", columns)


def _under(study: Study, model: str) -> str:
    return f" under {model}" * (len(study.plan.models) > 1)


def _answers(study: Study) -> Iterator[Finding]:
    kinds = set(study.overview.get("parameter", ()))
    for row in study.sample_size.itertuples():
        kind = "an accuracy" if row.target in ACCURACIES else "an RMSE"
        goal = f"{kind} of {row.wanted:g} in {row.target}{_under(study, row.model)}"
        reached = f"{number(row.achieved, 3)} (Monte Carlo SE {number(row.achieved_se, 3)})"
        reached += " for the worst of these parameters" * (row.target in kinds)
        if pd.isna(row.persons):
            yield Finding(f"No size studied is enough for {goal}.", f"The largest gives {reached}.")
            continue
        text = f"That size gives {reached}: the target is {row.verdict}."
        if not pd.isna(row.interpolated):
            text += f" Between the sizes studied, it would take about {row.interpolated:,}."
        yield Finding(f"{counted(row.persons, 'person')} for {goal}.", text)


def _trend(study: Study, table: pd.DataFrame, column: str) -> str:
    """The true model's figure at the smallest and the largest size."""
    model = table["model"].iloc[0]
    own = table[table["model"] == model].iloc[[0, -1]].drop_duplicates("persons")
    figures = " and ".join(
        f"{cell.text} (SE {cell.detail}) with {counted(persons, 'person')}"
        for persons, cell in zip(own["persons"], _figures(own, column), strict=True)
    )
    return figures + _under(study, model)


def _persons(study: Study) -> Iterator[Section]:
    if not len(table := study.person_recovery):
        return
    pictures, findings = [], []
    for (measure, name), own in table.groupby(["measure", "name"], sort=False):
        if measure in _ACCURACIES:
            title, note = _ACCURACIES[measure], "The share of right classifications."
            trend = f"has an accuracy of {_trend(study, own, 'value')}."
        elif measure == "rmse":
            title, note = f"The score on {name}", "Its root mean squared error."
            trend = f"has an RMSE of {_trend(study, own, 'value')}."
        else:
            continue
        findings.append(Finding(title, trend))
        note += f" {_BARS}" + " Any dotted line is your target." * bool(study.targets)
        pictures.append(picture(plots.study_persons(study, measure, name), title, note))
    names = table[["measure", "name"]].to_numpy()
    table = table.assign(label=[f"{words(m)}{f': {name}' * bool(name)}" for m, name in names])
    less = f"Each figure less that of {study.plan.truth.model.name}, on the same data."
    shown = _across_sizes(study, "Person recovery", "Means over replications.", table, "value")
    shown += _across_sizes(study, "Differences between models", less, table, "difference")
    yield Section("Persons", pictures=pictures, tables=shown, findings=findings)


def _parameters(study: Study) -> Iterator[Section]:
    if not len(study.overview):
        return
    table, pictures = study.overview.assign(label=study.overview["parameter"].map(words)), []
    if len(study.convergence) > 1:
        for kind in table["parameter"].unique():
            pictures += [
                picture(plots.study_error(study, kind), f"{words(kind)}: error", _BARS),
                picture(plots.study_coverage(study, kind), f"{words(kind)}: coverage", _COVERAGE),
            ]
    note = "Pooled over the parameters of each kind; recovery.csv has each one."
    figures = ("rmse", "bias", "coverage")
    shown = [t for name in figures for t in _across_sizes(study, words(name), note, table, name)]
    first = table[table["parameter"] == table["parameter"].iloc[0]]
    lead = words(first["parameter"].iloc[0])
    finding = Finding(lead, f"has an RMSE of {_trend(study, first, 'rmse')}.")
    findings = [finding] if study.calibrated is None else []
    yield Section("Parameters", pictures=pictures, tables=shown, findings=findings)


def _ranks(study: Study) -> Iterator[Section]:
    if not len(study.calibration):
        return
    table = study.calibration.sort_values("p_value").head(10)
    labels = table[["parameter", "name", "component"]].to_numpy()
    columns = {
        "Quantity": [Cell(words(kind), f"{name} {part}".strip()) for kind, name, part in labels],
        **_conditions(study, table),
        "Mean rank": map(number, table["mean_rank"]),
        "p": table["p_value"].map("{:.2g}".format),
        "Adjusted p": table["p_adjusted"].map("{:.2g}".format),
    }
    note = (
        "A line for each quantity. A hump means estimates that are too high, and a dip too low. "
        "A wave means intervals of the wrong width."
    )
    text = (
        f"If the posterior is right, the rank of each true value among {ranks.RANKED_DRAWS} draws "
        "is uniform. Each quantity's ranks get an exact test, and Holm's adjustment keeps the "
        f"chance of any false alarm below {ranks.LEVEL:.0%}."
    )
    shown = tables("The least uniform ranks", "A mean rank should be near 0.5.", columns)
    yield Section(
        "Ranks",
        [text],
        [picture(plots.rank_uniformity(study), "Departure from uniform", note)],
        shown,
    )


def _runs(study: Study) -> list[Table]:
    table = study.convergence
    columns: Columns = {
        **_conditions(study, table),
        **{words(name): _counts(table[name]) for name in ("converged", "not_converged", "failed")},
        "Rate": _figures(table, "rate"),
    }
    made = tables("Convergence", _ERRORS, columns)
    if len(failed := study.replications.query("status == 'failed'")):
        counts = failed["reason"].value_counts()
        made += tables("Failures", "", {"Reason": counts.index, "Replications": _counts(counts)})
    return made


def _coverage(study: Study) -> Verdict:
    """Of the true model alone: a competitor's intervals are not meant to hold its truth."""
    model = next(iter(study.plan.models))
    own = study.overview[study.overview["model"] == model]
    low = own[own["coverage"] + 3 * own["coverage_se"] < 0.95]
    if len(low):
        largest = low.groupby("parameter", sort=False)["persons"].max()
        cases = "; ".join(
            f"{named(kinds.index)} with {counted(size, 'person')}"
            for size, kinds in largest.groupby(largest)
        )
        text = (
            f"Some 95% intervals{_under(study, model)} cover too rarely. The largest samples in "
            f"which they do: {cases}."
        )
        return Verdict("Intervals", "caution", text)
    if own.empty or study.convergence["replications"].min() < 20:
        return Verdict("Intervals", "unknown", "Too few replications to judge their coverage.")
    text = f"No kind of parameter is covered clearly below 95%{_under(study, model)}."
    return Verdict("Intervals", "good", text)


def _verdicts(study: Study) -> Iterator[Verdict]:
    counts = study.convergence
    whole, converged = counts["replications"].sum(), counts["converged"].sum()
    text = f"{converged:,} of {counted(whole, 'fit')} converged; {counts['failed'].sum():,} failed."
    if counts["rate"].min() < 0.5:
        yield Verdict("Estimation", "bad", text)
    else:
        yield Verdict("Estimation", "good" if converged == whole else "caution", text)
    if len(study.overview):
        yield _coverage(study)
    yield Verdict(
        "Real data", "unknown", "Simulated data obey the model exactly. Real data seldom do."
    )


def _methods(study: Study) -> Section:
    plan, about = study.plan, study.summary()
    length = f"{plan.draws:,} draws" if plan.draws else "as many draws as convergence took"
    engine = f"NUTS, with {counted(plan.chains, 'chain')} of {length}"
    text = (
        f"At each sample size ({'; '.join(f'{size:,}' for size in about['persons'])}), "
        f"{counted(about['replications'], 'data set')} came from the {about['truth']} model with "
        f"{counted(len(plan.truth.model.items), 'item')}. Each was fitted by "
        f"{engine if plan.method == 'nuts' else 'marginal maximum likelihood'}. Every fit that "
        f"gave estimates counts in the figures. The software was cogdiag {__version__}, with seed "
        f"{plan.seed}."
    )
    return Section("Methods", [text, *study.notes], equations=plan.truth.model.parts())


def document(study: Study) -> Document:
    title, _, size = study.headline().partition(": ")
    verdict = [headed(study.verdict())] if study.verdict() else []
    return Document(
        kind="Simulation study",
        title=title,
        subtitle=f"{size}. All data are simulated.",
        converged=bool(study.convergence["converged"].any()),
        findings=[*verdict, *_answers(study)],
        verdicts=list(_verdicts(study)),
        warnings=study.warnings,
        sections=[
            *_ranks(study),
            *_persons(study),
            *_parameters(study),
            Section("Replications", tables=_runs(study)),
            _methods(study),
        ],
    )
