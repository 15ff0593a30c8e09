"""A fit in the groups and names that ArviZ reads."""

from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np

from cogdiag.fitting.result import Fit

if TYPE_CHECKING:
    from xarray import DataTree

Group = dict[str, tuple[tuple[str, ...], np.ndarray]]
"""Variables by name, each with its dimensions. One named as its dimension labels that."""

STATISTICS = {
    "log_density": "lp",
    "divergent": "diverging",
    "steps": "n_steps",
    "acceptance": "acceptance_rate",
    "step_size": "step_size",
    "energy": "energy",
}
"""Our names for the sampler's statistics, and ArviZ's."""


def sampler_groups(fit: Fit) -> dict[str, Group]:
    """Each kind of parameter lies along a dimension labelled `name` or `name[component]`."""
    summary, by_draw = fit.summary, ("chain", "draw")
    numbered: Group = {
        name: ((name,), np.arange(size))
        for name, size in zip(by_draw, (summary.chains, summary.draws), strict=True)
    }
    values, rows = fit.model.select(fit.draws, summary.method), fit.model.reported(summary.method)
    posterior = dict(numbered)
    order = sorted(range(len(rows)), key=lambda i: rows[i].parameter)
    for parameter, group in groupby(order, key=lambda i: rows[i].parameter):
        places, dimension = list(group), f"{parameter}_name"
        labels = [f"{rows[i].name}[{rows[i].component}]".removesuffix("[]") for i in places]
        posterior[parameter] = ((*by_draw, dimension), values[..., places])
        posterior[dimension] = ((dimension,), np.array(labels, dtype=object))
    if not fit.sampler_statistics:
        return {"posterior": posterior}
    statistics = {STATISTICS[k]: (by_draw, v) for k, v in fit.sampler_statistics.items()}
    statistics["diverging"] = (by_draw, statistics["diverging"][1].astype(bool))
    return {"posterior": posterior, "sample_stats": numbered | statistics}


def to_datatree(fit: Fit) -> DataTree:
    import xarray as xr

    groups = {name: xr.Dataset(group) for name, group in sampler_groups(fit).items()}
    groups["posterior"].attrs["converged"] = int(fit.converged)
    if (data := fit.data) is not None:
        responses = np.where(data.responses < 0, np.float32("nan"), data.responses)
        tables = {"responses": responses, "times": data.times, "fixations": data.fixations}
        groups["observed_data"] = xr.Dataset(
            {name: (("person", "item"), t) for name, t in tables.items() if t is not None},
            {"person": data.persons.to_numpy(), "item": list(data.items)},
        )
    return xr.DataTree.from_dict(groups)
