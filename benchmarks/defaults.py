"""What the default forms cost on real data: whole commands, cold, without the report."""

import tempfile
from pathlib import Path

import inputs
import ours
from tables import Row, on_cores, show

JOBS = [("lltm", "analogy"), ("mltm-d", "analogy"), ("gmltm-d", "analogy"), ("dina", "fraction")]


def time_model(model: str, data_set: str) -> Row:
    files = inputs.analogy(model) if data_set == "analogy" else inputs.real(data_set)
    forms = {"NUTS": [], "NUTS, published": ["--published"], "ML": ["--method", "ml"]}
    row: Row = {"Model": f"`{model}`", "Data": data_set}
    for name, options in forms.items():
        with tempfile.TemporaryDirectory() as directory:
            arguments = ["fit", model, *files.arguments(), *options, "--no-report"]
            run = ours.command(arguments, Path(directory))
            row[f"{name} (s)"] = run.failure or run.completed_in
    return row


if __name__ == "__main__":
    show(on_cores("Default forms"), [time_model(*job) for job in JOBS])
