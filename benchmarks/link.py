"""Time one logistic rule with errors clustered by person, side by side with statsmodels.

    python benchmarks/link.py [--persons 25000] [--items 40] [--repeats 5]

Each figure comes from a process of its own, so that its peak memory is its own. Imports and making
the data are outside the time, and inside the memory.
"""

import argparse
import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np


def simulate(persons, items, binary):
    rng = np.random.default_rng(1)
    a, b = rng.random((2, persons * items))
    if binary:
        a, b = a.round(), b.round()
    person = np.repeat(np.arange(persons), items)
    logit = -1.5 + a + 0.8 * b + 1.2 * a * b + rng.normal(0, 0.5, persons)[person]
    return (rng.logistic(size=len(a)) < logit) * 1.0, a, b, person


def one_rule():
    from cogdiag.condensation.api import link_rule

    def run(y, a, b, person):
        table = link_rule("partially-conjunctive", y, {"a": a, "b": b}, person)
        return table[["estimate", "sd"]].to_numpy()

    return run


def statsmodels():
    from statsmodels.api import Logit

    def run(y, a, b, person):
        model = Logit(y, np.column_stack([np.ones(len(y)), a, b, a * b]))
        fit = model.fit(disp=0, cov_type="cluster", cov_kwds={"groups": person})
        return np.column_stack([fit.params, fit.bse])

    return run


def six_rules_ranked():
    from cogdiag.condensation.api import link

    def run(y, a, b, person):
        y, a, b = (column.reshape(person[-1] + 1, -1) for column in (y, a, b))
        table = link(y, {"a": a, "b": b}).coefficients().query("rule == 'partially-conjunctive'")
        return table[["estimate", "sd"]].to_numpy()

    return run


def measure(contender, persons, items, binary, repeats):
    run, data, seconds = contender(), simulate(persons, items, binary), []
    for _ in range(repeats):
        began = time.perf_counter()
        answer = run(*data)
        seconds.append(time.perf_counter() - began)
    return np.median(seconds), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024, answer


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for option, default in ("--persons", 25_000), ("--items", 40), ("--repeats", 5):
        parser.add_argument(option, type=int, default=default)
    size = parser.parse_args()
    print(f"{size.persons * size.items:,} rows")
    print(f"{'scores':11} {'':17} {'seconds':>8} {'peak MB':>8} {'speed-up':>9} {'differs by':>11}")
    spawn = multiprocessing.get_context("spawn")
    for scores, binary in ("0/1", True), ("continuous", False):
        baseline = None
        for contender in statsmodels, one_rule, six_rules_ranked:
            repeats = 1 if contender is six_rules_ranked else size.repeats
            with ProcessPoolExecutor(1, spawn) as pool:
                job = pool.submit(measure, contender, size.persons, size.items, binary, repeats)
                seconds, memory, answer = job.result()
            baseline = baseline or (seconds, answer)
            print(
                f"{scores:11} {contender.__name__:17} {seconds:8.2f} {memory:8.0f} "
                f"{baseline[0] / seconds:9.1f} {np.abs(answer / baseline[1] - 1).max():11.0e}"
            )


if __name__ == "__main__":
    main()
