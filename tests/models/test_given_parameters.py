"""A simulation's true values are those that generated its data."""

from dataclasses import replace

import numpy as np
import pytest
from fits import COMPONENTS, Q, fitted

import cogdiag as cd


def get_truth(model, **parameters):
    return cd.simulate(model, 2, parameters=parameters).parameters


@pytest.mark.parametrize(
    ("model", "parameters", "message"),
    [
        (cd.LLTM(Q), {"rule_difficulty": [[1, 2], [3, 4]]}, "has shape"),
        (cd.LLTM(Q), {"rule_difficulty": [1, 2]}, "has shape"),
        (cd.MLTMD(Q, COMPONENTS), {"discrimination": np.ones((2, 16))}, "has shape"),
        (cd.LLTM(Q), {"trait_factor": 2}, "is none of"),
        (cd.LLTM(Q), {"residual_score": 1}, "is none of"),
        (cd.LLTM(Q, item_residuals=False), {"difficulty": np.arange(16)}, "differs by up to"),
        (cd.LLTM(Q), {"difficulty": np.arange(16), "residual": 0}, "differs by up to"),
    ],
)
def test_inconsistent_or_misshaped_values_are_refused(model, parameters, message):
    with pytest.raises(cd.InputError, match=message):
        get_truth(model, **parameters)


@pytest.mark.parametrize("shape", [(4,), (4, 1), (1, 4)])
def test_rule_difficulties_generate_the_difficulties_with_no_residual(shape):
    effects = np.array([0.5, -1, 2, 0.25])
    truth = get_truth(cd.LLTM(Q), rule_difficulty=effects.reshape(shape), intercept=-1)
    np.testing.assert_allclose(truth["rule_difficulty"], effects)
    np.testing.assert_allclose(truth["difficulty"][:, 0], Q.weights @ effects - 1, atol=1e-12)
    assert truth["residual_sd"] == 0


def test_given_difficulties_are_split_into_rules_and_residuals():
    difficulty = np.linspace(-2, 2, 16) ** 3
    truth = get_truth(cd.LLTM(Q), difficulty=difficulty)
    np.testing.assert_allclose(truth["difficulty"][:, 0], difficulty, atol=1e-12)
    np.testing.assert_allclose(Q.weights.T @ truth["residual"], 0, atol=1e-9)


def test_an_estimate_serves_as_the_true_values():
    fit = fitted("lltm")
    truth = get_truth(fit.model, **fit.estimate)
    for name in ("rule_difficulty", "difficulty", "residual", "trait_sd"):
        np.testing.assert_allclose(truth[name], fit.estimate[name], atol=1e-9)


def test_constant_column_is_given_as_a_rule_or_as_the_intercept():
    q = replace(Q, rules=("one", *Q.rules), weights=np.column_stack([np.ones(16), Q.weights]))
    as_rule = get_truth(cd.LLTM(q), rule_difficulty=[-1, 1, 2, 3, 4])
    as_intercept = get_truth(cd.LLTM(q), rule_difficulty=[1, 2, 3, 4], intercept=-1)
    for truth in (as_rule, as_intercept):
        np.testing.assert_allclose(
            truth["difficulty"][:, 0], Q.weights @ [1, 2, 3, 4] - 1, atol=1e-12
        )
