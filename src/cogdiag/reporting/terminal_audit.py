"""An audit as the terminal shows it."""

import pandas as pd

from cogdiag.models.audit.audit import Audit
from cogdiag.reporting.terminal import (
    print_notes,
    print_table,
    print_warnings,
)


def _with_intervals(items: pd.DataFrame) -> pd.DataFrame:
    shown = items[["item", "answered"]].copy()
    for name in items.columns[2::3]:
        rows = items[[name, f"{name}_lower", f"{name}_upper"]].dropna(subset=name)
        cells = [
            f"{value:.2f}" + ("" if pd.isna(lower) else f" [{lower:.2f}, {upper:.2f}]")
            for value, lower, upper in rows.to_numpy()
        ]
        shown[name] = pd.Series(cells, rows.index, dtype="str")
    return shown


def print_audit(audit: Audit) -> None:
    print_notes(audit.notes)
    print_warnings(audit.warnings)
    if audit.items is not None:
        print_table(_with_intervals(audit.items), "Item statistics, with 95% intervals")
    if audit.classes is not None and len(alike := audit.classes.query("profiles > 1")):
        print_table(alike, "Profiles that no response tells apart (* is either)", most=10)
    if len(audit.additions):
        rows = audit.additions.map("{:g}".format, na_action="ignore")
        print_table(rows.reset_index(allow_duplicates=True), "Items to add to Q")
    print_notes(["", audit.verdict], "bold green" if audit.passed else "bold yellow")
    print_notes(f"- {finding}" for finding in audit.findings)
