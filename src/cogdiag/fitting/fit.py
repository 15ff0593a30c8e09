"""`fit`: from a model and data to a Fit."""

from typing import TYPE_CHECKING, Any

from cogdiag.fitting.request import make_request
from cogdiag.models.base import Method, Model

if TYPE_CHECKING:
    from cogdiag.fitting.result import Fit


def fit(
    model: Model,
    data: Any,
    *,
    method: Method = "nuts",
    seed: int = 1,
    chains: int = 4,
    draws: int | None = None,
    level: float | None = None,
    progress: bool = False,
) -> "Fit":  # noqa: UP037 (`inspect.signature` would evaluate the name, which is not imported)
    """Estimate the model's parameters and score the persons.

    Args:
        model: A preset's model, such as `LLTM("q.csv")`.
        data: An Assessment, or anything that `read_assessment` takes.
        method: "nuts" for the posterior, "ml" for marginal maximum likelihood.
        seed: The same seed gives the same result.
        chains: How many chains NUTS runs.
        draws: Exactly this many per chain. By default, sampling goes on until it can be trusted.
        level: The chance of success that counts as mastery of a component or rule. By default
            2/3, or 0.5 in the published form. Without rules, mastery is judged only if it is given.
        progress: Show progress on standard error.

    Returns:
        The fit, with its `parameters()`, `persons()` and `summary`. One that can't be trusted is
        still returned: see its `converged` and `warnings`.
    """
    request = make_request(model, data, method, seed, chains, draws, level)

    from cogdiag.fitting.assembly import carry_out

    return carry_out(request, progress)
