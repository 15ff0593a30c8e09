"""Writes the report that belongs to a result."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cogdiag.data.folders import OutputFile
from cogdiag.data.provenance import FIT_NAME, REPORT_NAME, identify_file, read_manifest
from cogdiag.errors import InputError
from cogdiag.reporting.pages import html_file, render, write_page
from cogdiag.reporting.plots.canvas import own_settings

if TYPE_CHECKING:
    from cogdiag.analysis.comparison.records import Comparison
    from cogdiag.condensation.result import Linking
    from cogdiag.fitting.result import Fit
    from cogdiag.studies.result import Study

# Loaded on demand, so that the condensation rules never wait for JAX.
_REPORTS = {
    "Fit": "of_fit",
    "Linking": "of_linking",
    "Comparison": "of_comparison",
    "Study": "of_study",
}
_COMMANDS = {"Linking": "link", "Comparison": "compare", "Study": "study"}


def report(
    result: "Fit | Linking | Comparison | Study",  # noqa: UP037 (not imported at run time)
    path: str | Path,
    *,
    level: float | None = None,
    force: bool = False,
) -> Path:
    """Write a result as one self-contained HTML file.

    Args:
        result: From `fit`, `load`, `link`, `compare` or `study`.
        path: A name that ends in .html, or a directory in which to write report.html. An unedited
            report from a previous call is replaced.
        level: For a fit, the chance of success that counts as mastery. By default the fit's own.
        force: Replace any other HTML file, except the output of another command.

    Returns:
        The file that was written.
    """
    return write_report(result, path, level=level, force=force)


def write_report(
    result: Any,
    path: str | Path,
    *,
    level: float | None = None,
    force: bool = False,
    command: str | None = None,
) -> Path:
    """Write the report of `result`, and return its path.

    `command` is recorded as the file's writer; by default it is `report`. See `OutputFile` for
    what `force` replaces.
    """
    module = _REPORTS.get(type(result).__name__)
    if module is None:
        raise InputError(
            "a report needs the result of `fit`, `load`, `link`, `compare` or `study`."
        )
    path = html_file(path, "report")
    output = OutputFile(path, command, force) if command else _resolve_output(result, path, force)
    output.check()
    if level is not None:
        from cogdiag.analysis.scoring import rescore_at_level

        result = rescore_at_level(result, level)
    with own_settings():
        page = import_module(f"cogdiag.reporting.{module}").document(result)
    return write_page(render("report.html", {"page": page}), output)


def _resolve_output(result: Any, path: Path, force: bool) -> OutputFile:
    """The report.html in a fit's own directory stays part of that fit's output."""
    manifest = read_manifest(path.parent)
    entry = identify_file(path, manifest)
    if path.name == REPORT_NAME and _is_saved_in(result, path.parent):
        command = manifest[FIT_NAME].command if FIT_NAME in manifest else "fit"
        if entry is None or entry.command == command:
            # Without a recorded hash, the content shows that it is a report of this fit.
            return OutputFile(path, command, force or (entry is not None and not entry.sha256))
    # A page without a manifest entry is attributed by its kind, but `report` writes every kind.
    if entry and not entry.sha256 and entry.command == _COMMANDS.get(type(result).__name__):
        return OutputFile(path, entry.command, force)
    return OutputFile(path, "report", force)


def _is_saved_in(result: Any, directory: Path) -> bool:
    """Return whether `result` is the fit in `directory`. A run's timings identify it."""
    if type(result).__name__ != "Fit" or not (directory / FIT_NAME).is_file():
        return False
    from cogdiag.fitting.storage import load

    try:
        return load(directory).summary.seconds == result.summary.seconds
    except InputError:
        return False
