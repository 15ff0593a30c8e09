"""Specifying classification models, and matching data to them."""

from dataclasses import replace

import numpy as np
import pytest

import cogdiag as cd
from cogdiag.models import registry
from cogdiag.studies.examples.assembly import TRUTH, Q, assembly


@pytest.fixture(scope="module")
def data():
    return assembly().data


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: cd.DINA(), "Q-matrix"),
        (lambda: cd.DINA(np.array([[1, 0], [2, 1]])), 'item "item2" has 2'),
        (lambda: cd.DINA(np.array([[1, 1], [0, 0], [0, 1]])), '"item2" needs no attribute'),
        (lambda: cd.HODINA(np.eye(17)), "limit is 16 attributes"),
        (lambda: cd.GDINA(np.ones((3, 16))), "past the limit"),
        (lambda: cd.GDINA(np.ones((2, 9))).resolve(None, "ml"), "--no-monotone"),
        (lambda: cd.DINA(Q, rule="dinah"), 'Did you mean "dina"'),
        (lambda: cd.DINA(Q, channels=["pupil"]), 'no channel "pupil"'),
        (lambda: cd.MJDINA(Q, profiles="saturated"), "higher-order"),
        (lambda: cd.MJDINA(Q, priors={"slip": "beta(2, 8)"}), "doesn't estimate"),
        (lambda: cd.MJDINA(Q, priors={"item_covariance": "normal(0, 1)"}), "doesn't cover"),
        (lambda: cd.MJDINA(Q, priors={"item_covariance": "inverse_wishart(3, 1)"}), "3 degrees"),
        (lambda: cd.simulate(cd.DINA(Q), 5, parameters={"slip": 1.5}), "from 0 to 1"),
        (lambda: cd.simulate(cd.DINA(Q), 5, parameters={"slip": [0.1, 0.2]}), r"shape \(17,\)"),
        (lambda: cd.simulate(cd.DINA(Q), 5, parameters={"mastery_rate": 0.5}), "can't be set"),
        (lambda: cd.simulate(cd.MJDINA(Q), 5, parameters={"person_correlation": -0.9}), "definite"),
    ],
)
def test_refusals_name_the_culprit(make, message):
    with pytest.raises(cd.InputError, match=message):
        make()


def test_fitting_refuses_a_missing_channel_and_scoring_accepts_it(data):
    without = replace(data, fixations=None)
    with pytest.raises(cd.InputError, match="--fixations"):
        cd.fit(cd.MJDINA(Q), without)
    matched = cd.MJDINA(Q).resolve(data, "nuts").match(without, partial=True)
    assert np.isnan(matched.fixations).all()
    assert "No fixations are given" in matched.warnings[-1]


def test_scoring_refuses_a_whole_file_of_times_in_another_unit(data):
    model = cd.MJDINA(Q).resolve(data, "nuts")
    model = registry.build_model("mj-dina", registry.from_plain(registry.to_plain(model.options())))
    for factor in (1000, 1 / 60):
        with pytest.raises(cd.InputError, match="same unit"):
            model.match(replace(data, times=data.times * factor), partial=True)
    one_person = replace(data, times=data.times * 1000).take(slice(1))
    assert "times are implausible" in model.match(one_person, partial=True).warnings[-1]

    unscreened = cd.MJDINA(Q, screen_process=False).resolve(data, "nuts")
    with pytest.raises(cd.InputError, match="same unit"):
        unscreened.match(one_person, partial=True)
    unscreened.match(replace(data, times=data.times / 40).take(slice(1)), partial=True)


def test_only_the_default_prior_follows_the_unit_of_time(data):
    def centre(model, factor):
        resolved = model.resolve(replace(data, times=data.times * factor), "nuts")
        return resolved.priors["time_intensity_mean"].mean

    assert centre(cd.MJDINA(Q), 1) == pytest.approx(np.log(data.times).mean())
    refitted = cd.MJDINA(Q).resolve(data, "nuts")
    assert centre(refitted, 1000) == pytest.approx(np.log(1000 * data.times).mean())
    assert centre(cd.MJDINA(Q, published=True), 1000) == 3
    assert centre(cd.MJDINA(Q, priors={"time_intensity_mean": "normal(1, 2)"}), 1000) == 1


def test_warnings_name_items_that_masters_fail_and_a_prior_in_another_unit():
    rng, model = np.random.default_rng(0), cd.MJDINA(Q, published=True)
    [negative] = model.warnings(model.draw_parameters(rng, TRUTH))
    assert '"item4", "item11", "item14", "item17" (a negative' in negative
    milliseconds = model.draw_parameters(rng, TRUTH | {"time_intensity": 9.5})
    assert "Check the unit of the times" in model.warnings(milliseconds)[-1]


def test_the_example_says_that_it_is_simulated(data):
    assert "simulated" in data.notes[0]
    assert data.responses.shape == data.times.shape == data.fixations.shape == (50, 17)
