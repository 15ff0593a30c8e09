"""Difficulties for a simulation: the values that the user gives, and the rest from the prior."""

from collections.abc import Mapping

import numpy as np

from cogdiag.errors import InputError
from cogdiag.models.componential.difficulties import Difficulties
from cogdiag.models.priors import Prior
from cogdiag.models.traits.model import reshape_given_value
from cogdiag.numerics.space import Values


def collect_coefficients(difficulties: Difficulties, given: Values) -> np.ndarray:
    """Return the given coefficients in the units of Q, NaN where there is none.

    A constant column's coefficient may come with the intercepts, as the parameter table lists it,
    or with the rule difficulties, as Q does.
    """
    entries, term_count = difficulties.coefficients, difficulties.term_count
    baselines = [i for i in difficulties.coefficient_order if entries[i].is_baseline]
    rules = [i for i in difficulties.coefficient_order if not entries[i].is_baseline]
    layouts = {
        "intercept": (baselines, list(range(term_count, len(entries)))),
        "rule_difficulty": (rules, list(range(term_count))),
    }
    values = np.full(len(entries), np.nan)
    for name, (in_table, in_q) in layouts.items():
        if name in given:
            is_q_layout = given[name].ndim > 0 and given[name].size == len(in_q)
            indices = in_q if is_q_layout or not in_table else in_table
            values[indices] = reshape_given_value(name, given[name], (len(indices),))
    return values


def _draw_coefficients(
    difficulties: Difficulties, priors: Mapping[str, Prior], raw: np.ndarray, noise: np.ndarray
) -> np.ndarray:
    """Return standardised coefficients that have the `raw` values wherever those are not NaN."""
    matrix, offset = difficulties.build_coefficient_prior(priors)
    is_given = ~np.isnan(raw)
    matrix[is_given] = difficulties.standardized[1][is_given]
    return np.linalg.solve(matrix, np.where(is_given, raw, offset + noise))


def _regress_difficulties(
    difficulties: Difficulties, table: np.ndarray, raw: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Fill in `raw` by least squares on a (J, M) `table`, and return it with what remains."""
    is_linear = np.array([component is not None for component in difficulties.components])
    design, raw, is_unknown = difficulties.raw_design, raw.copy(), np.isnan(raw)
    cells = difficulties.needs & is_linear
    remainder = table - design @ np.nan_to_num(raw)
    raw[is_unknown] = np.linalg.lstsq(design[cells][:, is_unknown], remainder[cells])[0]
    return raw, (table - design @ raw) * cells


def apply_given_difficulties(
    difficulties: Difficulties,
    priors: Mapping[str, Prior],
    free: Values,
    given: Values,
    rng: np.random.Generator,
) -> Values:
    """Return the free values of the difficulties, with unscaled residuals.

    `free` holds a draw of the other parameters from their priors.
    """
    shape, has_residual = difficulties.needs.shape, difficulties.has_residual
    is_free = [component is None for component in difficulties.components]
    raw, values = collect_coefficients(difficulties, given), dict(free)
    residuals = None
    if "residual" in given:
        residuals = reshape_given_value("residual", given["residual"], shape) * has_residual
    if (table := given.get("difficulty")) is not None:
        if any(is_free) and table.size != difficulties.needs.size:
            values["difficulty"] = reshape_given_value(
                "difficulty", table, free["difficulty"].shape
            )
        else:
            table = reshape_given_value("difficulty", table, shape)
            values |= {"difficulty": table[:, is_free]} if any(is_free) else {}
            known = 0 if residuals is None else residuals
            raw, remainder = _regress_difficulties(difficulties, table - known, raw)
            if residuals is None:
                residuals, remainder = remainder * has_residual, remainder * ~has_residual
            if (gap := np.abs(remainder).max()) > 1e-6:
                raise InputError(
                    f'parameter "difficulty" differs by up to {gap:.3g} from what the rules and '
                    "the other given values imply. Leave it out, or use a model with item "
                    'residuals and leave out "residual".'
                )
    if len(raw):
        noise = rng.standard_normal(len(raw))
        values["coefficients"] = _draw_coefficients(difficulties, priors, raw, noise)
    if components := difficulties.residual_components:
        sd = np.zeros(shape[1])
        if "residual_sd" in given:
            size = shape[1] if given["residual_sd"].size == shape[1] else len(components)
            chosen = reshape_given_value("residual_sd", given["residual_sd"], (size,))
            sd[components] = chosen[components] if size == shape[1] else chosen
        elif residuals is not None:
            sd = np.sqrt((residuals**2).sum(0) / difficulties.needs.sum(0))
        elif "rule_difficulty" not in given:
            sd[components] = free["residual_sd"]
        if residuals is None:
            residuals = sd * rng.standard_normal(shape) if sd.any() else np.zeros(shape)
        values |= {"residual_sd": sd[components], "residual": residuals[has_residual]}
    return values
