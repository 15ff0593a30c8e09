"""The proportions correct of items that the fit has not seen.

A row of Q says who can solve an item, and nothing about guessing and slipping. In each draw the
new item takes those from a fitted item. A kernel of the usual width then smooths the log odds,
since a new item may well be more extreme than any of a few dozen.
"""

import numpy as np
from scipy.special import expit, logit

from cogdiag.data.labels import counted, quoted
from cogdiag.data.qmatrix import QMatrix
from cogdiag.errors import InputError
from cogdiag.models.classification.model import Classification
from cogdiag.models.classification.presets import check_q
from cogdiag.models.classification.structure import Structure, patterns, profile_number
from cogdiag.numerics.space import Values

_PERSONS = 1000


def _donors(structure: Structure, needs: np.ndarray) -> np.ndarray:
    """The fitted items whose success probabilities an item with these `needs` could have."""
    return np.flatnonzero(structure.rule.two_groups | (structure.q.weights.sum(1) == needs.sum()))


def check_items(structure: Structure, q: QMatrix) -> None:
    check_q(q)
    for item, needs in zip(q.items, q.weights > 0, strict=True):
        if not len(_donors(structure, needs)):
            raise InputError(
                f"{q.source}: item {quoted(item)} needs {counted(needs.sum(), 'attribute')}, and "
                "no fitted item with as many can stand for it. Remove its row, or fit dina."
            )


def draw_items(
    model: Classification, q: QMatrix, draws: Values, rng: np.random.Generator
) -> dict[tuple[str, str], np.ndarray]:
    structure, count = model.structure, len(draws["success"])
    each = ({name: values[d] for name, values in draws.items()} for d in range(count))
    profiles = np.stack(
        [profile_number(model.draw_population(at, _PERSONS, rng)["profile"]) for at in each]
    )
    uniform, every = rng.random(count), patterns(len(structure.attributes))
    noise = rng.standard_normal(count)
    rows, which = np.unique(q.weights > 0, axis=0, return_inverse=True)
    proportions = []
    for needs in rows:
        donors = _donors(structure, needs)
        lowest = structure.maps.lowest[donors[(uniform * len(donors)).astype(int)]]
        cells = lowest[:, None] + structure.rule.group(every[:, needs])[profiles]
        odds = logit(np.take_along_axis(draws["success"], cells, 1).mean(1).clip(0.002, 0.998))
        proportions.append(expit(odds + noise * odds.std() * len(donors) ** -0.2))
    return {("proportion_correct", ""): np.column_stack(proportions)[:, which]}
