"""The rank test against enumeration, then the engine against the rank test."""

from dataclasses import dataclass
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

import cogdiag as cd
from cogdiag.numerics.constraints import Probability
from cogdiag.studies import ranks

WEIGHTS = np.array([[1, 0], [0, 1], [1, 1]] * 2, dtype=float)
Q = cd.QMatrix(tuple("uvwxyz"), ("a", "b"), WEIGHTS)


def smallest_tail(samples):
    counts, size = (samples[..., None] < np.arange(5, 100, 5)).sum(-2), samples.shape[-1]
    chance = np.arange(5, 100, 5) / 100
    return np.minimum(binom.cdf(counts, size, chance), binom.sf(counts - 1, size, chance)).min(-1)


EVERY_THREE = smallest_tail(np.array(list(product(range(0, 100, 5), repeat=3))))


@given(st.lists(st.integers(0, 99), min_size=3, max_size=3))
def test_the_p_value_is_that_of_enumeration(three):
    expected = np.mean(smallest_tail(np.array(three)) * (1 + 1e-9) >= EVERY_THREE)
    assert ranks.uniformity(np.array(three)) == pytest.approx(expected)


def test_the_band_holds_its_share_of_uniform_ranks():
    samples = np.random.default_rng(1).integers(100, size=(4000, 200))
    low, high = ranks.band(200, 0.05)
    counts = np.array([ranks.cumulative_counts(sample) for sample in samples])
    outside = ((counts < low) | (counts > high)).any(1)
    assert outside.mean() == pytest.approx(0.05, abs=0.012)
    assert [ranks.uniformity(s) <= 0.05 for s in samples[:60]] == outside[:60].tolist()


@pytest.mark.parametrize(("shift", "spread"), [(0.4, 1), (0, 0.65), (0, 1.6)])
def test_a_wrong_centre_or_spread_is_caught(shift, spread):
    rng = np.random.default_rng(1)
    found = (rng.normal(shift, spread, (200, 99)) < rng.normal(size=(200, 1))).sum(1)
    assert ranks.uniformity(found) < 0.001


def test_holm_by_hand():
    adjusted = ranks.holm(np.array([0.04, 0.01, 0.7, 0.011, 0.6]))
    np.testing.assert_allclose(adjusted, [0.12, 0.05, 1, 0.05, 1])


def calibrate():
    # Narrow priors keep every replication on one grid, so that each run compiles once.
    priors = {"rule_difficulty": "normal(0, 0.5)", "guessing": "beta(2, 10)"}
    model = cd.LLTM(Q, guessing="item", published=True, priors=priors)
    return cd.study(model, 30, 40, kind="calibration", chains=2, draws=150)


def test_the_engine_is_calibrated():
    study = calibrate()
    assert study.calibrated, study.verdict()
    # Two rules, the item that needs both, six guessing parameters and the log-likelihood.
    assert len(study.calibration) == 10
    assert study.calibration["ranks"].map(len).eq(40).all()


@dataclass(frozen=True)
class WithoutJacobian(Probability):
    def constrain(self, x, shape):
        return super().constrain(x, shape)[0], 0.0


def test_a_dropped_jacobian_fails_calibration(monkeypatch, tmp_path):
    monkeypatch.setattr("cogdiag.models.componential.model.Probability", WithoutJacobian)
    study = calibrate()
    worst = study.calibration.sort_values("p_adjusted").iloc[0]
    assert (worst["parameter"], study.calibrated, study.usable) == ("guessing", False, False)
    assert worst["p_adjusted"] < 0.001
    assert "FAILS" in repr(study)
    assert "Calibration FAILS" in cd.report(study, tmp_path).read_text()
    legend = cd.plots.rank_uniformity(study).axes[0].get_legend()
    assert "Not uniform" in [text.get_text() for text in legend.get_texts()]


@pytest.mark.parametrize(
    "arguments",
    [{"method": "ml"}, {"parameters": {"intercept": 0}}, {"against": ["rasch"]}, {"draws": 20}],
)
def test_what_would_make_ranks_meaningless_is_refused(arguments):
    with pytest.raises(cd.InputError, match="calibration"):
        cd.study(cd.LLTM(Q), 30, kind="calibration", **arguments)


def test_priors_that_follow_the_data_are_refused():
    with pytest.raises(cd.InputError, match='"time_intensity_mean" follow the data'):
        cd.study(cd.JRTDINA(Q), 30, kind="calibration")
