"""The process channels: times and fixation counts."""

from dataclasses import dataclass
from itertools import product
from typing import ClassVar

import numpy as np

from cogdiag.data.assessment import Assessment
from cogdiag.data.labels import listing
from cogdiag.errors import InputError
from cogdiag.models.base import Reported
from cogdiag.models.channels import Channel, LogNormalTimes, NegativeBinomial
from cogdiag.models.classification.part import (
    DefaultPriors,
    Given,
    Part,
    Priors,
    Setting,
    each,
)
from cogdiag.models.classification.structure import Maps, Structure
from cogdiag.models.priors import InverseGamma
from cogdiag.numerics.constraints import Array, Positive, Real, Shape
from cogdiag.numerics.space import Parameter, Values


def _item_means(values: np.ndarray) -> np.ndarray:
    """Column means; the overall mean where a column is empty."""
    seen = ~np.isnan(values)
    totals, counts = np.where(seen, values, 0).sum(0), seen.sum(0)
    return np.where(counts > 0, totals / np.maximum(counts, 1), totals.sum() / counts.sum())


@dataclass(frozen=True)
class Process(Part):
    """A channel has a trait of its own, and an intensity for each item.

    `styles` name the persons whose trait is above zero, then the others. `published_mean` is where
    the paper centres the intensities. `likely_fault` explains implausible values in a warning.
    """

    field: ClassVar[str]
    trait: ClassVar[str]
    intensity: ClassVar[str]
    styles: ClassVar[tuple[str, str]]
    published_mean: ClassVar[float]
    likely_fault: ClassVar[str]

    def shape(self, structure: Structure) -> Shape:
        return (len(structure.items),)

    def free(self, structure: Structure, priors: Priors) -> list[Parameter]:
        intensity = Parameter(self.intensity, self.shape(structure), Real(), None)
        return [intensity, *super().free(structure, priors)]

    def observed(self, data: Assessment) -> np.ndarray:
        """(n, J) values on the scale that is modelled, NaN where missing."""
        raise NotImplementedError

    def compute_log_values(self, data: Assessment) -> np.ndarray:
        """Return a new (n, J) array on a scale where the trait is additive, NaN where missing."""
        raise NotImplementedError

    def item_levels(self, data: Assessment) -> np.ndarray:
        """(J,) rough intensities."""
        raise NotImplementedError

    def rows(self, data: Assessment) -> dict[str, np.ndarray]:
        values = self.observed(data)
        return {self.field: np.nan_to_num(values), f"has_{self.field}": ~np.isnan(values)}

    def check_scale(self, data: Assessment, levels: np.ndarray) -> None:
        """Refuse new data in another unit than those that had these `item_levels`."""

    def check_maximum(self, data: Assessment) -> None:
        """Refuse data whose likelihood rises without end."""

    def channel(self, parameters: Values, trait: Array) -> Channel:
        raise NotImplementedError


