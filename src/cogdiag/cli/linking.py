"""What `link` and `demo` share: write the linking rules' results, and print them."""

import json
from pathlib import Path

from cogdiag.cli.reporting import add_report
from cogdiag.cli.results import exit_status
from cogdiag.condensation.result import Linking
from cogdiag.data.writing import write_table
from cogdiag.reporting.terminal import print_notes
from cogdiag.reporting.terminal_link import print_linking


def write_linking(result: Linking, folder: Path, *, report: bool) -> None:
    tables = {
        "ranking": result.ranking(),
        "coefficients": result.coefficients(),
        "endpoints": result.endpoints(),
        "collinearity": result.collinearity(),
        "items": result.by_item(),
        "patterns": result.by_pattern(),
    }
    for name, table in tables.items():
        write_table(table, folder / f"{name}.csv")
    summary = json.dumps(result.to_dict(), indent=2, ensure_ascii=False)
    (folder / "summary.json").write_text(summary + "\n", encoding="utf-8")
    if report:
        add_report(result, folder / "report.html", "link")


def conclude_linking(result: Linking, out: Path) -> int:
    """Print the results, and give the exit status."""
    print_linking(result)
    print_notes([f"Written to {out}."])
    return exit_status(result.converged)
