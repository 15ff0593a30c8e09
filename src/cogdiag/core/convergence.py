"""The warning and the table column that mark the results of an unconverged fit."""

import pandas as pd

from cogdiag.core.messages import Message


def distrust(converged: bool, name: str = "The fit") -> list[str]:
    text = f"{name} has NOT CONVERGED: do not trust these results."
    return [] if converged else [Message("not_converged", "error", text)]


def marked(table: pd.DataFrame, converged: bool) -> pd.DataFrame:
    """A table that can't be trusted says so in every row, wherever it is taken."""
    return table if converged else table.assign(converged=False)
