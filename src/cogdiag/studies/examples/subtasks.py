"""A simulated test of verbal analogies, each scored as a whole and on two subtasks."""

from dataclasses import replace

import numpy as np

from cogdiag.core.messages import SIMULATED, Message
from cogdiag.models.componential.mltm import MLTM
from cogdiag.studies.examples.example import Example
from cogdiag.studies.simulation import simulate

ITEMS = 20
TRUTH = {"application": 0.9, "guessing": 0.2, "trait_sd": 1.0, "trait_correlation": 0.4}
NOTE = (
    "These data are simulated from Whitely's conjunctive model: an item is solved with probability "
    "{application} if both subtasks are, and {guessing} otherwise."
).format_map(TRUTH)


def subtasks(seed: int = 1, persons: int = 400) -> Example:
    items = [f"analogy{item + 1:02}" for item in range(ITEMS)]
    model = MLTM(subtasks=["infer_rule", "pick_answer"], items=items)
    difficulty = np.random.default_rng([seed, 0, 1]).normal(-0.5, 1, (ITEMS, 2))
    data = simulate(model, persons, parameters=TRUTH | {"difficulty": difficulty}, seed=seed).data
    return Example(model, replace(data, notes=(Message(SIMULATED, "note", NOTE),)))
