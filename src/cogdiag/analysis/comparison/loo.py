"""Predicting a new person: PSIS-LOO on each person's marginal likelihood."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from cogdiag.analysis.channels import answering, withheld
from cogdiag.analysis.comparison.psis import smoothed
from cogdiag.analysis.sample import Sample, get_screened_data, spaced_draws
from cogdiag.data.assessment import Assessment
from cogdiag.numerics import batches
from cogdiag.numerics.space import Values
from cogdiag.persons.calibration import Calibration
from cogdiag.persons.posterior import Persons

_PERSONS_AT_ONCE = 2000
_DRAWS_AT_ONCE = 50


@dataclass(frozen=True, eq=False)
class Loo:
    """`elpd` has a value for every person of the fit; the others only for the sample's."""

    elpd: np.ndarray
    sampled: np.ndarray
    pareto_k: np.ndarray
    effective_parameters: float
    limit: float
    """The Pareto k above which this many draws can't be relied on."""

    @property
    def high(self) -> int:
        return int((self.pareto_k > self.limit).sum())


class _Likelihood:
    """Of everything that a person produced, or of their responses given their other channels."""

    def __init__(self, calibration: Calibration, data: Assessment, given_rest: bool) -> None:
        self._whole = Persons(calibration, data)
        self._rest = None
        if given_rest and len(calibration.model.reads) > 1:
            self._rest = Persons(calibration, withheld(data, {"responses": True}))

    def at(self, parameters: Values) -> np.ndarray:
        rest = self._rest.log_likelihood(parameters) if self._rest else 0
        return self._whole.log_likelihood(parameters) - rest

    def under(self, draws: Values) -> np.ndarray:
        parts = []
        for chunk, real in batches.chunks(draws, _DRAWS_AT_ONCE):
            rest = self._rest.log_likelihood_under(chunk) if self._rest else 0
            parts.append((self._whole.log_likelihood_under(chunk) - rest)[:, :real])
        return np.hstack(parts)


def leave_one_out(sample: Sample, draws: int, *, given_rest: bool) -> Loo:
    """Everyone's log-likelihood at the estimates, on the fine quadrature, plus a correction.

    The correction is what leaving the person out changes. It is small, so a coarse quadrature
    finds it, and the sample's mean correction serves for persons outside the sample.
    """
    fit, parts = sample.fit, []
    data, parameters = get_screened_data(fit, "be compared"), fit.draw(spaced_draws(fit, draws))
    size = math.ceil(len(sample.rows) / math.ceil(len(sample.rows) / _PERSONS_AT_ONCE))
    for chunk, real in batches.chunks({"rows": sample.rows}, size):
        likelihood = _Likelihood(sample.calibration, data.take(chunk["rows"]), given_rest)
        relative = (likelihood.under(parameters) - likelihood.at(fit.estimate)[:, None])[:real]
        parts.append([*smoothed(relative), logsumexp(relative, axis=1) - np.log(draws)])
    left_out, pareto_k, within = np.hstack(parts)

    answered = answering(data)
    correction = np.full(len(answered), left_out.mean())
    correction[sample.rows] = left_out
    elpd = _Likelihood(fit.calibration, data, given_rest).at(fit.estimate) + correction
    effective = float((within - left_out).mean() * answered.sum())
    limit = min(1 - 1 / np.log10(draws), 0.7)
    return Loo(elpd * answered, elpd[sample.rows], pareto_k, effective, limit)
