"""`cogdiag demo`."""

import time
from importlib import import_module
from pathlib import Path
from typing import Literal

from cogdiag.cli.modelling import EstimationOptions, OutputOptions


def demo(
    example: Literal["analogies", "assembly", "subtasks"] = "analogies",
    /,
    *,
    out: Path | None = None,
    estimation: EstimationOptions = EstimationOptions(),
    output: OutputOptions = OutputOptions(),
) -> int:
    """Write a simulated example's files, then fit them.

    Args:
        example: analogies (GMLTM-D), assembly (MJ-DINA) or subtasks (condensation rules).
        out: The folder to write. By default, cogdiag-demo/EXAMPLE.
    """
    began = time.perf_counter()

    from cogdiag.cli.fitting import conclude, fit_into
    from cogdiag.cli.linking import conclude_linking, write_linking
    from cogdiag.condensation.api import link
    from cogdiag.data.folders import OutputDirectory
    from cogdiag.data.provenance import FIT_FILES

    # The default folder is the demo's own, so running it twice needs no --force.
    folder, force = out or Path("cogdiag-demo", example), output.force or out is None
    with OutputDirectory(folder, "demo", force).stage([*FIT_FILES, "responses.csv"]) as staging:
        made = getattr(import_module(f"cogdiag.studies.examples.{example}"), example)(seed=1)
        made.write(staging)
        if made.data.subtasks:
            linked = link(made.data, seed=estimation.seed)
            write_linking(linked, staging, report=not output.no_report)
        else:
            result = fit_into(staging, made.model, made.data, estimation, output, began)
    if not made.data.subtasks:
        return conclude(result, folder, output, "demo")
    return conclude_linking(linked, folder)
