"""A fit as the terminal shows it."""

from cogdiag.analysis.explained_variance import compute_explained_shares
from cogdiag.data.labels import counted
from cogdiag.fitting.result import Fit
from cogdiag.models.registry import departures
from cogdiag.reporting.convergence import verdict
from cogdiag.reporting.parts import parts
from cogdiag.reporting.terminal import print_notes, print_table, print_warnings
from cogdiag.reporting.wording import describe_explained_share


def _print_parameters(fit: Fit) -> None:
    """Those that describe the whole test, if there are any, and else the items'."""
    found, whole = parts(fit), fit.parameter_table
    table = found.general if len(found.general) else found.by_item
    columns = ["parameter", "name", "component", "estimate", "sd", "lower", "upper"]
    shown = table[[name for name in columns if (table[name] != "").any()]]
    print_table(shown, "Parameters, with 95% intervals")
    if len(others := whole["parameter"].drop(table.index).unique()):
        print_notes([f"Also in parameters.csv: {', '.join(others)}."], "dim")


def print_fit(fit: Fit) -> None:
    summary = fit.summary
    form = ", ".join(
        [f"{'published' if summary.published else 'default'} form", *departures(fit.model)]
    )
    size = f"{counted(summary.persons, 'person')} × {counted(summary.items, 'item')}"
    print_notes([f"{summary.model} ({form}), {size}"], "bold")
    print_notes(summary.notes)
    _print_parameters(fit)
    shares = compute_explained_shares(fit).itertuples()
    print_notes([describe_explained_share(share, len(fit.model.traits) > 1) for share in shares])
    print_notes(["", f"Marginal log-likelihood {summary.loglik:.2f}."])
    print_notes([verdict(summary)], "bold green" if fit.converged else "bold red")
    print_warnings(fit.warnings)
