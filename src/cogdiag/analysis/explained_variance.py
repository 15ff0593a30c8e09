"""How much of the variance of the items' difficulties a fit's rules explain."""

import numpy as np
import pandas as pd

from cogdiag.fitting.result import Fit
from cogdiag.models.componential.linear_model import DifficultyModel
from cogdiag.numerics.intervals import interval


def compute_rule_variances(fit: Fit) -> np.ndarray:
    """Return, for each entry of `rule_difficulty`, the variance of its term over the items.

    Unlike the coefficient, that does not depend on the unit of the rule's column.
    """
    assert isinstance(fit.model, DifficultyModel)
    difficulties = fit.model.difficulties
    variances = [
        component.weights[component.needs].var(0)
        for component in difficulties.linear_components.values()
    ]
    return np.concatenate(variances) * fit.estimate["rule_difficulty"] ** 2


def list_level_coefficients(fit: Fit) -> list[np.ndarray]:
    """Return the entries of `rule_difficulty` of each set of columns that spans an intercept."""
    assert isinstance(fit.model, DifficultyModel)
    difficulties = fit.model.difficulties
    return [
        np.take(difficulties.get_coefficient_indices(m), component.level_rules)
        for m, component in difficulties.linear_components.items()
        if len(component.level_rules)
    ]


def compute_explained_shares(fit: Fit) -> pd.DataFrame:
    """Return the share that the rules explain in each component with item residuals.

    In each draw it is Var(Qη) / (Var(Qη) + s²). The columns are `trait`, the median `estimate`,
    and the 95% interval `lower` and `upper`.
    """
    rows = []
    if isinstance(fit.model, DifficultyModel):
        difficulties, draws = fit.model.difficulties, fit.draws
        for m in difficulties.residual_components:
            if not difficulties.linear_components[m].has_varying_term:
                continue
            predicted = draws["difficulty"][..., m] - draws["residual"][..., m]
            explained = predicted[..., difficulties.needs[:, m]].var(-1)
            shares = (explained / (explained + draws["residual_sd"][..., m] ** 2)).ravel()
            rows.append((fit.model.traits[m], np.median(shares), *interval(shares)))
    return pd.DataFrame(rows, columns=["trait", "estimate", "lower", "upper"])
