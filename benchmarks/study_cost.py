"""What a replication costs beside the engine's own estimation, and whether memory stays flat."""

import argparse
import time

import numpy as np
import psutil

import cogdiag as cd
from tables import on_cores, show

LONE_FITS = 10


def megabytes() -> float:
    return psutil.Process().memory_info().rss / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fit", help="a saved fit, whose size the replications have")
    parser.add_argument("--method", choices=["nuts", "ml"], default="nuts")
    parser.add_argument("--replications", type=int, default=100)
    parser.add_argument("--workers", type=int, default=1)
    arguments = parser.parse_args()
    fit, count, method = cd.load(arguments.fit), arguments.replications, arguments.method
    persons = fit.summary.persons

    alone = [
        cd.fit(fit.model, cd.simulate(fit, persons, seed=seed).data, method=method)
        for seed in range(1 + LONE_FITS)
    ]
    estimation = np.mean([each.summary.seconds["estimate"] for each in alone[1:]])
    cd.study(fit, persons, 1, method=method, seed=2)
    before, began = megabytes(), time.perf_counter()
    study = cd.study(fit, persons, count, method=method, workers=arguments.workers)
    each, runs = (time.perf_counter() - began) / count, study.replications
    row = {
        "Estimation in a lone fit (s)": estimation,
        "Estimation in the study (s)": runs["estimate_seconds"].mean(),
        "Study ÷ replications (s)": each,
        "Of which compiling (s)": runs["compile_seconds"].mean() / arguments.workers,
        "Ratio to a lone fit": each / estimation,
        "Ratio within the study": each / runs["estimate_seconds"].mean(),
        "Memory before (MB)": before,
        "Memory after (MB)": megabytes(),
    }
    title = f"{fit.summary.model} by {method}, {count} replications, {arguments.workers} at a time"
    show(on_cores(title), [row])


if __name__ == "__main__":
    main()
