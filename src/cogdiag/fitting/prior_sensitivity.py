"""Names the estimates that depend on the priors."""

from collections.abc import Sequence
from itertools import compress

from cogdiag.data.labels import listing
from cogdiag.inference.power_scaling import PriorSensitivity
from cogdiag.models.base import Reported

MAX_PRIOR_SENSITIVITY = 0.5
_PRIMARY_PARAMETERS = ("rule_difficulty", "mastery_rate")


def _describe_rows(rows: Sequence[Reported]) -> str:
    names: dict[str, dict[str, None]] = {}
    for row in rows:
        names.setdefault(row.parameter, {})[row.name] = None
    return "; ".join(f"{parameter} of {listing(own)}" for parameter, own in names.items())


def describe_prior_sensitivity(
    rows: Sequence[Reported], sensitivity: PriorSensitivity
) -> tuple[list[str], list[str]]:
    """Return a warning about any sensitive rule effects or mastery rates, and a note on others.

    A row is named when its sensitivity exceeds the limit by two Monte Carlo errors.
    """
    is_sensitive = sensitivity.value - 2 * sensitivity.monte_carlo_error > MAX_PRIOR_SENSITIVITY
    sensitive = list(compress(rows, is_sensitive))
    primary = [row for row in sensitive if row.parameter in _PRIMARY_PARAMETERS]
    others = [row for row in sensitive if row.parameter not in _PRIMARY_PARAMETERS]
    warnings, notes = [], []
    if primary:
        warnings.append(
            f"These estimates depend on the priors (prior_sensitivity above "
            f"{MAX_PRIOR_SENSITIVITY}): {_describe_rows(primary)}. Refit with other priors to see "
            "whether your conclusions hold, or collect more data."
        )
    if others:
        notes.append(
            f"The priors also inform these estimates (prior_sensitivity above "
            f"{MAX_PRIOR_SENSITIVITY}): {_describe_rows(others)}."
        )
    return warnings, notes
