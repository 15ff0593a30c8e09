"""`cogdiag share`."""

from pathlib import Path

from cogdiag.errors import InputError


def share(fit: Path, /, *, out: Path) -> int:
    """Save a copy of a fit without any person's id, responses or scores.

    The copy is enough to score, diagnose and report on other persons. Exits with status 3 if the
    fit can't be trusted.

    Args:
        fit: A fit's folder, or its fit.nc.
        out: The new file to write, such as calibration.nc.
    """
    from cogdiag.cli.results import exit_status
    from cogdiag.data.folders import OutputFile
    from cogdiag.data.labels import printable
    from cogdiag.fitting.storage import load
    from cogdiag.reporting.terminal import print_notes, print_remarks

    if out.exists():  # it could be a whole fit, whose persons would be lost
        raise InputError(f"{printable(out)} exists. Give the name of a new file.")
    fitted = load(fit)
    with OutputFile(out, "share").stage() as temporary:
        fitted.save(temporary, persons=False)
    print_remarks((), fitted.summary.problems, fitted.converged)
    print_notes([f"Written to {out}, with no person's data."])
    return exit_status(fitted.converged)
