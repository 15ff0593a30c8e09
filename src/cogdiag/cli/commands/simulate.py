"""`cogdiag simulate`."""

from pathlib import Path

from cogdiag.cli.modelling import ModelOptions
from cogdiag.cli.reading import Flag, collect_input_paths
from cogdiag.cli.simulating import TruthOptions


def simulate(
    source: str,
    /,
    *,
    persons: int,
    out: Path,
    seed: int = 1,
    force: Flag = False,
    truth: TruthOptions = TruthOptions(),
    specification: ModelOptions = ModelOptions(),
) -> None:
    """Draw responses from a fit, from given parameters or from the prior.

    Writes the files that `fit` reads, with true_parameters.csv and true_persons.csv.

    Args:
        source: A fit's folder or its fit.nc, or the name of a model.
        persons: How many persons to draw.
        out: The folder to write.
        seed: The same seed gives the same data.
        force: Replace the output of another run in that folder.
    """
    from cogdiag.data.folders import OutputDirectory
    from cogdiag.reporting.terminal import print_notes, print_warnings
    from cogdiag.studies import simulation

    start = truth.source(source, specification)
    inputs = collect_input_paths(source, truth, specification)
    with OutputDirectory(out, "simulate", force, inputs).stage(["responses.csv"]) as staging:
        made = simulation.simulate(
            start, persons, parameters=truth.values(), booklets=truth.design(), seed=seed
        )
        made.write(staging)
        files = ", ".join(sorted(file.name for file in staging.iterdir()))
    print_notes([repr(made)], "bold")
    print_notes([*made.data.notes, f"Written to {out}: {files}."])
    print_warnings(made.data.warnings)
