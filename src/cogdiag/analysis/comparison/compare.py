"""`compare`: how well each of several fits predicts new persons, responses and items."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from cogdiag.analysis.channels import answering, channel_tables, present
from cogdiag.analysis.comparison import findings, new_items
from cogdiag.analysis.comparison.entries import entries
from cogdiag.analysis.comparison.explained import explained_table, rule_weights
from cogdiag.analysis.comparison.loo import Loo, leave_one_out
from cogdiag.analysis.comparison.records import Comparison
from cogdiag.analysis.comparison.waic import conditional_waic
from cogdiag.analysis.criteria import information_criteria
from cogdiag.analysis.sample import (
    MOST_PERSONS,
    Sample,
    affordable,
    choose_persons,
    coarse,
    get_screened_data,
    seeded,
    work_per_person,
)
from cogdiag.core.convergence import distrust
from cogdiag.core.messages import Message
from cogdiag.data.assessment import Assessment
from cogdiag.data.labels import fold, quoted
from cogdiag.fitting.progress import progress_bar
from cogdiag.fitting.request import whole_number
from cogdiag.fitting.result import Fit
from cogdiag.inference.target import Progress

_WORK = 2_000_000_000
_UNITS = (
    "elpd_loo is the log predictive density of a new person (higher is better); waic_conditional "
    "is the deviance of another response by a known person (lower is better)."
)


def _data(fit: Fit) -> Assessment:
    return get_screened_data(fit, "be compared")


def _count_cells(data: Assessment) -> frozenset[tuple[str, int]]:
    """Return each channel's number of values. Screening can make it differ between two fits."""
    return frozenset((name, present(table).sum()) for name, table in channel_tables(data).items())


def _samples(
    fits: Mapping[str, Fit], persons: int | None, rng: np.random.Generator
) -> dict[str, Sample]:
    """The same persons, in the order of their ids, from every fit."""
    calibrations = {name: coarse(fit, 0.003) for name, fit in fits.items()}
    if persons is None:
        most = min(affordable(calibrations[name], _data(fit)) for name, fit in fits.items())
        persons = min(4 * most, MOST_PERSONS)
    first = _data(next(iter(fits.values())))
    chosen = choose_persons(
        first.take(first.persons.argsort()), whole_number("persons", persons, 2, 10**9), rng
    )
    return {
        name: Sample(fit, calibrations[name], _data(fit).persons.argsort()[chosen])
        for name, fit in fits.items()
    }


