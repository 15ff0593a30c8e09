"""`cogdiag score`."""

from pathlib import Path

from cogdiag.cli.reading import Flag, ReadOptions


def score(
    fit: Path,
    responses: Path,
    /,
    *,
    out: Path,
    level: float | None = None,
    force: Flag = False,
    reading: ReadOptions = ReadOptions(),
) -> int:
    """Score persons against a saved fit, and write the columns of its persons.csv.

    Items are matched by label, and any subset of the fit's items and channels will do. A wide CSV
    file is read in blocks, so it may have any length. Exits with status 3 if the fit can't be
    trusted; the file is still written, and says so.

    Args:
        fit: A fit's folder, or its fit.nc.
        responses: A row per person and a column per item, or a long table.
        out: The CSV file to write.
        level: The chance of success that counts as mastery of a component or rule. By default
            the fit's own.
        force: Replace this command's earlier output even if it was edited.
    """
    from cogdiag.cli.results import check_table_output, exit_status
    from cogdiag.data.labels import counted
    from cogdiag.data.writing import table_writer
    from cogdiag.fitting.storage import load
    from cogdiag.reporting.terminal import print_notes, print_remarks

    output = check_table_output(out, "score", force, fit, responses, reading)
    fitted, persons, silent = load(fit), 0, 0

    from cogdiag.analysis.scoring import ahead, block_rows, score_blocks
    from cogdiag.persons.table import NO_ANSWERS

    blocks = ahead(reading.stream(responses, block_rows(fitted)))
    with table_writer(output) as append:
        for data, table in ahead(score_blocks(fitted, blocks, level)):
            append(table)
            persons += len(table)
            silent += table["flag"].str.startswith(NO_ANSWERS).sum()
            notes, warnings = data.notes, data.warnings
    if silent:
        notes += (f"Flagged for having no answers: {counted(silent, 'person')}.",)
    print_remarks(notes, (*fitted.summary.problems, *warnings), fitted.converged)
    print_notes([f"Scores of {counted(persons, 'person')} written to {out}."])
    return exit_status(fitted.converged)
