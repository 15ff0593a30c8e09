"""Replications on Dask distributed. Plans and outcomes travel as text: no disk is shared."""

from collections.abc import Sequence
from concurrent.futures import CancelledError
from itertools import islice
from typing import Any

from cogdiag.data.labels import printable, quoted
from cogdiag.errors import CogdiagError, InputError
from cogdiag.studies.local import KILLED, Keep
from cogdiag.studies.plan import Task

_IN_FLIGHT = 2000
_SECONDS_TO_CONNECT = 10


def _replicate(plan: str, task: Task) -> str:
    # The scheduler unpickles this function too, and has no use for JAX.
    from cogdiag.studies.replication import replicate

    return replicate(plan, task)


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            "a scheduler needs the package dask[distributed]. Install it in this environment: in "
            "a clone of cogdiag, run `uv sync --extra cluster`."
        ) from None
    try:
        return Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"no Dask scheduler answers at {quoted(address)} ({printable(error)}). Start one with "
            "`dask scheduler`, and give the address that it prints."
        ) from None


def run_on_cluster(plan: str, tasks: Sequence[Task], keep: Keep, address: str) -> None:
    """Dask gives a dead worker's tasks to the others, and waits if there are none."""
    with _connect(address) as client:
        from distributed import KilledWorker, as_completed

        # As a task's result, the plan travels once to each worker, and outlives any of them.
        shared = client.submit(str, plan)
        waiting, running, arrivals = iter(tasks), {}, as_completed(loop=client.loop)

        def submit(count: int) -> None:
            for task in islice(waiting, count):
                future = client.submit(_replicate, shared, tuple(task), pure=False)
                running[future.key] = task
                arrivals.add(future)

        submit(_IN_FLIGHT)
        for future in arrivals:
            try:
                outcome = future.result()
            except KilledWorker:
                outcome = KILLED.text
            except CancelledError:
                raise CogdiagError(
                    f"the scheduler at {quoted(address)} went away. Finished replications are "
                    "kept: run the same study again to resume."
                ) from None
            except ImportError as error:
                raise CogdiagError(
                    f"the cluster can't load the study ({printable(error)}). Install cogdiag "
                    "beside the scheduler and every worker."
                ) from None
            keep(running.pop(future.key), outcome)
            future.release()
            submit(1)
