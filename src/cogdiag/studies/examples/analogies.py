"""A figural analogies test, simulated from the published GMLTM-D estimates."""

from dataclasses import replace

import numpy as np

from cogdiag.core.messages import SIMULATED, Message
from cogdiag.data.qmatrix import QMatrix
from cogdiag.models.componential.presets import GMLTMD
from cogdiag.studies.examples.example import Example
from cogdiag.studies.simulation import simulate

COMPONENTS = {"global": ["rot_fig", "rot_trap", "reflection"], "local": ["subt_seg", "mov_point"]}
RULE_DIFFICULTY = [0.29, 0.77, 0.39, 0.87, -0.79]
# Each item's rules (the paper's Table 1), its global and local slopes and its guessing (Table 4).
ITEMS = [
    ("01000", 1.42, 0.00, 0.27),
    ("00100", 2.42, 0.00, 0.57),
    ("10000", 1.65, 0.00, 0.07),
    ("00001", 0.00, 2.66, 0.07),
    ("10000", 1.65, 0.00, 0.08),
    ("01000", 1.42, 0.00, 0.11),
    ("11000", 2.19, 0.00, 0.20),
    ("01101", 1.66, 2.66, 0.09),
    ("11011", 2.19, 1.78, 0.09),
    ("11000", 2.19, 0.00, 0.20),
    ("01111", 1.66, 1.78, 0.08),
    ("10001", 1.65, 2.66, 0.07),
    ("11001", 2.19, 2.66, 0.12),
    ("11011", 2.19, 1.78, 0.08),
    ("01001", 1.42, 2.66, 0.27),
    ("11001", 2.19, 2.66, 0.23),
    ("11011", 2.19, 1.78, 0.04),
    ("11000", 2.19, 0.00, 0.03),
    ("01101", 1.66, 2.66, 0.12),
    ("11011", 2.19, 1.78, 0.07),
    ("01100", 1.66, 0.00, 0.13),
    ("11001", 2.19, 2.66, 0.19),
    ("01111", 1.66, 1.78, 0.02),
    ("00101", 2.42, 2.66, 0.18),
    ("11001", 2.19, 2.66, 0.08),
    ("01100", 1.66, 0.00, 0.03),
    ("11001", 2.19, 2.66, 0.03),
]
NOTE = (
    "These data are simulated, from the Q-matrix and estimates in Tables 1 and 4 of the GMLTM-D "
    "paper. No real person's responses are in them."
)


def analogies(seed: int = 1, persons: int = 383) -> Example:
    q = QMatrix(
        items=tuple(f"item{j + 1}" for j in range(len(ITEMS))),
        rules=tuple(rule for rules in COMPONENTS.values() for rule in rules),
        weights=np.array([list(item[0]) for item in ITEMS], dtype=float),
    )
    truth = {
        "rule_difficulty": RULE_DIFFICULTY,
        "discrimination": [item[1:3] for item in ITEMS],
        "guessing": [item[3] for item in ITEMS],
    }
    data = simulate(
        GMLTMD(q, COMPONENTS, published=True), persons, parameters=truth, seed=seed
    ).data
    return Example(GMLTMD(q, COMPONENTS), replace(data, notes=(Message(SIMULATED, "note", NOTE),)))
