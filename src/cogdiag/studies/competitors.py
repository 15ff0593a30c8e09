"""The models that a study fits to each data set."""

from collections.abc import Sequence
from typing import Any

from cogdiag.data.labels import fold
from cogdiag.errors import InputError
from cogdiag.fitting.result import Fit
from cogdiag.models import registry
from cogdiag.models.base import Model


def competitors(truth: Model, against: Sequence[Model | Fit | str]) -> dict[str, Model]:
    """The true model and then the others, by their names, numbered where those repeat."""
    found = {truth.name: truth}
    for given in [against] if isinstance(against, str | Model | Fit) else against:
        model = _model(given, truth)
        label = name = fold(given) if isinstance(given, str) else model.name
        number = 1
        while label in found:
            number += 1
            label = f"{name}-{number}"
        found[label] = model
    return found


def _model(given: Model | Fit | str, truth: Model) -> Model:
    if isinstance(given, str):
        return _like(truth, given)
    if not isinstance(given, Model | Fit):
        raise InputError("a competing model must be a model, a fit or a preset's name.")
    return given.model if isinstance(given, Fit) else given


def _like(truth: Model, given: str) -> Model:
    """The preset in "name" or "name:channel,channel", on the true model's design and form."""
    name, _, channels = given.partition(":")
    own = truth.options()
    options: dict[str, Any] = {"q": own.get("q"), "published": truth.published}
    if getattr(registry.PRESETS.get(fold(name)), "multicomponent", False):
        options["components"] = own.get("components")
    if channels:
        options["channels"] = channels.split(",")
    return registry.build_model(name, options)
