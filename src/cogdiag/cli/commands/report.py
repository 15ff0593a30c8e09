"""`cogdiag report`."""

from pathlib import Path

from cogdiag.cli.reading import Flag, ReadOptions
from cogdiag.errors import InputError


def report(
    fit: Path,
    /,
    *,
    out: Path,
    person: str | None = None,
    all_persons: Flag = False,
    responses: Path | None = None,
    level: float | None = None,
    force: Flag = False,
    reading: ReadOptions = ReadOptions(),
) -> int:
    """Write a fit's report, which names no examinee, or a page for each examinee.

    Exits with status 3 if the fit can't be trusted; the pages are still written, and say so.

    Args:
        fit: A fit's folder, or its fit.nc.
        out: The HTML file to write; with --all-persons, a folder.
        person: Write the page of the examinee with this id.
        all_persons: Write a page for every examinee.
        responses: Take the examinees from this file, not from the fit.
        level: The chance of success that counts as mastery. By default the fit's own.
        force: Replace an HTML file that is not this command's unedited output; with
            --all-persons, the pages of an earlier run.
    """
    if person is not None and all_persons:
        raise InputError("give --person or --all-persons, not both.")
    if responses and person is None and not all_persons:
        raise InputError("--responses is for examinees' pages. Add --person ID or --all-persons.")

    import cogdiag
    from cogdiag.cli.results import exit_status, read_if_given
    from cogdiag.data.labels import counted
    from cogdiag.fitting.storage import load
    from cogdiag.reporting.terminal import print_notes, print_remarks

    fitted, new = load(fit), read_if_given(responses, reading)
    if all_persons:
        pages = cogdiag.report_persons(fitted, out, new=new, level=level, force=force)
        written = f"{counted(len(pages), 'page')} written to {out}."
    elif person is not None:
        page = cogdiag.report_person(fitted, person, out, new=new, level=level, force=force)
        written = f"Written to {page}."
    else:
        page = cogdiag.report(fitted, out, level=level, force=force)
        written = f"Written to {page}."
    read = new and fitted.model.match(new, partial=True)
    notes, warnings = (read.notes, read.warnings) if read else ((), ())
    print_remarks(notes, (*fitted.summary.problems, *warnings), fitted.converged)
    print_notes([written])
    return exit_status(fitted.converged)
