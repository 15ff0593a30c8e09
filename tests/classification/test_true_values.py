"""A simulation's true values are the ones that generated its data."""

import numpy as np
import pytest
from fits import Q, fitted

import cogdiag as cd


@pytest.mark.parametrize(
    ("preset", "given", "message"),
    [
        (cd.DINA, {"attribute_main_effect": [1, 2]}, r"shape \(4,\)"),
        (cd.DINA, {"attribute_interaction": np.ones((4, 4))}, r"shape \(6,\)"),
        (cd.DINA, {"class_weight": [1, 2, 3]}, r"shape \(16,\)"),
        (cd.DINA, {"class_weight": 0}, "all zero"),
        (cd.DINA, {"success": 0.5, "mastery_rate": 0.9}, "can't be set"),
        (cd.DINA, {"guessing": 0.2, "item_intercept": 1.0}, "contradicts"),
        (cd.JRTDINA, {"person_correlation": 0.5, "person_covariance": np.eye(2)}, "contradicts"),
        (cd.JRTDINA, {"time_variance": 4, "time_precision": 2}, "not both"),
    ],
)
def test_values_that_cannot_generate_the_data_are_refused(preset, given, message):
    with pytest.raises(cd.InputError, match=message):
        cd.simulate(preset(Q), 5, parameters=given)


def test_given_interactions_are_reported_with_their_own_moments():
    parameters = cd.simulate(cd.DINA(Q), 5, parameters={"attribute_interaction": 0.7}).parameters
    assert parameters["attribute_interaction_mean"] == pytest.approx([0.7])
    assert parameters["attribute_interaction_sd"] == pytest.approx([0])


def test_derived_values_follow_from_a_fits_estimate():
    fit = fitted("dina")
    wrong_rates = fit.estimate | {"mastery_rate": np.zeros(4)}
    for simulation in (
        cd.simulate(fit, 50_000),
        cd.simulate(fit.model, 50_000, parameters=wrong_rates),
    ):
        truth = simulation.parameters
        assert truth["mastery_rate"] == pytest.approx(
            simulation.states["profile"].mean(0), abs=0.01
        )
        odds = truth["guessing"] / (1 - truth["guessing"])
        assert truth["item_intercept"] == pytest.approx(np.log(odds))
