"""Chains of a JAGS model, each a `jags` process driven through its command line."""

import os
import subprocess
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd

Values = Mapping[str, np.ndarray | int | str]
FIRST_ROUND = 20


class Chains:
    """Chains that advance side by side, so that all have the same length when time is up."""

    def __init__(self, model: Path, data: Values, starts: Sequence[Values], folder: Path) -> None:
        _dump(data, folder / "data.R")
        self._folders = [folder / f"chain{number}" for number in range(len(starts))]
        for start, own in zip(starts, self._folders, strict=True):
            own.mkdir()
            _dump(start, own / "start.R")
        self._processes, self._keyboards = zip(*map(_start, self._folders), strict=True)
        self.tell(f'model in "{model}"', 'data in "../data.R"', "compile")
        self.tell('parameters in "start.R"', "initialize")

    def tell(self, *commands: str) -> None:
        """Give every chain these commands, and wait until all have carried them out."""
        # JAGS reports an error and carries on. Its answer to `pwd` marks the end of the output.
        for keyboard in self._keyboards:
            print(*commands, "pwd", sep="\n", file=keyboard, flush=True)
        for process, own in zip(self._processes, self._folders, strict=True):
            output = ""
            while not output.endswith(f"{own.name}\n"):
                line = process.stdout.readline()
                if not line:
                    raise SystemExit(f"JAGS stopped:\n{output}")
                output += line
            if any(word in output.lower() for word in ("error", "failure", "failed")):
                raise SystemExit(f"JAGS could not run {commands}:\n{output}")

    def advance(self, verb: str, iterations: int) -> int:
        """`adapt` or `update` for this many iterations."""
        self.tell(f"{verb} {iterations}, by(0)")
        return iterations

    def advance_for(self, verb: str, seconds: float) -> int:
        """`adapt` or `update` for about this long, and return the iterations made."""
        start, done, step = time.perf_counter(), 0, FIRST_ROUND
        while step >= FIRST_ROUND:
            done += self.advance(verb, step)
            spent = time.perf_counter() - start
            # Growing rounds keep the chains from waiting on each other often.
            step = min(4 * done, int(0.8 * (seconds - spent) * done / spent))
        return done

    def finish(self) -> dict[str, np.ndarray]:
        """End the processes, and return each monitored node's draws as chains × draws."""
        self.tell("coda *")
        for process, keyboard in zip(self._processes, self._keyboards, strict=True):
            with keyboard:
                print("exit", file=keyboard, flush=True)
                process.communicate()
        nodes = pd.read_csv(self._folders[0] / "CODAindex.txt", sep=r"\s+", header=None)[0]
        chains = [
            np.loadtxt(own / "CODAchain1.txt", usecols=1).reshape(len(nodes), -1)
            for own in self._folders
        ]
        return dict(zip(nodes, np.stack(chains, axis=1), strict=True))


def _start(folder: Path) -> tuple[subprocess.Popen[str], TextIO]:
    """Start JAGS on a pseudo-terminal: from a pipe, it reads no command until the input ends."""
    keyboard, terminal = os.openpty()
    process = subprocess.Popen(
        ["jags"],
        cwd=folder,
        stdin=terminal,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    os.close(terminal)
    return process, os.fdopen(keyboard, "w")


def _dump(values: Values, path: Path) -> None:
    """Write R's dump format, whose arrays run column by column."""
    lines = []
    for name, value in values.items():
        if isinstance(value, np.ndarray):
            cells = ",".join("NA" if np.isnan(cell) else str(cell) for cell in value.ravel("F"))
            text = f"structure(c({cells}), .Dim=c({','.join(map(str, value.shape))}))"
        else:
            text = f'"{value}"' if isinstance(value, str) else str(value)
        lines.append(f'"{name}" <- {text}\n')
    path.write_text("".join(lines))
