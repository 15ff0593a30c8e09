"""Checks and reliability as the terminal shows them."""

import pandas as pd

from cogdiag.analysis.checks.records import Check, PriorCheck
from cogdiag.analysis.reliability.records import Reliability
from cogdiag.reporting.terminal import (
    print_findings,
    print_table,
)


def _print_flagged(table: pd.DataFrame, title: str) -> None:
    if table["flag"].any():
        print_table(table[table["flag"]].drop(columns="flag"), title, most=10)


def print_check(check: Check) -> None:
    alarms = check.verdicts["alarm"].map({True: "MISFIT", False: "ok"})
    verdicts = check.verdicts[["check", "p_value", "flagged", "tested"]].assign(verdict=alarms)
    print_table(verdicts, f"Posterior predictive checks of {check.model}")
    print_table(check.statistics, "Overall fit; bias and rmsr are of the item proportions")
    proportions = check.items.drop(columns=["answered", "expected_lower", "expected_upper"])
    _print_flagged(proportions, "Items outside the 95% interval of their replicated proportion")
    item_fit = check.item_fit.sort_values("z", key=abs, ascending=False)
    _print_flagged(item_fit, "Item statistics outside their 95% interval")
    _print_flagged(check.pairs, "Item pairs whose correlation the model misses")
    _print_flagged(check.persons.sort_values("p_value", kind="stable"), "Unusual persons")
    print_findings(check.findings, check.notes)


def print_reliability(reliability: Reliability) -> None:
    tables = {
        "Marginal reliability, with 95% intervals": reliability.marginal,
        "Classification accuracy, with 95% intervals": reliability.classification,
        "What each channel adds, with 95% intervals of the gain": reliability.channels,
    }
    for title, table in tables.items():
        if len(table):
            print_table(table, title, most=30)
    print_findings(reliability.findings, reliability.notes)


def print_prior_check(check: PriorCheck) -> None:
    table = check.statistics
    if table["observed"].isna().all():
        table = table.drop(columns=["observed", "flag"])
    print_table(table, f"What the priors of {check.model} expect, with 95% intervals")
    _print_flagged(check.items, "Items whose proportion correct the priors don't expect")
    print_findings(check.findings, check.notes)
