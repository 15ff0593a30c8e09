"""A progress bar on standard error."""

from collections.abc import Iterator
from contextlib import contextmanager

from cogdiag.inference.target import Progress


@contextmanager
def progress_bar(show: bool) -> Iterator[Progress]:
    """In a terminal or notebook, a bar that goes away when done. In a log, a line per stage."""
    if not show:
        yield lambda stage, done, total: None
        return

    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    columns = (
        progress.SpinnerColumn(),
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
    )
    live = console.is_terminal or console.is_jupyter
    with progress.Progress(*columns, console=console, transient=True, disable=not live) as bar:
        task = bar.add_task("", total=None)

        def report(stage: str, done: int, total: int) -> None:
            if not live and stage != bar.tasks[task].description:
                console.print(f"{stage}...", markup=False, highlight=False)
            bar.update(task, description=stage, completed=done, total=total + 1)

        yield report
