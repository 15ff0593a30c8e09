"""`check_priors`: what data the model expects before it has seen any."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from cogdiag.analysis.arithmetic import ratio
from cogdiag.analysis.channels import channel_tables, is_binary, present
from cogdiag.analysis.checks.population import Design
from cogdiag.analysis.checks.records import PriorCheck
from cogdiag.analysis.checks.tails import Contrast
from cogdiag.analysis.sample import choose_persons, seeded
from cogdiag.data.assessment import Assessment
from cogdiag.data.labels import printable
from cogdiag.data.reading import read_assessment
from cogdiag.errors import InputError
from cogdiag.fitting.request import whole_number
from cogdiag.fitting.result import Fit
from cogdiag.models.base import Model
from cogdiag.models.registry import adopt_item_labels
from cogdiag.numerics.intervals import interval

_PERSONS = 500
_EXTREME = 0.05

Tables = dict[str, np.ndarray]
Key = tuple[str, str]


def _statistics(tables: Tables, cells: Tables, design: Design) -> Iterator[tuple[Key, float]]:
    """Summaries of a data set's `cells`, by channel and name. Times and counts are logged."""
    for name, held in cells.items():
        table, kept = tables[name], held.any(0)
        unit = "proportion correct" if is_binary(table) else "log time"
        if name == "fixations":
            unit, table = "log(1 + count)", 1 + table
        values = np.where(held, table if is_binary(table) else np.log(table.clip(1e-300, 1e300)), 0)
        items = values.sum(0)[kept] / held.sum(0)[kept]
        persons = ratio(values.sum(1), held.sum(1))[held.any(1)]
        yield (name, f"mean {unit}"), items.mean()
        yield (name, f"SD over items of {unit}"), items.std()
        yield (name, f"SD over persons of {unit}"), persons.std()
        if name == "responses":
            rest = design.rest_correlations(design.right(table))[kept]
            yield (name, "share of extreme items"), np.mean(np.abs(items - 0.5) > 0.5 - _EXTREME)
            yield (name, "mean item-rest correlation"), rest.mean()


def _table(observed: Any, replicated: np.ndarray) -> dict[str, np.ndarray]:
    lower, upper = interval(replicated)
    columns = {"median": np.median(replicated, 0), "lower": lower, "upper": upper}
    observed = np.broadcast_to(observed, lower.shape)
    flag = Contrast(observed, replicated).flag & ~np.isnan(observed)
    return columns | {"observed": observed, "flag": flag}


def _findings(statistics: pd.DataFrame, items: pd.DataFrame) -> list[str]:
    mean, extreme = (
        statistics[statistics["statistic"] == name].iloc[0]
        for name in ("mean proportion correct", "share of extreme items")
    )
    found = [
        f"The priors expect a mean proportion correct of {mean['lower']:.2f} to "
        f"{mean['upper']:.2f}, with typically {extreme['median']:.0%} of the items below "
        f"{_EXTREME:.2f} or above {1 - _EXTREME:.2f}."
    ]
    if extreme["median"] > 1 / 3:
        found.append(
            "So many extreme items are unlike a real test. Narrow the priors on difficulty, or "
            "scale down the weights in Q."
        )
    if statistics["observed"].isna().all():
        return found
    found += [
        f"The priors rule out the {row.statistic} seen in the {printable(row.channel)}: it is "
        f"{row.observed:.2f}, and they expect {row.lower:.2f} to {row.upper:.2f}."
        for row in statistics[statistics["flag"]].itertuples()
    ] or ["Every summary of the data lies within what the priors expect."]
    outside = f"{items['flag'].sum():,} of {len(items):,}"
    return [*found, f"{outside} item proportions lie outside their prior interval."]


def _resolve(source: Model | Fit, data: Any) -> tuple[Model, Assessment | None]:
    if not isinstance(source, Model | Fit):
        raise InputError('the first argument must be a model, such as cogdiag.LLTM("q.csv").')
    if isinstance(source, Fit):
        return _resolve(source.model, source.data if data is None else data)
    if data is None:
        return source.resolve(None, "nuts"), None
    assessment = read_assessment(data)
    model = adopt_item_labels(source, assessment).resolve(assessment, "nuts")
    return model, model.screen(model.match(assessment)).data


def check_priors(
    model: Model | Fit, data: Any = None, *, replicates: int = 200, seed: int = 1
) -> PriorCheck:
    """Simulate data sets from the priors alone, and set them beside the data if there are any.

    Args:
        model: A model, or a fit, which brings its model and its data.
        data: Anything that `read_assessment` takes. Replicates keep its missing pattern.
        replicates: How many data sets to simulate, each of up to 500 persons.
        seed: The same seed gives the same result.

    Returns:
        The prior intervals of summaries and item proportions, beside the data's values.
    """
    replicates, rng = whole_number("replicates", replicates, 100, 10_000), seeded(seed)
    model, data = _resolve(model, data)
    seen = channel_tables(data.take(choose_persons(data, _PERSONS, rng))) if data else {}
    pattern = seen.get("responses", np.zeros((_PERSONS, len(model.items)), np.int8))
    design, cells = Design(pattern), {k: present(v) for k, v in seen.items() if present(v).any()}

    def summarise(tables: Tables) -> tuple[dict[Key, float], np.ndarray]:
        held = cells or dict.fromkeys(tables, pattern >= 0)
        right = design.right(tables["responses"]).sum(0, dtype=float)
        return dict(_statistics(tables, held, design)), ratio(right, design.in_common.diagonal())

    drawn = []
    for _ in range(replicates):
        parameters = model.draw_parameters(rng, {})
        states = model.draw_population(parameters, len(pattern), rng)
        drawn.append(summarise(model.respond(parameters, states, rng)))
    summaries = pd.DataFrame([summary for summary, _ in drawn])
    summary, proportions = summarise(seen) if seen else ({}, np.nan)
    observed = [summary.get(key, np.nan) for key in summaries]  # type: ignore[call-overload]
    statistics = pd.DataFrame(list(summaries), columns=["channel", "statistic"])
    statistics = statistics.assign(**_table(observed, summaries.to_numpy()))
    items = pd.DataFrame(
        {"item": model.items, **_table(proportions, np.array([each for _, each in drawn]))}
    )[design.answered.any(0)].reset_index(drop=True)
    return PriorCheck(
        model=model.name,
        statistics=statistics,
        items=items,
        findings=tuple(_findings(statistics, items)),
        notes=(f"{replicates:,} data sets of {len(pattern):,} persons are drawn from the priors.",),
    )
