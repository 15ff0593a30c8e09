"""A comparison as the terminal shows it."""

from cogdiag.analysis.comparison.records import Comparison
from cogdiag.reporting.terminal import print_findings, print_table

_SECTIONS = {
    "A new person (PSIS-LOO)": ["elpd_loo", "elpd_diff", "diff_se", "p_loo", "loo_verdict"],
    "Another response of a known person": ["waic_conditional", "waic_se", "p_waic"],
    "Maximum likelihood": ["aic", "bic"],
    "A new item": ["elpd_items", "items_diff", "items_diff_se", "items_rmse"],
}


def print_comparison(comparison: Comparison) -> None:
    for title, columns in _SECTIONS.items():
        if columns[0] in comparison.table:
            print_table(comparison.table[["model", *columns]].dropna(), title)
    print_findings(comparison.findings, comparison.notes)
