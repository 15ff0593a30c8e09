"""Every preset by name, and models to and from plain data."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from cogdiag.core.messages import Message
from cogdiag.data.assessment import Assessment
from cogdiag.data.labels import fold, made_up, quoted, suggestion
from cogdiag.data.qmatrix import QMatrix
from cogdiag.data.selection import Undecided, choose
from cogdiag.errors import InputError
from cogdiag.models.base import Model
from cogdiag.models.classification.presets import DINA, DINO, GDINA, HODINA, JRTDINA, MJDINA
from cogdiag.models.componential.mltm import MLTM
from cogdiag.models.componential.presets import GMLTMD, LLTM, LLTM2PL, MLTMD, Rasch
from cogdiag.models.skills import check_level

_COMPONENTIAL = (Rasch, LLTM, LLTM2PL, MLTMD, GMLTMD)
_CLASSIFICATION = (DINA, DINO, GDINA, HODINA, JRTDINA, MJDINA)
PRESETS: dict[str, Callable[..., Model]] = {
    **{preset.name: preset for preset in _COMPONENTIAL + _CLASSIFICATION},
    "mltm": MLTM,
}


def build_model(name: str, options: Mapping[str, Any]) -> Model:
    """The preset of this name, with these options."""
    if fold(name) not in PRESETS:
        raise InputError(f"there is no model {quoted(name)}. {suggestion(name, list(PRESETS))}")
    preset = PRESETS[fold(name)]
    for option in options.keys() - inspect.signature(preset).parameters.keys():
        raise InputError(f"{fold(name)} has no option {quoted(option)}. Leave it out.")
    return preset(**options)


def apply_level(model: Model, level: float | None) -> Model:
    """Return the model with this mastery level, if one is given and the model has cutlines."""
    if check_level(level) is None or "level" not in (options := model.options()):
        return model
    return build_model(model.name, options | {"level": level})


def adopt_item_labels(model: Model, data: Assessment) -> Model:
    """Return the model with the responses' item labels, if its Q has none of its own."""
    if not made_up(model.items):
        return model
    columns = data.undecided or Undecided(data.items, data.items)
    choice = choose(columns, model.items, partial=False, source=data.source, persons=data.persons)
    if made_up(labels := tuple(filter(None, choice.labels))):
        return model

    def relabel(option: Any) -> Any:
        if isinstance(option, dict):
            return {key: relabel(value) for key, value in option.items()}
        if not isinstance(option, QMatrix) or not made_up(option.items):
            return option
        note = (
            f"Q has no item labels, so its rows take the responses', from {quoted(labels[0])} on."
        )
        return replace(
            option, items=labels, notes=(*option.notes, Message("item_labels", "note", note))
        )

    options = relabel(model.options())
    return build_model(model.name, options | ({"items": labels} if options.get("items") else {}))


def departures(model: Model) -> list[str]:
    """The options by which a model is no longer the one that its preset names."""
    fixed = {
        k: list(v) if isinstance(v, tuple) else v for k, v in vars(PRESETS[model.name]).items()
    }
    alternatives = getattr(PRESETS[model.name], "alternatives", {}).items()
    return [
        f"{option} = {(' + '.join(value) or 'none') if isinstance(value, list) else value}"
        for option, value in model.options().items()
        if option in fixed and value != fixed[option] and (option, value) not in alternatives
    ]


def to_plain(value: Any) -> Any:
    """A model's options as JSON can hold them."""
    if isinstance(value, QMatrix):
        return {"q_matrix": [list(value.items), list(value.rules), value.weights.tolist()]}
    if isinstance(value, Mapping):
        return {"mapping": [[key, to_plain(item)] for key, item in value.items()]}
    return value


def from_plain(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    if "q_matrix" in value:
        items, rules, weights = value["q_matrix"]
        return QMatrix(tuple(items), tuple(rules), np.array(weights, dtype=float))
    return {key: from_plain(item) for key, item in value["mapping"]}
