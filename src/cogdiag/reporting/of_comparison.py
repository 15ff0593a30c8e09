"""The report of a comparison of models."""

from collections.abc import Iterator

import pandas as pd

from cogdiag import __version__
from cogdiag.analysis.comparison.findings import LOO_RELIABILITY
from cogdiag.analysis.comparison.records import Comparison
from cogdiag.core.messages import has_code
from cogdiag.data.labels import counted
from cogdiag.reporting import plots
from cogdiag.reporting.document import (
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
from cogdiag.reporting.references import references
from cogdiag.reporting.wording import named, number

_BEHIND = (
    "elpd is the expected log predictive density: higher is better, and the best model is at zero. "
    "Lines reach two standard errors each way; a model whose line crosses zero is not ruled out."
)


def _with_error(table: pd.DataFrame, value: str, error: str) -> list[Cell]:
    return [Cell(number(v, 1), f"SE {number(e, 1)}") for v, e in table[[value, error]].to_numpy()]


def _new_persons(found: Comparison) -> Section:
    table = found.table
    columns = {
        "Model": table["model"],
        Cell("elpd", "new person"): _with_error(table, "elpd_loo", "elpd_se"),
        "Behind the best": _with_error(table, "elpd_diff", "diff_se"),
        "Effective parameters": [number(value, 1) for value in table["p_loo"]],
        Cell("WAIC", "known person"): _with_error(table, "waic_conditional", "waic_se"),
    }
    columns |= {k.upper(): [number(v, 1) for v in table[k]] for k in ("aic", "bic") if k in table}
    note = "Higher elpd is better; lower is better for the other criteria."
    shown = picture(plots.model_ranking(found), "Predicting a new person", _BEHIND)
    return Section("The ranking", pictures=[shown], tables=tables("Criteria", note, columns))


def _items(found: Comparison) -> Iterator[Section]:
    table, explained, pictures, made = found.table, found.explained, [], []
    if len(found.new_items):
        ranking = plots.model_ranking(found, new_items=True)
        pictures = [picture(ranking, "Predicting a new item", _BEHIND)]
        columns: Columns = {
            "Model": table["model"],
            "Behind the best": _with_error(table, "items_diff", "items_diff_se"),
            "Error": [number(value, 3) for value in table["items_rmse"]],
        }
        made += tables("New items", "The error is the RMSE of the proportions correct.", columns)
    if len(explained):
        columns = {
            "Model": explained["model"],
            Cell("Share", "95% interval"): estimates(explained),
            "Adjusted": map(number, explained["adjusted"]),
        }
        made += tables("Difficulty explained", "Of the variance of Rasch difficulties.", columns)
    if made:
        yield Section("Do the rules predict difficulty?", pictures=pictures, tables=made)


def _verdicts(table: pd.DataFrame, of_loo: list[str]) -> list[Verdict]:
    failed, swayed = table["model"][~table["converged"]], (table["high_pareto_k"] > 0).any()
    return [
        Verdict("Estimation", "bad", f"Not converged: {named(failed)}.")
        if len(failed)
        else Verdict("Estimation", "good", "Every fit converged."),
        Verdict("Leave-one-out", "caution" if swayed else "good", " ".join(of_loo)),
        Verdict("Fit to the data", "unknown", "The best model may still misfit. See its report."),
    ]


def document(found: Comparison) -> Document:
    methods = (
        "The models were fitted to the same responses and compared by Pareto-smoothed "
        "leave-one-out cross-validation (Vehtari et al., 2017) of each person's marginal "
        f"likelihood. The software was cogdiag {__version__}."
    )
    of_loo = [text for text in found.findings if has_code(text, LOO_RELIABILITY)]
    return Document(
        kind="Model comparison",
        title=f"{counted(len(found.table), 'model')} compared",
        subtitle="Fitted to the same responses, and ranked by how well they predict.",
        converged=found.converged,
        findings=[headed(text) for text in found.findings if text not in of_loo],
        verdicts=_verdicts(found.table, of_loo),
        sections=[
            _new_persons(found),
            *_items(found),
            Section("Methods", [methods, *found.notes]),
            *references([methods]),
        ],
    )
