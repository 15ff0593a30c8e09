"""Replications on this machine.

Workers are fresh interpreters on pipes. Unlike a `multiprocessing` pool they don't run the user's
script again, one's death leaves the others working, and they end with the driver however it dies.
"""

import json
import os
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress

from cogdiag.studies.outcome import Outcome
from cogdiag.studies.plan import Task

Keep = Callable[[Task, str], None]
"""Told each outcome as it arrives."""

ATTEMPTS = 3
KILLED = Outcome(error="Its worker died each time that it was tried, perhaps for lack of memory.")


class _Worker:
    """One process at a time, which lives on so that its compiled code serves many tasks."""

    def __init__(self, plan: str) -> None:
        self._plan = plan
        self._process: subprocess.Popen[str] | None = None
        self._lock = threading.Lock()
        self.stopped = False

    def run(self, task: Task) -> str:
        for _ in range(ATTEMPTS):
            with suppress(BrokenPipeError):
                if (answer := self._ask(json.dumps(task))).endswith("\n"):
                    return answer
            self._end()
        return KILLED.text

    def _ask(self, question: str) -> str:
        with self._lock:
            if self.stopped:
                return ""
            if self._process is None:
                self._process, question = _start(), f"{self._plan}\n{question}"
            process = self._process
        assert process.stdin and process.stdout
        print(question, file=process.stdin, flush=True)
        return process.stdout.readline()

    def _end(self) -> None:
        with self._lock:
            process, self._process = self._process, None
        if process:
            with suppress(BrokenPipeError), process:
                process.kill()

    def drain(self, tasks: deque[Task], keep: Keep) -> None:
        try:
            while not self.stopped:
                try:
                    task = tasks.popleft()
                except IndexError:
                    return
                outcome = self.run(task)
                if not (self.stopped and outcome == KILLED.text):
                    keep(task, outcome)
        finally:
            self._end()

    def stop(self) -> None:
        with self._lock:
            self.stopped = True
            if self._process:
                self._process.kill()


def _start() -> subprocess.Popen[str]:
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "cogdiag.studies.worker"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        start_new_session=True,  # Ctrl-C is the driver's to handle.
    )


def run_locally(plan: str, tasks: Sequence[Task], keep: Keep, workers: int) -> None:
    """With one worker, this process does the work itself."""
    if workers == 1:
        from cogdiag.studies.replication import replicate

        for task in tasks:
            keep(task, replicate(plan, task))
        return
    waiting, team = deque(tasks), [_Worker(plan) for _ in range(min(workers, len(tasks)))]
    with ThreadPoolExecutor(workers) as pool:
        try:
            for finished in as_completed([pool.submit(w.drain, waiting, keep) for w in team]):
                finished.result()
        finally:
            for worker in team:
                worker.stop()
