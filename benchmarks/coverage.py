"""Frequentist coverage of 95% intervals, at true values that the priors do not favour.

Each `coverage_<family>.py` module beside this file defines `CONDITIONS`, a list of `Condition`.
Every replication appends one JSON line to `build/coverage/<family>.jsonl`, so a run resumes.
"""

import argparse
import json
import math
import time
import zlib
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from cogdiag.data.assessment import Assessment
from cogdiag.fitting.assembly import estimate
from cogdiag.fitting.estimation import Estimation
from cogdiag.fitting.request import make_request
from cogdiag.models.base import Method, Model
from places import BENCHMARKS, BUILD

MAX_SHORT_CHAIN_RHAT = 1.05
MIN_COVERAGE = 0.9
ERROR_MULTIPLIER = 2
"""A condition passes if its coverage is within this many Monte Carlo errors of `MIN_COVERAGE`."""

TrueValues = Mapping[tuple[str, str, str], float]
"""True values by the (parameter, name, component) of their row in the parameter table."""

Record = dict[str, Any]


@dataclass(frozen=True)
class Condition:
    """One row of the table. `generate` should return data of one shape, to reuse compilation."""

    name: str
    preset: str
    method: Method
    generate: Callable[[np.random.Generator], tuple[Model, Assessment, TrueValues]]
    replications: int = 20
    chains: int = 2
    draws: int | None = 200

    @property
    def key(self) -> tuple[str, str, str]:
        return self.preset, self.method, self.name


def is_converged(estimation: Estimation, rows: list[int], *, has_fixed_length: bool) -> bool:
    """Short chains can't reach a fit's minimum ESS, so judge the R-hat of `rows` instead."""
    if not has_fixed_length:
        return not estimation.problems
    max_rhat = np.fmax.reduce(estimation.columns["rhat"][rows])
    return bool(max_rhat < MAX_SHORT_CHAIN_RHAT and not estimation.statistics["divergent"].any())


def run_replication(condition: Condition, index: int) -> Record:
    """Generate and fit data set number `index`, and return each truth with its interval."""
    start_time = time.perf_counter()
    rng = np.random.default_rng(
        [zlib.crc32(f"{condition.preset} {condition.name}".encode()), index]
    )
    model, data, true_values = condition.generate(rng)
    draws = condition.draws if condition.method == "nuts" else None
    request = make_request(model, data, condition.method, index, condition.chains, draws)
    estimation = estimate(request, lambda *_: None)
    row_indices = {row[:3]: i for i, row in enumerate(request.model.reported(condition.method))}
    rows = [row_indices[label] for label in true_values]
    return {
        "key": condition.key,
        "index": index,
        "labels": list(true_values),
        "truth": [float(value) for value in true_values.values()],
        **{
            name: estimation.columns[name][rows].tolist() for name in ("estimate", "lower", "upper")
        },
        "converged": is_converged(estimation, rows, has_fixed_length=draws is not None),
        "problems": estimation.problems,
        "seconds": time.perf_counter() - start_time,
    }


def read_records(path: Path) -> dict[tuple[str, ...], dict[int, Record]]:
    """Return the records by condition key and index. A later line replaces an earlier one."""
    records: dict[tuple[str, ...], dict[int, Record]] = defaultdict(dict)
    for line in path.read_text().splitlines() if path.exists() else ():
        if line.endswith("}"):  # An interrupted write leaves an incomplete line.
            record = json.loads(line)
            records[tuple(record["key"])][record["index"]] = record
    return records


def summarize_condition(condition: Condition, records: list[Record]) -> dict[str, str]:
    """Return the table row. Fits that did not converge count; a missing interval does not cover."""
    covered = [
        np.less_equal(record["lower"], record["truth"])
        & np.less_equal(record["truth"], record["upper"])
        for record in records
    ]
    hits, sizes = np.array([(each.sum(), each.size) for each in covered]).T
    coverage, count = hits.sum() / sizes.sum(), len(records)
    # The cluster-robust variance of a ratio, with one cluster for each replication.
    scatter = ((hits - coverage * sizes) ** 2).sum()
    error = math.sqrt(count / (count - 1) * scatter) / sizes.sum() if count > 1 else math.nan
    widths = np.concatenate([np.subtract(record["upper"], record["lower"]) for record in records])
    converged = [each for each, record in zip(covered, records, strict=True) if record["converged"]]
    passes = coverage >= MIN_COVERAGE or coverage + ERROR_MULTIPLIER * error >= MIN_COVERAGE
    return {
        "Model": f"`{condition.preset}`",
        "Method": condition.method,
        "Condition": condition.name,
        "Replications": str(count),
        "Intervals": str(sizes.sum()),
        "Coverage": f"{coverage:.3f}",
        "MC error": f"{error:.3f}",
        "Median width": f"{np.nanmedian(widths):.2f}",
        "Not converged": str(sum(not record["converged"] for record in records)),
        "Coverage if converged": f"{np.concatenate(converged).mean():.3f}" if converged else "–",
        "Passes": "yes" if passes else "**no**",
    }


def format_table(rows: list[dict[str, str]]) -> str:
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(list(row.values()) for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def run_condition(condition: Condition, path: Path, arguments: argparse.Namespace) -> None:
    completed = {} if arguments.rerun else read_records(path)[condition.key]
    for index in range(arguments.replications or condition.replications):
        if index not in completed:
            record = run_replication(condition, index)
            with path.open("a") as file:
                file.write(json.dumps(record) + "\n")


def select_conditions(family: str, arguments: argparse.Namespace) -> list[Condition]:
    filters = (arguments.model, arguments.method, arguments.condition)
    return [
        condition
        for condition in import_module(f"coverage_{family}").CONDITIONS
        if all(
            not names or name in names for name, names in zip(condition.key, filters, strict=True)
        )
    ]


def main() -> None:
    families = sorted(p.stem.removeprefix("coverage_") for p in BENCHMARKS.glob("coverage_*.py"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--family", nargs="+", choices=families, default=families)
    parser.add_argument("--model", nargs="+", help="preset names")
    parser.add_argument("--method", nargs="+", choices=("nuts", "ml"))
    parser.add_argument("--condition", nargs="+", help="condition names")
    parser.add_argument("--replications", type=int, help="replaces each condition's own count")
    parser.add_argument("--rerun", action="store_true", help="replace the recorded replications")
    parser.add_argument("--table-only", action="store_true", help="fit nothing")
    arguments = parser.parse_args()
    for family in arguments.family:
        path = BUILD / "coverage" / f"{family}.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        conditions = select_conditions(family, arguments)
        for condition in () if arguments.table_only else conditions:
            run_condition(condition, path, arguments)
        records = read_records(path)
        rows = [
            summarize_condition(condition, list(records[condition.key].values()))
            for condition in conditions
            if records[condition.key]
        ]
        if rows:
            print(f"## {family.capitalize()}\n\n{format_table(rows)}\n")


if __name__ == "__main__":
    main()
