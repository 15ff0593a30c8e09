"""The files of a fit's folder."""

import json
import math
from dataclasses import asdict
from pathlib import Path

from cogdiag.data.writing import write_table
from cogdiag.fitting.result import Fit
from cogdiag.fitting.storage import FILE_NAME


def write_fit(fit: Fit, folder: Path) -> None:
    """Write fit.nc, parameters.csv, persons.csv and summary.json."""
    fit.save(folder / FILE_NAME)
    write_table(fit.parameter_table, folder / "parameters.csv")
    write_table(fit.person_table, folder / "persons.csv")
    summary = {
        name: None if isinstance(value, float) and not math.isfinite(value) else value
        for name, value in asdict(fit.summary).items()
    }
    text = json.dumps(summary, indent=2, ensure_ascii=False)
    (folder / "summary.json").write_text(text + "\n", encoding="utf-8")
