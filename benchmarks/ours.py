"""cogdiag as its users run it: a process of its own, start-up included."""

import sys
from collections.abc import Sequence
from pathlib import Path

import truths
from inputs import Files
from measure import Run, run


def command(
    arguments: Sequence[object],
    folder: Path,
    state: str = "cold",
    file: str = "",
    limit: float | None = None,
) -> Run:
    """Run a command whose `--out` is a folder, or else `file`.

    Compiled code is kept in `folder`, so the first run there is cold and the next is warm.
    """
    out, cache = output(folder, state), {"COGDIAG_CACHE_DIR": str(folder / "cogdiag-cache")}
    line = [sys.executable, "-m", "cogdiag", *arguments, "--out", out / file]
    return run(f"cogdiag, {state}", line, out, cache, limit)


def output(folder: Path, state: str = "cold") -> Path:
    return folder / f"cogdiag-{state}"


def cold_and_warm(arguments: Sequence[object], folder: Path) -> tuple[Run, Run]:
    return command(arguments, folder), command(arguments, folder, "warm")


def fit(model: str, files: Files, options: Sequence[object]) -> list[object]:
    """The arguments of a fit without its report. No peer fits item residuals."""
    residuals = ["--no-item-residuals"] if model in truths.COMPONENTIAL else []
    return ["fit", model, *files.arguments(), *options, *residuals, "--no-report"]


def python(setup: str, call: str, calls: int, folder: Path, limit: float | None = None) -> Run:
    """Run Python statements in a fresh process, as `api.py` describes."""
    out = folder / "cogdiag-python"
    line = [sys.executable, "-m", "api", setup, call, calls, out]
    return run("cogdiag, Python", line, out, limit=limit)
