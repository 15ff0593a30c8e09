"""The fitted condensation rules, for a terminal."""

from cogdiag.condensation.result import Linking
from cogdiag.reporting.terminal import print_notes, print_table, print_warnings


def print_linking(result: Linking) -> None:
    """The ranking, then the best rule's coefficients and its fit, then the verdict."""
    ranking = result.ranking()[["rank", "rule", "loss", "loss_diff", "diff_se"]]
    ranking[["loss", "loss_diff", "diff_se"]] *= 1000
    print_table(
        ranking, f"Held-out {result.rows.likelihood.loss_name} per 1,000 rows (lower is better)"
    )
    for table, title in (
        (result.coefficients(), f"The {result.best} rule, with 95% intervals"),
        (
            result.by_pattern().drop(columns=["lower", "upper"]),
            "Observed against predicted",
        ),
    ):
        print_table(table[table["rule"] == result.best].drop(columns="rule"), title)
    print_notes(["", *result.findings()], "bold")
    print_warnings(result.warnings)
    print_notes(result.notes, "dim")
