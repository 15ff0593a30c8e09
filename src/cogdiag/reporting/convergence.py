"""A fit's verdict and its figures, which are never rounded across the bar that decides it."""

from itertools import count

from cogdiag.fitting.result import Summary
from cogdiag.inference.convergence import MAX_RHAT


def rhat(summary: Summary) -> str:
    """To three decimals, or as many more as show that it is below the bar."""
    value = summary.max_rhat
    assert value is not None
    digits = next(n for n in count(3) if (round(value, n) < MAX_RHAT) == (value < MAX_RHAT))
    return f"{value:.{digits}f}"


def ess(summary: Summary) -> str:
    assert summary.min_ess is not None
    return f"{summary.min_ess // 1:,.0f}"


def verdict(summary: Summary) -> str:
    """Whether the fit can be trusted, and on what figures."""
    word = "Converged" if summary.converged else "NOT CONVERGED, do not trust these results"
    if summary.method == "ml":
        return f"{word}: maximum likelihood with {summary.free_parameters:,} free parameters."
    return (
        f"{word}: {summary.chains} × {summary.draws:,} draws, largest R-hat {rhat(summary)}, "
        f"smallest ESS {ess(summary)}, {summary.divergences} divergences."
    )
