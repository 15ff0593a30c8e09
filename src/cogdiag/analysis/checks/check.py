"""`check`: posterior predictive checks of a fit."""

import pandas as pd
from threadpoolctl import threadpool_limits

from cogdiag.analysis.checks import tables, verdicts
from cogdiag.analysis.checks.population import replicate_population
from cogdiag.analysis.checks.records import Check
from cogdiag.analysis.checks.residuals import replicate_persons
from cogdiag.analysis.checks.tails import Contrast
from cogdiag.analysis.sample import Sample, seeded
from cogdiag.core.convergence import distrust
from cogdiag.fitting.request import whole_number
from cogdiag.fitting.result import Fit


def check(fit: Fit, *, replicates: int = 200, persons: int | None = None, seed: int = 1) -> Check:
    """Compare the data with replicates from the fitted model, which keep their missing pattern.

    Args:
        fit: A fit of any model, by either method, with its persons' data.
        replicates: How many data sets to simulate.
        persons: Check at most this many, chosen at random. By default 500 to 5,000, as the
            model's cost allows.
        seed: The same seed gives the same result.

    Returns:
        The verdicts, and the tables of items, scores, pairs and persons behind them.
    """
    replicates, rng = whole_number("replicates", replicates, 100, 10_000), seeded(seed)
    sample = Sample.of(fit, "be checked", persons, rng)
    # The matrices are small, and idle threads would spin against JAX's.
    with threadpool_limits(1, user_api="blas"):
        channels = replicate_persons(sample, replicates, rng)
        population = replicate_population(sample, replicates, rng)

    data, responses = sample.data, channels["responses"]
    contrasts = {name: found.by_item for name, found in channels.items()}
    contrasts["responses"] = {"residuals": responses.by_item["residuals"], **population.by_item}
    items, scores = tables.item_table(data, responses), tables.score_table(population.scores)
    item_fit = tables.item_fit_table(data, channels, contrasts)
    pairs = tables.pair_table(data, population.pairs)
    person_fit = tables.person_fit_table(data, channels)
    judged = [
        verdicts.judge_proportions(items, tables.proportions(data, responses).overall),
        *(
            verdicts.judge_items(name, item_fit, Contrast.joined(list(own.values())).overall)
            for name, own in contrasts.items()
        ),
        verdicts.judge_scores(scores, population.scores.overall),
        verdicts.judge_pairs(pairs, tables.pair_p_values(population.pairs).min(initial=1)),
        *(verdicts.judge_persons(name, person_fit) for name in channels),
    ]
    return Check(
        model=fit.summary.model,
        converged=fit.converged,
        replicates=replicates,
        verdicts=pd.DataFrame(judged),
        statistics=tables.statistic_table(fit, data, responses),
        items=items,
        item_fit=item_fit,
        scores=scores,
        pairs=pairs,
        persons=person_fit,
        findings=(
            *distrust(fit.converged),
            *(v.finding for v in sorted(judged, key=lambda v: not v.alarm)),
        ),
        notes=(f"The checks use {replicates:,} replicates of the data.", *sample.notes),
    )
