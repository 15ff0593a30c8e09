"""`cogdiag fit`."""

import time
from pathlib import Path

from cogdiag.cli.modelling import EstimationOptions, ModelOptions, OutputOptions
from cogdiag.cli.reading import ReadOptions, collect_input_paths


def fit(
    model: str,
    responses: Path,
    /,
    *,
    out: Path,
    specification: ModelOptions = ModelOptions(),
    reading: ReadOptions = ReadOptions(),
    estimation: EstimationOptions = EstimationOptions(),
    output: OutputOptions = OutputOptions(),
) -> int:
    """Fit a model, and write its parameters, person scores and report.

    Exits with status 3 if the fit can't be trusted; its files are still written, and say so.

    Args:
        model: rasch, lltm, lltm-2pl, mltm-d, gmltm-d, mltm, dina, dino, gdina, ho-dina, jrt-dina
            or mj-dina.
        responses: A row per person and a column per item, or a long table.
        out: The folder to write.
    """
    began = time.perf_counter()

    from cogdiag.cli.fitting import conclude, fit_into
    from cogdiag.data.folders import OutputDirectory
    from cogdiag.data.provenance import FIT_FILES

    specified, data = specification.build(model), reading.read(responses)
    inputs = collect_input_paths(responses, specification, reading)
    with OutputDirectory(out, "fit", output.force, inputs).stage(FIT_FILES) as staging:
        result = fit_into(staging, specified, data, estimation, output, began)
    return conclude(result, out, output, "fit")
