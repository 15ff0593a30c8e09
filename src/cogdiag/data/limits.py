"""The documented limits. Each check takes only sizes, so it can run before any allocation."""

import os
import sys
from pathlib import Path

from cogdiag.errors import InputError

MAX_CELLS = 250_000_000
MAX_COLUMNS = 20_000
MAX_ATTRIBUTES = 16
MAX_COMPONENTS = 12


def check_cells(persons: int, items: int, source: str = "responses") -> None:
    """Refuse a table that is too large to hold."""
    if items > MAX_COLUMNS:
        raise InputError(
            f"{source}: {items:,} columns are past the limit of {MAX_COLUMNS:,}. Check that "
            "persons are in rows and items in columns, or split the item bank."
        )
    if persons * items > MAX_CELLS:
        raise InputError(
            f"{source}: {persons:,} rows × {items:,} columns are past the limit of {MAX_CELLS:,} "
            f"cells. With these columns, {MAX_CELLS // items:,} rows would fit. Fit the model to "
            "a sample, then give everyone to `cogdiag score`, which reads a CSV file in blocks."
        )


def check_attributes(count: int, source: str = "Q") -> None:
    """Refuse more attributes than the sum over skill profiles can cover."""
    if count > MAX_ATTRIBUTES:
        raise InputError(
            f"{source}: {count} attributes make 2^{count} skill profiles, and the limit is "
            f"{MAX_ATTRIBUTES} attributes ({2**MAX_ATTRIBUTES:,} profiles). Merge attributes, "
            "fit parts of the test one by one, or use a componential model."
        )


def check_components(count: int) -> None:
    """Refuse more components than can be integrated over."""
    if count > MAX_COMPONENTS:
        raise InputError(
            f"{count} components are past the limit of {MAX_COMPONENTS}. Group the rules into "
            f"at most {MAX_COMPONENTS} components: a component may hold any number of rules."
        )


def check_memory(needed: float, job: str, remedy: str) -> None:
    """Refuse a job that needs more bytes than this process could ever get."""
    ceiling = _memory_ceiling()
    if needed > ceiling:
        raise InputError(
            f"{job} needs about {needed / 1e9:,.1f} GB of memory, and there are "
            f"{ceiling / 1e9:,.1f} GB: {ceiling / needed:.0%} of it would fit. {remedy}"
        )


def _memory_ceiling() -> float:
    """The least of the machine's memory, the container's, and the process's own limit."""
    if sys.platform == "win32":
        return float("inf")
    import resource

    ceilings = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    ceilings.append(resource.getrlimit(resource.RLIMIT_AS)[0])
    container = Path("/sys/fs/cgroup/memory.max")
    if container.is_file() and (text := container.read_text().strip()).isdigit():
        ceilings.append(int(text))
    return min(ceiling for ceiling in ceilings if ceiling > 0)


def check_table(rows: int, columns: int, name: str) -> None:
    """Refuse a table that is past the limit on cells, or too large to read here."""
    check_cells(rows, columns, name)
    check_memory(6 * rows * columns + 200 * rows, f"Reading {name}", "Use a sample of the rows.")
