"""An object assembly test with times and fixations, simulated from the MJ-DINA paper."""

from dataclasses import replace

import numpy as np

from cogdiag.core.messages import SIMULATED, Message
from cogdiag.data.qmatrix import QMatrix
from cogdiag.models.classification.presets import MJDINA
from cogdiag.studies.examples.example import Example
from cogdiag.studies.simulation import simulate

ATTRIBUTES = ("encoding", "falsification", "rotation", "displacement", "intractability")
# Each item's attributes (the paper's Table 3), and its intercept, interaction, time intensity and
# visual intensity (Table 6).
ITEMS = [
    ("10101", 1.82, 3.77, 1.46, 2.83),
    ("10111", -0.77, 1.94, 2.55, 3.63),
    ("10111", 0.02, 2.29, 2.52, 3.71),
    ("00101", -2.92, -1.16, 2.58, 3.69),
    ("01101", 0.34, 2.55, 2.38, 3.60),
    ("11111", -0.16, 1.85, 2.59, 3.75),
    ("00111", -0.70, 1.11, 2.44, 3.56),
    ("10101", -1.07, 1.23, 2.77, 3.82),
    ("10001", -0.97, 1.17, 2.71, 3.87),
    ("00111", -1.68, 0.30, 2.58, 3.76),
    ("11101", -2.11, -0.39, 2.52, 3.70),
    ("11111", -1.64, 0.29, 2.85, 3.96),
    ("11101", -0.41, 1.67, 2.71, 3.85),
    ("10101", -2.18, -0.57, 2.41, 3.71),
    ("11111", -0.56, 0.86, 2.24, 3.43),
    ("10011", -0.76, 1.94, 2.80, 3.95),
    ("10011", -2.66, -0.79, 2.69, 3.88),
]
Q = QMatrix(
    items=tuple(f"item{j + 1}" for j in range(len(ITEMS))),
    rules=ATTRIBUTES,
    weights=np.array([list(item[0]) for item in ITEMS], dtype=float),
)
# Table 5 gives ability a variance of 2.387, although the model fixes it at 1. Ability is rescaled,
# which keeps the correlations.
_TABLE_5 = np.array([[2.387, -0.532, 0.467], [-0.532, 0.253, -0.195], [0.467, -0.195, 0.194]])
_RESCALE = np.array([2.387**-0.5, 1, 1])
_COLUMNS = ("item_intercept", "item_interaction", "time_intensity", "visual_intensity")
TRUTH = {
    **{name: [item[c] for item in ITEMS] for c, name in enumerate(_COLUMNS, start=1)},
    "person_covariance": _TABLE_5 * np.outer(_RESCALE, _RESCALE),
    # The paper reports none of these four. As in its results, falsification is the hardest.
    "attribute_slope": 2.0,
    "attribute_difficulty": [-0.8, 0.8, -1.2, -1.0, -1.0],
    "time_precision": 2.0,
    "fixation_shape": 8.0,
}
NOTE = (
    "These data are simulated, from the Q-matrix and estimates in Tables 3, 5 and 6 of the MJ-DINA "
    "paper, with plausible values for the attribute slopes and difficulties, time precisions and "
    "fixation shapes, which it doesn't report. No real person's responses are in them."
)


def assembly(seed: int = 1, persons: int = 50) -> Example:
    data = simulate(MJDINA(Q), persons, parameters=TRUTH, seed=seed).data
    assert data.times is not None
    return Example(
        MJDINA(Q),
        replace(data, times=data.times.round(3), notes=(Message(SIMULATED, "note", NOTE),)),
    )