def _draws(sample: Sample) -> int:
    work = len(sample.rows) * work_per_person(sample.calibration, sample.data)
    held = sample.fit.summary.chains * sample.fit.summary.draws
    return min(held, int(np.clip(_WORK // work, 500, 2000)))


def _differences(pointwise: np.ndarray) -> tuple[np.ndarray, ...]:
    """From (models, units): totals and differences from the best, each with its standard error."""
    behind = pointwise - pointwise[pointwise.sum(1).argmax()]
    root = np.sqrt(pointwise.shape[1])
    return tuple(
        value for each in (pointwise, behind) for value in (each.sum(1), root * each.std(1, ddof=1))
    )


def _loo_table(fits: Mapping[str, Fit], found: Mapping[str, Loo]) -> pd.DataFrame:
    pointwise = []
    for name, fit in fits.items():
        order = _data(fit).persons.argsort()
        pointwise.append(found[name].elpd[order][answering(_data(fit))[order]])
    elpd, error, behind, behind_error = _differences(np.array(pointwise))
    return pd.DataFrame(
        {
            "model": list(fits),
            "elpd_loo": elpd,
            "elpd_se": error,
            "elpd_diff": behind,
            "diff_se": behind_error,
            "p_loo": [loo.effective_parameters for loo in found.values()],
            "max_pareto_k": [loo.pareto_k.max() for loo in found.values()],
            "high_pareto_k": [loo.high for loo in found.values()],
            "loo_verdict": ["unreliable" if loo.high else "reliable" for loo in found.values()],
        }
    )


def _notes(samples: Mapping[str, Sample], given_rest: bool, explained: pd.DataFrame) -> list[str]:
    fits, first = [sample.fit for sample in samples.values()], next(iter(samples.values()))
    notes = [_UNITS]
    if len(first.rows) < first.everyone:
        notes.append(
            f"Pareto k, WAIC and the effect of leaving a person out come from a random "
            f"{len(first.rows):,} of the {first.everyone:,} persons."
        )
    if given_rest:
        notes.append(
            "The models read different channels, or different cells of them, so they are compared "
            "on accuracy alone, given whatever else each one reads. AIC and BIC can't be compared, "
            "and are left out."
        )
    if any(fit.summary.method == "ml" for fit in fits):
        notes.append("Maximum likelihood fits are judged on draws from their normal approximation.")
    if explained.empty and any(rule_weights(fit) is not None for fit in fits):
        notes.append("Add a rasch fit to see how much of item difficulty the rules explain.")
    return notes


def _of_persons(samples: Mapping[str, Sample], seed: int, progress: Progress) -> Comparison:
    fits = {name: sample.fit for name, sample in samples.items()}
    given_rest = len({_count_cells(_data(fit)) for fit in fits.values()}) > 1
    found, rest = {}, []
    for done, (name, sample) in enumerate(samples.items()):
        progress("Predicting new persons", done, len(samples))
        fit, draws = sample.fit, _draws(sample)
        found[name] = leave_one_out(sample, draws, given_rest=given_rest)
        waic = conditional_waic(sample, draws, seeded(seed))._asdict()
        criteria = {} if given_rest else information_criteria(fit)
        rest.append(waic | {"method": fit.summary.method, "converged": fit.converged} | criteria)
    table, explained = _loo_table(fits, found).join(pd.DataFrame(rest)), explained_table(fits)
    each = [
        pd.DataFrame({"model": name, "person": samples[name].data.persons}).assign(
            elpd_loo=loo.sampled, pareto_k=loo.pareto_k
        )
        for name, loo in found.items()
    ]
    return Comparison(
        converged=all(fit.converged for fit in fits.values()),
        table=table.sort_values("elpd_loo", ascending=False, kind="stable", ignore_index=True),
        persons=pd.concat(each, ignore_index=True),
        new_items=pd.DataFrame(columns=new_items.COLUMNS),
        explained=explained,
        findings=(
            *(line for name, fit in fits.items() for line in distrust(fit.converged, quoted(name))),
            *findings.about_ranking(table, "a new person", "elpd_diff", "diff_se"),
            *findings.about_pareto(found),
            *findings.about_rules(explained),
        ),
        notes=tuple(_notes(samples, given_rest, explained)),
    )


def _with_items(
    result: Comparison, samples: Mapping[str, Sample], folds: int, seed: int, progress: Progress
) -> Comparison:
    first, rng = next(iter(samples.values())), seeded(seed)
    kept = choose_persons(first.data, new_items.MOST_PERSONS, rng)
    assigned, parts, doubts = new_items.assign_folds(first.data.take(kept), folds, rng), [], []
    for done, name in enumerate(result.table["model"]):
        progress("Refitting without each fold of items", done, len(samples))
        model, data = samples[name].fit.model, samples[name].data.take(kept)
        part, converged = new_items.leave_items_out(model, data, assigned, seeded(seed))
        parts.append(part.assign(model=name)[new_items.COLUMNS])
        if not converged:
            text = f"A refit of {quoted(name)} has NOT CONVERGED: distrust its elpd_items."
            doubts.append(Message("not_converged", "error", text))
    pointwise = [part.sort_values("item", key=lambda s: s.map(fold))["elpd"] for part in parts]
    elpd, _, behind, error = _differences(np.array(pointwise))
    rmse = [((part["observed"] - part["predicted"]) ** 2).mean() ** 0.5 for part in parts]
    table = result.table.assign(
        elpd_items=elpd, items_diff=behind, items_diff_se=error, items_rmse=rmse
    )
    ranking = findings.about_ranking(table, "a new item", "items_diff", "items_diff_se")
    note = (
        f"elpd_items is the log predictive density of the answers to a new item, from {folds} "
        f"refits by NUTS to {len(kept):,} persons; items_rmse is the error of its proportion."
    )
    return replace(
        result,
        converged=result.converged and not doubts,
        table=table,
        new_items=pd.concat(parts, ignore_index=True),
        findings=(*result.findings, *doubts, *ranking),
        notes=(*result.notes, note),
    )


def compare(
    fits: Iterable[Fit] | Mapping[str, Fit],
    *,
    item_folds: int | None = None,
    persons: int | None = None,
    seed: int = 1,
    progress: bool = False,
) -> Comparison:
    """Rank fits to the same data by how well they predict.

    Args:
        fits: A list of fits, or a mapping from your own names to them.
        item_folds: Also predict new items, by refitting each model without each of this many
            folds of items.
        persons: Leave out at most this many persons, chosen at random, and extend what that
            changes to all. By default 2,000 to 5,000, as the models' cost allows.
        seed: The same seed gives the same result.
        progress: Show progress on standard error.

    Returns:
        The comparison, whose `table` has a row for each fit, the best first.
    """
    samples = _samples(entries(fits), persons, seeded(seed))
    if item_folds is not None:
        answered = (next(iter(samples.values())).data.responses >= 0).any(0).sum()
        whole_number("item_folds", item_folds, 2, int(answered))
    with progress_bar(progress) as show:
        result = _of_persons(samples, seed, show)
        return _with_items(result, samples, item_folds, seed, show) if item_folds else result
