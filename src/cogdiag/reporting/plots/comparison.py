"""Models beside one another."""

from cogdiag.analysis.comparison.records import Comparison
from cogdiag.errors import InputError
from cogdiag.reporting.plots.canvas import Plot
from cogdiag.reporting.plots.intervals import differences


def model_ranking(comparison: Comparison, *, new_items: bool = False) -> Plot:
    """How far each model falls behind the best at predicting new persons, or new items."""
    table = comparison.table
    if new_items and comparison.new_items.empty:
        raise InputError("this comparison left no items out. Compare with `item_folds`.")
    gap, error = ("items_diff", "items_diff_se") if new_items else ("elpd_diff", "diff_se")
    title = "elpd, less the best model's"
    return differences(table["model"], table[gap], table[error], title, comparison.converged)
