"""Measure a row of the benchmark table, and keep the figures in a file of JSON lines."""

import json
from pathlib import Path
from typing import Any

import ours
from cogdiag.numerics.threads import get_cpu_count
from measure import Run
from table_cases import Bench, Case

Record = dict[str, Any]

PEER_PATIENCE = 3
PEER_LEAST_SECONDS = 10
BOX_SECONDS = 15
FACTS = ("seconds", "calls", "converged", "loglik", "min_ess", "max_rhat", "iterations")


def measure(case: Case, bench: Bench, limit: float) -> Record:
    """Each run's figures. If the cold command fails, nothing else is run."""
    job, folder, twice = case.job(), bench.fresh_folder(case), case.size == "usual"
    cold = ours.command(job.arguments, folder, "cold", job.file, limit)
    record = {"key": case.key, "seed": bench.seed, "cores": get_cpu_count(), "cold": _figures(cold)}
    if cold.failure:
        return record
    if twice:
        record["warm"] = _figures(ours.command(job.arguments, folder, "warm", job.file, limit))
    if job.call:
        record["python"] = _figures(ours.python(job.setup, job.call, 1 + twice, folder, limit))
    if peer := job.peer:
        allowed = max(PEER_LEAST_SECONDS, PEER_PATIENCE * cold.wall)
        options = ["--seconds", min(cold.wall, BOX_SECONDS)] if peer.boxed else []
        figures = _figures(peer.run(folder, options, allowed))
        record["peer"] = {"name": peer.name, "near": peer.near, **figures}
    return record


def append(record: Record, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as stream:
        stream.write(json.dumps(record) + "\n")


def read(path: Path, seed: int) -> dict[str, Record]:
    """The latest record of each row that was measured with this seed."""
    records = map(json.loads, path.read_text().splitlines() if path.exists() else ())
    return {record["key"]: record for record in records if record["seed"] == seed}


def _figures(run: Run) -> Record:
    return {
        "wall": run.wall,
        "megabytes": run.megabytes,
        "failure": run.failure,
        "stopped": run.stopped,
        "trusted": run.status == 0,
        **{fact: run.summary[fact] for fact in FACTS if fact in run.summary},
    }
