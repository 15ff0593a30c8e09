"""`cogdiag compare`."""

from pathlib import Path

from cogdiag.cli.reading import Flag


def compare(
    *fits: Path,
    out: Path | None = None,
    item_folds: int | None = None,
    persons: int | None = None,
    seed: int = 1,
    no_report: Flag = False,
    force: Flag = False,
) -> int:
    """Rank fits to the same data by how well they predict.

    Exits with status 3 if a fit can't be trusted.

    Args:
        fits: Each fit's folder, or its fit.nc.
        out: A CSV file to write, with a row per model. The report goes beside it, as NAME.html.
        item_folds: Also predict new items, by refitting each model without each of this many
            folds of items; 5 is usual.
        persons: Leave out at most this many persons, chosen at random. By default 2,000 to 5,000.
        seed: The same seed gives the same result.
        no_report: Leave out the report.
        force: Replace this command's earlier output even if it was edited.
    """
    import cogdiag
    from cogdiag.cli.reporting import add_report
    from cogdiag.cli.results import check_table_output, exit_status, write_result
    from cogdiag.data.folders import OutputFile
    from cogdiag.fitting.storage import load
    from cogdiag.reporting.terminal import print_notes
    from cogdiag.reporting.terminal_compare import print_comparison

    output = check_table_output(out, "compare", force, fits) if out else None
    page = out.with_name(f"{out.stem}.html") if out and not no_report else None
    if page:
        OutputFile(page, "compare", force).check()
    loaded = [load(path) for path in fits]
    found = cogdiag.compare(
        loaded, item_folds=item_folds, persons=persons, seed=seed, progress=True
    )
    print_comparison(found)
    write_result(found.table, output)
    if page and add_report(found, page, "compare", force=force):
        print_notes([f"The report is in {page}."])
    return exit_status(found.converged)
