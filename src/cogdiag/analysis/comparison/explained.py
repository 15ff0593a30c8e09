"""How much of the items' free Rasch difficulties the rules explain."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from cogdiag.analysis.arithmetic import ratio
from cogdiag.analysis.sample import spaced_draws
from cogdiag.data.labels import positions
from cogdiag.fitting.result import Fit
from cogdiag.models.componential.model import Componential
from cogdiag.numerics.intervals import interval

COLUMNS = ["model", "terms", "estimate", "lower", "upper", "adjusted"]

_DRAWS = 1000


def rule_weights(fit: Fit) -> np.ndarray | None:
    """(J, terms) weights of the rules and their interactions, if those make the difficulties."""
    if not isinstance(fit.model, Componential) or fit.model.q is None:
        return None
    difficulties = fit.model.difficulties
    return difficulties.raw_design[..., : difficulties.term_count].sum(1)


def _is_rasch(fit: Fit) -> bool:
    model = fit.model
    free = isinstance(model, Componential) and model.q is None
    return free and (model.slopes, model.guessing) == ("fixed", 0)  # type: ignore[attr-defined]


def _share(weights: np.ndarray, difficulty: np.ndarray) -> tuple[float, ...]:
    """R² of the regression of each of (draws, J) difficulties on the weights and a constant."""
    centred, design = (difficulty.T - difficulty.mean(1)), weights - weights.mean(0)
    solution, _, terms, _ = np.linalg.lstsq(design, centred)
    shares = ratio(((design @ solution) ** 2).sum(0), (centred**2).sum(0))
    spare = len(design) - 1 - terms
    adjusted = 1 - (1 - shares.mean()) * (len(design) - 1) / spare if spare > 0 else np.nan
    return terms, shares.mean(), *interval(shares), adjusted


def explained_table(fits: Mapping[str, Fit]) -> pd.DataFrame:
    """A row for each model with rules, if a Rasch fit is among the fits."""
    rasch, rows = next(filter(_is_rasch, fits.values()), None), []
    for name, fit in fits.items():
        if rasch is None or (weights := rule_weights(fit)) is None:
            continue
        order = np.array(positions(fit.model.items, rasch.model.items))
        difficulty = rasch.draw(spaced_draws(rasch, _DRAWS))["difficulty"][:, order, 0]
        # An item that all or none got right has no difficulty that the data determine.
        responses = fit.require_data("be compared").responses
        known = (responses == 0).any(0) & (responses == 1).any(0)
        if known.sum() > 2:
            rows.append((name, *_share(weights[known], difficulty[:, known])))
    return pd.DataFrame(rows, columns=COLUMNS)