@dataclass(frozen=True)
class Times(Process):
    field = "times"
    trait = "speed"
    intensity = "time_intensity"
    styles = ("impulsive", "reflective")
    published_mean = 3.0
    likely_fault = "as with another unit of time"

    def describe(self) -> str:
        return "log time ~ normal(time_intensity − speed, 1 / time_precision)"

    def default_priors(self) -> DefaultPriors:
        return {"time_variance": (Positive(), InverseGamma(1, 1))}

    def observed(self, data: Assessment) -> np.ndarray:
        assert data.times is not None
        return np.log(np.where(data.times > 0, data.times, np.nan))

    def compute_log_values(self, data: Assessment) -> np.ndarray:
        return self.observed(data)

    def item_levels(self, data: Assessment) -> np.ndarray:
        return _item_means(self.observed(data))

    def check_scale(self, data: Assessment, levels: np.ndarray) -> None:
        gaps = self.observed(data) - levels
        gaps = gaps[~np.isnan(gaps).all(1)]
        if not len(gaps):
            return
        # One person may guess a hundred times faster than the rest; a whole group does not.
        gap = np.median(np.nanmean(gaps, axis=1))
        if abs(gap) > np.log(20) + np.log(10) / np.sqrt(len(gaps)):
            raise InputError(
                f"times: these are about {np.exp(abs(gap)):,.0f} times "
                f"{'larger' if gap > 0 else 'smaller'} than the fit's, whose typical time is "
                f"{np.exp(levels.mean()):.4g}. Give them in the same unit as those."
            )

    def check_maximum(self, data: Assessment) -> None:
        times = self.observed(data)
        constant = (np.fmax.reduce(times) == np.fmin.reduce(times)) & (
            np.isfinite(times).sum(0) > 1
        )
        if constant.any():
            raise InputError(
                f"times: everyone took the same time on {listing(np.array(data.items)[constant])}, "
                "so the likelihood has no maximum. Leave those times blank, or use NUTS."
            )

    def start(self, structure: Structure, data: Assessment, setting: Setting) -> Values:
        levels = self.item_levels(data)
        spread = _item_means((self.observed(data) - levels) ** 2)
        return {self.intensity: levels, "time_variance": 0.6 * spread + 0.02}

    def natural(self, free: Values, setting: Setting) -> tuple[Values, Array]:
        precision = free["time_variance"] ** -0.5
        return {self.intensity: free[self.intensity], "time_precision": precision}, 0.0

    def draw(
        self, structure: Structure, setting: Setting, rng: np.random.Generator, given: Given
    ) -> Values:
        if {"time_variance", "time_precision"} <= given.values.keys():
            raise InputError("give the parameter time_variance or time_precision, not both.")
        precision = super().draw(structure, setting, rng, given)["time_variance"] ** -0.5
        return {"time_precision": given.get("time_precision", precision, Positive())}

    def channel(self, parameters: Values, trait: Array) -> Channel:
        mean = parameters[self.intensity] - trait[:, None]
        return LogNormalTimes(mean, parameters["time_precision"] ** -2 + 0 * mean)

    def reported(self, structure: Structure) -> list[Reported]:
        return each(self.intensity, structure.items) + each("time_precision", structure.items)


@dataclass(frozen=True)
class Fixations(Process):
    field = "fixations"
    trait = "engagement"
    intensity = "visual_intensity"
    styles = ("scanner", "focuser")
    published_mean = 2.0
    likely_fault = "as with a tracker that recorded only zeros"

    def describe(self) -> str:
        return "fixations ~ negative binomial(exp(visual_intensity + engagement), fixation_shape)"

    def default_priors(self) -> DefaultPriors:
        return {"fixation_shape": (Positive(), InverseGamma(1, 1))}

    def observed(self, data: Assessment) -> np.ndarray:
        assert data.fixations is not None
        return data.fixations

    def compute_log_values(self, data: Assessment) -> np.ndarray:
        return np.log1p(self.observed(data), dtype=float)

    def item_levels(self, data: Assessment) -> np.ndarray:
        return np.log(np.maximum(_item_means(self.observed(data)), 0.05))

    def rows(self, data: Assessment) -> dict[str, np.ndarray]:
        from scipy.special import gammaln

        rows = super().rows(data)
        return rows | {"log_factorials": gammaln(rows[self.field] + 1).sum(1)}

    def start(self, structure: Structure, data: Assessment, setting: Setting) -> Values:
        return {self.intensity: self.item_levels(data), "fixation_shape": 4.0}

    def natural(self, free: Values, setting: Setting) -> tuple[Values, Array]:
        return {name: free[name] for name in (self.intensity, "fixation_shape")}, 0.0

    def derived(self, parameters: Values, maps: Maps) -> Values:
        log_mean = parameters[self.intensity] + parameters["person_covariance"][-1, -1] / 2
        counts = NegativeBinomial(
            log_mean.__array_namespace__().exp(log_mean), parameters["fixation_shape"]
        )
        return {"visual_discrimination": counts.variance**-0.5}

    def channel(self, parameters: Values, trait: Array) -> Channel:
        mean = trait.__array_namespace__().exp(parameters[self.intensity] + trait[:, None])
        return NegativeBinomial(mean, parameters["fixation_shape"])

    def reported(self, structure: Structure) -> list[Reported]:
        names = (self.intensity, "fixation_shape", "visual_discrimination")
        return [row for name in names for row in each(name, structure.items)]


CHANNELS = {kind.field: kind() for kind in (Times, Fixations)}


def strategy_names(channels: tuple[Process, ...]) -> list[str]:
    """Every combination of styles, as in "reflective-scanner"."""
    return ["-".join(styles) for styles in product(*(channel.styles for channel in channels))]
