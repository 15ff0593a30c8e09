"""The report that commands write beside their results."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from threading import Timer

from cogdiag.data.labels import printable
from cogdiag.errors import CogdiagError


def add_report(result: object, path: Path, command: str, *, force: bool = False) -> bool:
    """Whether it was written. The results may have taken hours, so no fault here may cost them."""
    print("Writing the report...", file=sys.stderr)
    try:
        from cogdiag.reporting.writing import write_report

        write_report(result, path, force=force, command=command)
    except (Exception, KeyboardInterrupt) as error:
        reason = error if isinstance(error, CogdiagError) else repr(error)
        print(f"Warning: there is no report: {printable(reason)}", file=sys.stderr)
        return False
    return True


@contextmanager
def preparing_report() -> Iterator[None]:
    """Meanwhile, load matplotlib. It waits for JAX's import, and then runs beside the compiler."""
    loading = Timer(2, import_module, ["matplotlib.figure"])
    loading.start()
    try:
        yield
    finally:
        loading.cancel()
        loading.join()
