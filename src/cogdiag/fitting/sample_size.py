"""Whether there are enough data to trust maximum likelihood."""

from collections.abc import Mapping, Sequence

import numpy as np

from cogdiag.data.assessment import Assessment
from cogdiag.data.labels import counted, listing
from cogdiag.models.base import Reported

_MIN_OBSERVATIONS_PER_PARAMETER = 10
_MIN_EFFECTIVE_PERSONS = 30
_SMALL_SAMPLE_SIZE = 200
_PERSON_COUNT_RANGE = (10, 50)
"""A fit needs a person for each parameter, but at least and at most this many."""


def list_sample_size_problems(data: Assessment, parameter_count: int) -> list[str]:
    """Return the reason, if any, why the normal approximation can't hold on these data.

    With so few data, estimates run to their boundaries and the likelihood claims certainty.
    """
    observed = [table >= 0 for table in (data.responses, *data.subtasks.values())]
    observed += [~np.isnan(table) for table in (data.times, data.fixations) if table is not None]
    counts = np.sum([table.sum(1) for table in observed], axis=0)
    person_count, observation_count = np.count_nonzero(counts), int(counts.sum())
    min_persons = int(np.clip(parameter_count, *_PERSON_COUNT_RANGE))
    min_observations = _MIN_OBSERVATIONS_PER_PARAMETER * parameter_count
    if person_count >= min_persons and observation_count >= min_observations:
        return []
    return [
        f"There are too few data for maximum likelihood: {counted(parameter_count, 'parameter')} "
        f"from {counted(int(person_count), 'person')} and {observation_count:,} observations. It "
        f"needs at least {min_persons} persons and {min_observations:,} observations. Use NUTS, "
        "whose intervals stay valid, or a model with fewer parameters."
    ]


def list_mastery_rate_problems(
    rows: Sequence[Reported], columns: Mapping[str, np.ndarray], person_count: int
) -> list[str]:
    """Return the reason, if any, why the intervals of the mastery rates can't be trusted.

    A rate's effective sample size is the number of directly observed persons that would give its
    standard error. Where that and the sample are both small, the likelihood has spurious maxima:
    see docs/coverage.md. In a large sample, it only means that Q hardly identifies the rate.
    """
    weak_attributes = [
        row.name
        for row, rate, error in zip(rows, columns["estimate"], columns["sd"], strict=True)
        if row.parameter == "mastery_rate" and rate * (1 - rate) < _MIN_EFFECTIVE_PERSONS * error**2
    ]
    if not weak_attributes or person_count >= _SMALL_SAMPLE_SIZE:
        return []
    return [
        f"There are too few data for maximum likelihood: the responses say less of the mastery "
        f"rate of {listing(weak_attributes)} than {_MIN_EFFECTIVE_PERSONS} directly observed "
        "persons would, so its estimate and interval may be far off. Use NUTS."
    ]
