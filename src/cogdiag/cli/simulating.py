"""The options with which `simulate` and `study` say what data are drawn from."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cyclopts import Parameter

from cogdiag.cli.modelling import ModelOptions
from cogdiag.cli.reading import Repeated, parse_pairs
from cogdiag.data.labels import fold, quoted, suggestion
from cogdiag.errors import InputError

if TYPE_CHECKING:
    from cogdiag.fitting.result import Fit
    from cogdiag.models.base import Model


def preset_or_fit(given: str, prefer_preset: bool = False) -> str | Fit:
    """A preset's name as it is, or the fit at this path."""
    from cogdiag.fitting.storage import load
    from cogdiag.models.registry import PRESETS

    if fold(given) in PRESETS and (prefer_preset or not Path(given).exists()):
        return given
    if not Path(given).exists():
        hint = suggestion(given, list(PRESETS))
        raise InputError(f"{quoted(given)} is neither a saved fit nor a model. {hint}")
    return load(given)


@Parameter(name="*", group="Truth")
@dataclass(frozen=True, kw_only=True)
class TruthOptions:
    parameter: Repeated = ()
    """NAME=VALUE,VALUE: a model's true values, one for all or one each. Repeat for each
    parameter. The others are drawn from the prior."""

    booklets: str | None = None
    """Leave cells missing by design: a number of linked booklets; a file like a Q-matrix, with a
    column per booklet; or "observed", for the gaps in the fit's own data."""

    items: int | None = None
    "For a model without a Q-matrix, how many items."

    subtask: Repeated = ()
    "mltm: the name of a subtask. Repeat for each."

    def source(self, given: str, specification: ModelOptions) -> Model | Fit:
        from cogdiag.data.limits import MAX_COLUMNS
        from cogdiag.fitting.request import whole_number

        shape: dict[str, Any] = {"subtasks": self.subtask} if self.subtask else {}
        if self.items is not None:
            count = whole_number("--items", self.items, 1, MAX_COLUMNS)
            shape["items"] = [f"item{j + 1}" for j in range(count)]
        specified = bool(shape) or specification != ModelOptions()
        found = preset_or_fit(given, prefer_preset=specified)
        if isinstance(found, str):
            return specification.build(found, shape)
        if specified:
            raise InputError(
                "a fit brings its own model. Leave out the options that specify one, or name a "
                "model in place of the fit."
            )
        return found

    def values(self) -> dict[str, Any]:
        pairs = parse_pairs(self.parameter, "--parameter")
        return {name: text.split(",") if "," in text else text for name, text in pairs.items()}

    def design(self) -> int | str | None:
        return int(self.booklets) if self.booklets and self.booklets.isdecimal() else self.booklets
