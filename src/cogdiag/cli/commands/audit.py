"""`cogdiag audit`."""

from pathlib import Path

from cogdiag.cli.modelling import ModelOptions
from cogdiag.cli.reading import Flag, ReadOptions, collect_input_paths


def audit(
    model: str,
    responses: Path | None = None,
    /,
    *,
    out: Path | None = None,
    force: Flag = False,
    specification: ModelOptions = ModelOptions(),
    reading: ReadOptions = ReadOptions(),
) -> None:
    """Check that a test can support a model, and list the items to add where it can't.

    It needs no fit, and no responses. With responses it also checks booklets and answers, and
    gives the classical item statistics.

    Args:
        model: Any model that `cogdiag fit` takes.
        responses: A row per person and a column per item, or a long table.
        out: A folder for findings.csv, additions.csv, classes.csv and items.csv.
        force: Replace the output of another run in that folder.
    """
    from cogdiag.cli.results import read_if_given
    from cogdiag.data.folders import OutputDirectory
    from cogdiag.data.writing import write_table
    from cogdiag.models.audit.audit import audit as run
    from cogdiag.reporting.terminal import print_notes
    from cogdiag.reporting.terminal_audit import print_audit

    found = run(specification.build(model), read_if_given(responses, reading))
    if out:
        tables = {"findings": found.to_frame(), "additions": found.additions}
        inputs = collect_input_paths(responses, specification, reading)
        with OutputDirectory(out, "audit", force, inputs).stage() as staging:
            for name, table in (tables | {"classes": found.classes, "items": found.items}).items():
                if table is not None:
                    write_table(table, staging / f"{name}.csv")
    print_audit(found)
    print_notes([f"Written to {out}."] if out else [])
