"""How results read: their tables and findings as text."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import pandas as pd

from cogdiag.data.labels import printable


def as_text(table: pd.DataFrame, digits: int = 3) -> str:
    """A table whose labels can't act on a terminal. A long one is cut short as pandas would."""
    labels = table.select_dtypes(exclude=["number", "bool"]).map(printable)
    shown = table.round(digits).assign(**labels).rename(columns=printable)
    return shown.to_string(index=False, max_rows=pd.get_option("display.max_rows"))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class InWords(ABC):
    """A result with `findings` in plain words, and `notes` on what they were computed on."""

    findings: tuple[str, ...]
    notes: tuple[str, ...]

    @abstractmethod
    def _heading(self) -> str: ...

    def __repr__(self) -> str:
        return "\n".join([self._heading(), *self.findings, *self.notes])
