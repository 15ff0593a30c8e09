"""Which models can say something about an item from its row of Q, and how."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from cogdiag.data.qmatrix import QMatrix
from cogdiag.errors import InputError
from cogdiag.models.base import Model
from cogdiag.models.classification import prediction as classification
from cogdiag.models.classification.model import Classification
from cogdiag.models.componential import prediction as componential
from cogdiag.models.componential.model import Componential
from cogdiag.numerics.space import Values


class Predictor(NamedTuple):
    """`q` is the fitted Q. `complete` is the model with room for what Q doesn't explain.

    `check` refuses new rows that can't be predicted. `draw` takes them with draws of the
    parameters, and gives (draws, items) arrays by quantity and component, NaN where an item has
    no such quantity.
    """

    q: QMatrix
    complete: Model
    check: Callable[[QMatrix], None]
    draw: Callable[[QMatrix, Values, np.random.Generator], dict[tuple[str, str], np.ndarray]]


def predictor(model: Model) -> Predictor:
    match model:
        case Componential(q=QMatrix() as q):
            has_residuals = len(model.difficulties.residual_components) == len(model.traits)
            complete = model if has_residuals else replace(model, item_residuals=True)
            check, draw = componential.check_items, componential.draw_items
            return Predictor(q, complete, partial(check, model), partial(draw, model))
        case Classification(structure=structure):
            return Predictor(
                structure.q,
                model,
                partial(classification.check_items, structure),
                partial(classification.draw_items, model),
            )
    raise InputError(
        f"{model.name} can't say how hard a new item is, or how far off that may be. Fit a model "
        "that explains difficulty by rules, such as lltm or gmltm-d."
    )
