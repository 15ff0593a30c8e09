"""How hard an item will be, before it is written."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from cogdiag.analysis.sample import spaced_draws
from cogdiag.analysis.wording import as_text
from cogdiag.core.convergence import distrust
from cogdiag.data.assessment import Assessment
from cogdiag.data.labels import as_warnings, find, listing, made_up
from cogdiag.data.qmatrix import QMatrix
from cogdiag.data.reading import read_q
from cogdiag.errors import InputError
from cogdiag.fitting.fit import fit as fit_model
from cogdiag.fitting.request import check_seed
from cogdiag.fitting.result import Fit, require_fit
from cogdiag.models.prediction import Predictor, predictor
from cogdiag.numerics.intervals import interval
from cogdiag.numerics.space import Values
from cogdiag.persons.table import UNTRUSTED

BEYOND = "weights beyond the fitted items'"
NARROW = "interval too narrow for one item"
_DRAWS = 2000
_ITEMS_AT_ONCE = 200


@dataclass(frozen=True, eq=False, repr=False)
class Prediction:
    """`table` has a row per item and `quantity`, with its mean, SD and 95% interval.

    The quantities are the `difficulty` in each component that the item needs, and the
    `proportion_correct` in the fit's population. `fit` is the fit that they come from: give it to
    `predict` again to save a refit. Without residuals, a last column holds a `warning`.
    """

    table: pd.DataFrame
    fit: Fit
    notes: tuple[str, ...]
    warnings: tuple[str, ...]

    @property
    def converged(self) -> bool:
        return self.fit.converged

    def __repr__(self) -> str:
        remarks = [*self.notes, *as_warnings(self.warnings)]
        return "\n".join([*distrust(self.converged), as_text(self.table), *remarks])


def predict(
    fit: Fit, new_q: Any, *, residuals: bool = True, seed: int = 1, progress: bool = False
) -> Prediction:
    """Predict new items from their rows of Q.

    Args:
        fit: From `fit` or `load`.
        new_q: A row for each new item. Its columns are matched to the fit's rules by label.
        residuals: Include what the rules don't explain, by refitting with item residuals if the
            fit has none. Without that, intervals are for the average of all items with such a
            row, and much too narrow for any one of them.
        seed: The same seed gives the same result.
        progress: Show a refit's progress on standard error.

    Returns:
        The prediction, whose `table` has a row for each item and quantity.
    """
    require_fit(fit)
    seed = check_seed(seed)
    source = predictor(fit.model)
    q, warnings = _matched(read_q(new_q, unused=True), source.q)
    source.check(q)
    notes = list(q.notes)
    if residuals and source.complete is not fit.model:
        fit = fit_model(source.complete, _data_to_refit(fit), seed=seed, progress=progress)
        notes.append("Refitted with item residuals, for what the rules don't explain.")
    draws = fit.draw(spaced_draws(fit, _DRAWS))
    if narrow := not residuals and "residual_sd" in source.complete.priors:
        draws.pop("residual_sd", None)
        warnings.append(
            "The intervals leave out what the rules don't explain: they are too narrow for any "
            "one new item."
        )
    table = pd.concat(_tables(source, q, draws, seed, converged=fit.converged), ignore_index=True)
    if narrow:
        table["warning"] = NARROW
    return Prediction(table, fit, tuple(notes), (*fit.summary.problems, *warnings))


def _data_to_refit(fit: Fit) -> Assessment:
    if fit.data is None:
        raise InputError(
            "this fit has no item residuals, and was saved without the data to refit it on. Use "
            "the whole fit, or one made with --item-residuals."
        )
    return fit.data


def _matched(new: QMatrix, known: QMatrix) -> tuple[QMatrix, list[str]]:
    """The new rows with the known columns, and a warning about any that they lack."""
    if made_up(new.rules):
        if len(new.rules) != len(known.rules):
            raise InputError(
                f"{new.source} has {len(new.rules)} columns where the fit has {len(known.rules)}, "
                f"so they can't be matched by position. Label them {listing(known.rules, 12)}."
            )
        note = f"{new.source}: columns matched by position to {listing(known.rules)}."
        new = replace(new, rules=known.rules, notes=(*new.notes, note))
    places = [
        find(rule, known.rules, "rule", f"{new.source}, matched to the fit") for rule in new.rules
    ]
    weights = np.zeros((len(new.items), len(known.rules)))
    weights[:, places] = new.weights
    absent = [rule for k, rule in enumerate(known.rules) if k not in places]
    warning = f"{new.source}: no column for {listing(absent)}, so no new item is taken to need it."
    return replace(new, rules=known.rules, weights=weights), [warning] * bool(absent)


def _tables(
    source: Predictor, q: QMatrix, draws: Values, seed: int, *, converged: bool
) -> Iterator[pd.DataFrame]:
    known = source.q
    for first in range(0, len(q.items), _ITEMS_AT_ONCE):
        rows = slice(first, first + _ITEMS_AT_ONCE)
        block = replace(q, items=q.items[rows], weights=q.weights[rows])
        # Every item gets the same random numbers, so its prediction depends on its row alone.
        drawn = source.draw(block, draws, np.random.default_rng(seed))
        values = np.stack(list(drawn.values()), axis=-1)
        item, quantity = np.nonzero(~np.isnan(values[0]))
        values = values[:, item, quantity]
        lower, upper = interval(values)
        inside = (block.weights >= known.weights.min(0)) & (block.weights <= known.weights.max(0))
        flags = ["", BEYOND] if converged else [UNTRUSTED, f"{BEYOND}; {UNTRUSTED}"]
        labels = [(block.items[j], *list(drawn)[k]) for j, k in zip(item, quantity, strict=True)]
        yield pd.DataFrame(labels, columns=["item", "quantity", "component"]).assign(
            estimate=values.mean(0),
            sd=values.std(0, ddof=1),
            lower=lower,
            upper=upper,
            flag=np.where(inside.all(1), *flags)[item],
        )
