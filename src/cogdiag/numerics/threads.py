"""Independent calls of compiled code, side by side."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor


def get_cpu_count() -> int:
    """Return the CPUs that this process may use: a job on a cluster gets a few of its node's."""
    return os.process_cpu_count() or 1


def threads() -> int:
    """Few enough to bound memory: each call holds its own arrays, and XLA spreads it further."""
    return min(get_cpu_count(), 8)


def in_parallel[T, R](function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """The results in order. Ctrl-C waits only for the calls that have begun, so keep them short."""
    pool = ThreadPoolExecutor(threads())
    try:
        return list(pool.map(function, items))
    finally:
        pool.shutdown(cancel_futures=True)
