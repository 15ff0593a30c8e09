"""The program: finds the commands, runs one, and turns its outcome into an exit status."""

import gc
import io
import os
import pkgutil
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

from cyclopts import App, CycloptsError

from cogdiag import __version__
from cogdiag.cli import commands
from cogdiag.cli.cache import use_disk_cache
from cogdiag.errors import CogdiagError

BAD_INPUT = 2
INTERRUPTED = 130


def build_app() -> App:
    app = App(
        name="cogdiag",
        help="Which mental operations make an item hard, and who has mastered them.",
        version=__version__,
        result_action="return_value",
        suppress_keyboard_interrupt=False,
    )
    for found in pkgutil.iter_modules(commands.__path__):
        module = import_module(f"{commands.__name__}.{found.name}")
        app.command(getattr(module, found.name), name=found.name.rstrip("_"))
    return app


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command. Returns 0; 2 for bad input; 3 for a fit that did not converge."""
    use_disk_cache()
    try:
        return build_app()(arguments, exit_on_error=False) or 0
    except CycloptsError:
        return BAD_INPUT
    except (CogdiagError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        print("Stopped.", file=sys.stderr)
        return INTERRUPTED


def run() -> NoReturn:
    """The `cogdiag` process. Together, the two shortcuts here save a second in every fit."""
    gc.set_threshold(200_000, 20, 100)  # importing JAX makes many objects and little garbage
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # as stderr does, if it is not UTF-8
    status = main()
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    os._exit(status)  # every file is closed by now, and unloading JAX is slow
