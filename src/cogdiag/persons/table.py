"""The person table: one row per input row, in its order."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from cogdiag.data.assessment import Assessment
from cogdiag.persons.posterior import Persons

NO_ANSWERS = "no answers"
PARTIAL_TEST = "partial test"
UNTRUSTED = "fit not converged"


def estimate_full_test_length(data: Assessment) -> int:
    """Return how many answers 90% of the answering persons gave. Fewer are a partial test."""
    counts = (data.responses >= 0).sum(1)
    return int(np.quantile(counts[counts > 0], 0.1, method="lower"))


def _join_flags(masks: Mapping[str, np.ndarray]) -> ExtensionArray:
    """Return each person's flags as one text, from a mask of persons for each flag."""
    codes = np.column_stack(list(masks.values())) @ (1 << np.arange(len(masks)))
    distinct_codes, indices = np.unique(codes, return_inverse=True)
    texts = [
        "; ".join(flag for bit, flag in enumerate(masks) if code >> bit & 1)
        for code in distinct_codes
    ]
    return pd.array(texts, dtype="str").take(indices)


def person_table(persons: Persons, data: Assessment, *, converged: bool) -> pd.DataFrame:
    """Scores with their SDs, a `flag` where they need care, then the data's extra columns."""
    model = persons.calibration.model
    screened = model.screen(data)
    tables = (screened.data.responses, *data.subtasks.values())
    any_answer = np.any([(table >= 0).any(1) for table in tables], axis=0)
    flags = {
        NO_ANSWERS: ~any_answer,
        PARTIAL_TEST: any_answer
        & ((data.responses >= 0).sum(1) < persons.calibration.full_test_length),
        **screened.flags,
        UNTRUSTED: np.full(len(any_answer), not converged),
    }
    columns = {
        "person": data.persons,
        "answered": (screened.data.responses >= 0).sum(1),
        **model.person_columns(persons.expectations()),
        **screened.columns,
        "flag": _join_flags(flags),
    }
    for name, column in ({} if data.extras is None else data.extras).items():
        while name in columns:
            name = f"{name}_input"
        columns[name] = column.to_numpy()
    return pd.DataFrame(columns)
