"""Whether draws can be trusted: R-hat, effective sample sizes, stuck chains."""

from dataclasses import dataclass

import numpy as np

from cogdiag.inference.mixing import diagnose

MAX_RHAT = 1.01
MIN_ESS = 400
MAX_QUADRATURE_ERROR = 0.2
"""Of the log density's SD over the posterior. It bounds any mean's bias, in posterior SDs."""


@dataclass(frozen=True)
class Mixing:
    """By parameter; NaN for one that is constant by construction."""

    rhat: np.ndarray
    bulk_ess: np.ndarray
    tail_ess: np.ndarray

    @classmethod
    def of(cls, draws: np.ndarray) -> Mixing:
        """From (chain, draw, parameter) draws."""
        # Shared parameters repeat; each is worked out once.
        _, first, copy = np.unique(draws.sum((0, 1)), return_index=True, return_inverse=True)
        series = np.ascontiguousarray(np.moveaxis(draws[..., first], -1, 0))
        varying = np.flatnonzero(np.ptp(series, axis=(1, 2)))
        found = np.full((3, len(series)), np.nan)
        for start in range(0, len(varying), 100):
            block = varying[start : start + 100]
            found[:, block] = diagnose(series[block])
        return cls(*found[:, copy])

    @property
    def max_rhat(self) -> float:
        return float(np.fmax.reduce(self.rhat))

    @property
    def min_ess(self) -> float:
        return float(np.fmin.reduce([*self.bulk_ess, *self.tail_ess]))

    def problems(self) -> list[str]:
        found = []
        if not self.max_rhat < MAX_RHAT:
            found.append(
                f"The chains disagree: the largest R-hat is {self.max_rhat:.3f}, and it should be "
                f"below {MAX_RHAT}. Ask for more draws; if that doesn't help, the data may "
                "support several solutions, and a simpler model or tighter priors will."
            )
        if not self.min_ess >= MIN_ESS:
            found.append(
                f"Too few effective draws: the smallest bulk or tail ESS is "
                f"{np.floor(self.min_ess):.0f}, and it should be at least {MIN_ESS}. Ask for more "
                "draws."
            )
        return found


def stuck_chains(positions: np.ndarray) -> list[int]:
    """Chains that stood still for most transitions. Rank-based ESS can't see a frozen chain."""
    still = (np.diff(positions, axis=1) == 0).all(-1).mean(1)
    return [int(chain) + 1 for chain in np.flatnonzero(still > 0.5)]


def quadrature_problems(error: float) -> list[str]:
    if error <= MAX_QUADRATURE_ERROR:
        return []
    return [
        f"The integral over the persons' traits is not accurate enough (error {error:.2g} in the "
        "log-likelihood) even at its finest. A slope or a trait SD may be running off to "
        "infinity: try NUTS with the default priors, or a simpler model."
    ]
