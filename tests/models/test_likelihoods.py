"""The componential likelihoods against plain oracles."""

from dataclasses import replace

import numpy as np
import pytest
import trait_oracles
from fits import COMPONENTS, Q
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import log_expit, logsumexp

import cogdiag as cd
from cogdiag.fitting.target import ModelTarget
from cogdiag.inference.target import log_density
from cogdiag.models.calls import parameters_at
from cogdiag.models.traits import rules
from cogdiag.persons.calibration import Calibration
from cogdiag.persons.posterior import Persons

THREE = {"x": ["a", "b"], "y": ["c"], "z": ["d", "a"]}


def with_gaps(table, share, seed=0):
    return np.where(np.random.default_rng(seed).random(table.shape) < share, -1, table).astype("i1")


def persons_of(case, data):
    draws = {name: value[None] for name, value in case.parameters.items()}
    return Persons(Calibration(case.model, case.parameters, draws, 1e-7), data)


@pytest.mark.parametrize(
    ("model", "share"),
    [
        (cd.Rasch(Q), 0),
        (cd.LLTM(Q, guessing="1/4"), 0.3),
        (cd.LLTM2PL(Q, item_residuals=True), 0),
        (cd.MLTMD(Q, {"x": ["a", "b", "c"], "y": ["c", "d"]}), 0.3),
        (cd.GMLTMD(Q, COMPONENTS), 0),
    ],
)
def test_likelihood_and_scores_match_the_oracle(model, share):
    truth = {"trait_sd": 1.3} if "trait_sd" in model.priors else {}
    case = cd.simulate(model, 12, parameters=truth, seed=3)
    data = replace(case.data, responses=with_gaps(case.data.responses, share))
    loglik, mean = trait_oracles.componential(
        case.parameters, data.responses, 300 if len(model.traits) == 1 else 120
    )
    persons = persons_of(case, data)
    np.testing.assert_allclose(persons.log_likelihood(case.parameters), loglik, atol=1e-5)
    np.testing.assert_allclose(persons.expectations()["traits"], mean, atol=1e-4)


def test_personal_nodes_match_the_oracle(monkeypatch):
    monkeypatch.setattr(rules, "MAX_GRID", 0)
    case = cd.simulate(cd.GMLTMD(Q, THREE), 12, parameters={"discrimination": 1.4}, seed=4)
    data = replace(case.data, responses=with_gaps(case.data.responses, 0.2))
    loglik, mean = trait_oracles.componential(case.parameters, data.responses, 30)
    persons = persons_of(case, data)
    assert isinstance(persons.calibration.rule, rules.PersonalNodes)
    np.testing.assert_allclose(persons.log_likelihood(case.parameters), loglik, atol=0.005)
    np.testing.assert_allclose(persons.expectations()["traits"], mean, atol=0.01)


@pytest.mark.parametrize("share", [0, 0.35])
def test_whitely_matches_the_oracle(share):
    model = cd.MLTM(subtasks=["p", "r"], subtask_q={"r": Q})
    case = cd.simulate(model, 8, parameters={"trait_sd": [0.8, 1.2]}, seed=5)
    parts = {k: with_gaps(t, share, len(k) + ord(k)) for k, t in case.data.subtasks.items()}
    data = replace(case.data, responses=with_gaps(case.data.responses, share), subtasks=parts)
    expected = trait_oracles.whitely(case.parameters, data.responses, list(parts.values()), 60)
    found = persons_of(case, data).log_likelihood(case.parameters)
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_a_perfect_score_on_1300_items_is_inside_the_grid():
    difficulty = np.linspace(-2, 2, 1300)
    model = cd.Rasch(items=range(1300))
    case = cd.simulate(model, 3, parameters={"difficulty": difficulty, "trait_sd": 0.6})
    responses = np.vstack([case.data.responses[:1], np.ones(1300), np.zeros(1300)])
    theta = np.linspace(-10, 10, 4001)
    joint = log_expit((2 * responses - 1)[:, None] * (theta[:, None] - difficulty)).sum(2)
    expected = logsumexp(joint + stats.norm(0, 0.6).logpdf(theta), axis=1) + np.log(0.005)
    persons = persons_of(case, replace(case.data, responses=responses))
    np.testing.assert_allclose(persons.log_likelihood(case.parameters), expected, atol=1e-3)


def test_sampled_traits_have_the_same_item_function():
    case = cd.simulate(cd.GMLTMD(Q, THREE), 1, seed=6)
    model, size = case.model, case.model.space("nuts").size
    target = ModelTarget(model, "nuts", model.observations(case.data), 16, np.zeros(size))
    parameters, y = parameters_at(target.equations, np.full(size, 0.3)), case.data.responses[0]

    def difference(z):
        theta = (parameters["trait_factor"] @ z)[None]
        p = np.array([trait_oracles.chance(parameters, theta, j)[0] for j in range(16)])
        plain = np.log(np.where(y, p, 1 - p)).sum() - z @ z / 2
        return log_density(target.density, np.concatenate([np.full(size, 0.3), z])) - plain

    assert np.ptp([difference(z) for z in np.random.default_rng(0).normal(size=(5, 3))]) < 1e-4


@given(st.lists(st.floats(-3, 3), min_size=6, max_size=6))
def test_difficulty_is_q_times_rule_difficulty_plus_the_intercept(values):
    model = cd.MLTMD(Q, COMPONENTS)
    given_values = {"rule_difficulty": values[:4], "intercept": values[4:]}
    found = model.draw_parameters(np.random.default_rng(0), given_values)["difficulty"]
    for m, columns in enumerate([slice(0, 2), slice(2, 4)]):
        weights = Q.weights[:, columns]
        expected = weights @ values[columns] + values[4 + m] * weights.any(1)
        np.testing.assert_allclose(found[:, m], expected, atol=1e-12)


def test_drawn_responses_have_the_oracle_s_proportions():
    case = cd.simulate(cd.GMLTMD(Q, COMPONENTS), 40_000, seed=7)
    theta, weights = trait_oracles.trait_grid(case.parameters, 40)
    expected = [weights @ trait_oracles.chance(case.parameters, theta, j) for j in range(16)]
    np.testing.assert_allclose(case.data.responses.mean(0), expected, atol=0.01)
