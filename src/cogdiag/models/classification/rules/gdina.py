"""G-DINA: each pattern of required attributes has its own chance of success."""

import numpy as np

from cogdiag.models.classification.rules.base import ItemRule

RULE = ItemRule(
    name="gdina",
    equation="P(right): one for each pattern of the required attributes",
    group=lambda mastered: mastered @ 2 ** np.arange(mastered.shape[1]),
    two_groups=False,
)
