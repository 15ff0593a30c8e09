"""The Q-matrix: which rules or attributes each item needs."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class QMatrix:
    """Weights of shape (items, rules). `source` names the file; `notes`, what was set aside."""

    items: tuple[str, ...]
    rules: tuple[str, ...]
    weights: NDArray[np.float64]
    source: str = "Q"
    notes: tuple[str, ...] = ()

    def to_frame(self) -> pd.DataFrame:
        """The weights with items as the index and rules as the columns."""
        items = pd.Index(self.items, name="item")
        return pd.DataFrame(self.weights, index=items, columns=list(self.rules))
