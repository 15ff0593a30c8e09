"""A checked request to fit. Everything that can be refused is refused here, before JAX loads."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any, get_args

from cogdiag.data.assessment import Assessment
from cogdiag.data.labels import quoted
from cogdiag.data.limits import check_memory
from cogdiag.data.reading import read_assessment
from cogdiag.errors import InputError
from cogdiag.models.audit.audit import findings
from cogdiag.models.base import Method, Model
from cogdiag.models.registry import adopt_item_labels, build_model
from cogdiag.models.skills import check_level

MAX_PARAMETERS = 5000
MAX_SAMPLED_CELLS = 20_000_000
MAX_STORED_VALUES = 200_000_000
_BYTES_AT_REST = 5e8


@dataclass(frozen=True)
class Request:
    model: Model
    data: Assessment
    method: Method
    seed: int
    chains: int
    draws: int | None

    @property
    def warnings(self) -> list[str]:
        """What is known to be amiss before any fitting."""
        unused = ["The number of draws is ignored: maximum likelihood runs no chains."]
        own = unused * bool(self.draws) if self.method == "ml" else self.model.prior_warnings()
        return [*own, *map(str, findings(self.model, self.data))]


def whole_number(name: str, value: Any, least: int, most: int) -> int:
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        raise InputError(
            f"{name} is {quoted(value)}. Give a whole number from {least} to {most:,}."
        )
    return int(value)


def check_seed(seed: Any) -> int:
    return whole_number("seed", seed, 0, 2**63 - 1)


def _check_size(request: Request) -> None:
    model, cells = request.model, request.data.responses.size
    if (size := model.space(request.method).size) > MAX_PARAMETERS:
        raise InputError(
            f"this {model.name} has {size:,} free parameters, past the limit of "
            f"{MAX_PARAMETERS:,}. Choose a model with fewer, leave out any item residuals, or "
            "fit parts of the item bank."
        )
    stored = (len(model.reported(request.method)) + size) * request.chains * (request.draws or 500)
    needed = _BYTES_AT_REST + 12 * cells + 40 * stored + 40 * size**2
    check_memory(needed, "this fit", "Fit a sample of the persons, then score everyone against it.")
    if request.method == "ml":
        return
    if cells * model.sampled_traits > MAX_SAMPLED_CELLS:
        most = MAX_SAMPLED_CELLS // (model.sampled_traits * len(model.items))
        raise InputError(
            f"with {model.sampled_traits} traits and {len(model.items):,} items, NUTS is limited "
            f"to {most:,} persons. Fit a sample of them, then score everyone against that fit."
        )
    most = MAX_STORED_VALUES // (len(model.reported("nuts")) + size)
    if request.chains * (request.draws or 0) > most:
        raise InputError(f"chains × draws is limited to {most:,} for this model. Ask for fewer.")


def make_request(
    model: Model,
    data: Any,
    method: Method,
    seed: int,
    chains: int,
    draws: int | None,
    level: float | None = None,
) -> Request:
    if not isinstance(model, Model):
        raise InputError('the first argument must be a model, such as cogdiag.LLTM("q.csv").')
    if method not in get_args(Method):
        raise InputError(f'method is {quoted(method)}. Give "nuts" or "ml".')
    assessment = read_assessment(data)
    model = adopt_item_labels(model, assessment)
    if check_level(level) and "level" in model.options():
        model = build_model(model.name, model.options() | {"level": level})
    model = model.resolve(assessment, method)
    assessment = model.match(assessment)
    if (assessment.responses >= 0).any(1).sum() < 2:
        raise InputError(
            f"{assessment.source}: fitting needs at least two persons with answers. To score one "
            "person, use `score` with a saved fit."
        )
    request = Request(
        model,
        assessment,
        method,
        check_seed(seed),
        whole_number("chains", chains, 1, 64),
        None if draws is None else whole_number("draws", draws, 10, 1_000_000),
    )
    _check_size(request)
    return request
