"""Log-linear profiles: their density, their defaults, and the answers that they give."""

from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from classification_oracle import compute_log_linear_probabilities
from fits import Q, fitted, simulated

import cogdiag as cd
from cogdiag.models import registry

CASES = Path(__file__).parents[1] / "cases"
ITEMS = {"guessing": 0.15, "slip": 0.1}
NESTED_Q = np.array([[1, 0], [1, 1]] * 4)
"""Under DINA, no response shows the second attribute of a person who lacks the first."""


def rebuild_model(model):
    return registry.build_model(model.name, registry.from_plain(registry.to_plain(model.options())))


def create_data(q, person_count):
    return cd.simulate(cd.DINA(q), person_count, parameters=ITEMS).data


def get_rates(fit):
    return fit.parameters().query("parameter == 'mastery_rate'")


@pytest.mark.parametrize("attribute_count", [1, 2, 3, 6])
def test_probabilities_match_the_oracle(attribute_count):
    model = cd.DINA(np.eye(attribute_count))
    parameters = model.draw_parameters(np.random.default_rng(0), {})
    profiles = np.array(list(product([0, 1], repeat=attribute_count)))
    expected = compute_log_linear_probabilities(parameters, profiles)
    actual = model.profiles.compute_probabilities(parameters, model.structure.maps)
    assert actual == pytest.approx(expected, rel=1e-10)
    assert model.select(parameters, "nuts").shape == (len(model.reported("nuts")),)
    for name in ("mastery_rate", "mastery_rate_lower", "mastery_rate_upper"):
        assert parameters[name] == pytest.approx(expected @ profiles)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "log-linear"),
        ({"published": True}, "saturated"),
        ({"priors": {"class_weight": "dirichlet(0.5)"}}, "saturated"),
        ({"published": True, "profiles": "log-linear"}, "log-linear"),
    ],
)
def test_default_profiles(options, expected):
    for preset in (cd.DINA, cd.DINO, cd.GDINA):
        model = preset(Q, **options)
        assert model.profiles.name == expected
        assert registry.departures(model) == []


def test_a_given_class_weight_implies_saturated_profiles():
    model = cd.simulate(cd.DINA(np.eye(2)), 5, parameters={"class_weight": [1, 2, 3, 4]}).model
    assert model.resolve(create_data(np.eye(2), 5), "nuts").profiles.name == "saturated"
    with pytest.raises(cd.InputError, match="class_weight"):
        cd.simulate(cd.DINA(np.eye(2), profiles="log-linear"), 5, parameters={"class_weight": 1})


@pytest.mark.parametrize(
    ("attribute_count", "person_count", "options", "expected"),
    [
        (3, 40, {}, "saturated"),
        (3, 39, {}, "log-linear"),
        (10, 5120, {}, "saturated"),
        (11, 10_240, {}, "log-linear"),
        (3, 40, {"profiles": "log-linear"}, "log-linear"),
        (3, 39, {"profiles": "saturated"}, "saturated"),
    ],
)
def test_maximum_likelihood_chooses_profiles_by_size(
    attribute_count, person_count, options, expected
):
    q = np.eye(attribute_count)
    model = cd.DINA(q, **options)
    responses = np.zeros((person_count, attribute_count), np.int8)
    data = cd.Assessment(np.arange(person_count).astype(str), model.items, responses)
    resolved = rebuild_model(model).resolve(data, "ml")
    assert resolved.profiles.name == expected
    has_note = any("uses saturated profiles" in note for note in resolved.notes)
    assert has_note == (expected == "saturated" and not options)
    assert repr(rebuild_model(resolved)) == repr(resolved)
    assert repr(rebuild_model(resolved).resolve(data, "nuts")) == repr(model)


def test_unanswered_items_widen_the_bounds_of_a_rate():
    q = np.array([[1, 0], [0, 1], [1, 1]])
    data = create_data(q, 10)
    responses = np.where([False, True, False], -1, data.responses)
    model = cd.DINA(q, profiles="saturated").resolve(replace(data, responses=responses), "nuts")
    weights = {"[00]": 0.1, "[01]": 0.2, "[10]": 0.3, "[11]": 0.4}
    given = {"class_weight": [weights[label] for label in model.structure.class_labels]}
    parameters = rebuild_model(model).draw_parameters(np.random.default_rng(0), given)
    assert parameters["mastery_rate_lower"] == pytest.approx([0.7, 0.4])
    assert parameters["mastery_rate_upper"] == pytest.approx([0.7, 0.7])


@pytest.mark.parametrize("method", ["ml", pytest.param("nuts", marks=pytest.mark.slow)])
def test_an_unidentified_rate_spans_every_split_and_its_verdict_is_undecided(method):
    given = ITEMS | {"attribute_main_effect": [-0.5, 3], "attribute_interaction": 0}
    simulation = cd.simulate(cd.DINA(NESTED_Q), 2000, parameters=given)
    fit = cd.fit(cd.DINA(NESTED_Q), simulation.data, method=method)
    rates, profiles = get_rates(fit), simulation.states["profile"]
    assert rates["upper"].iloc[0] - rates["lower"].iloc[0] < 0.1
    assert rates["lower"].iloc[1] < profiles.all(1).mean() + 0.01
    assert rates["upper"].iloc[1] > (profiles.all(1) | ~profiles[:, 0]).mean() - 0.01

    name = fit.model.attributes[1]
    verdicts = cd.diagnose(fit, undecided=(0.55, 0.6)).mastery.query("skill == @name")["verdict"]
    is_open = fit.persons()[f"{name}_rests_on_prior"].to_numpy()
    assert is_open.mean() > 0.5
    assert set(verdicts[is_open]) == {"undecided"}


def test_only_flexible_profiles_require_identification():
    for profiles in ("log-linear", "saturated", "independent", "higher-order"):
        flags = {skill.requires_identification for skill in cd.DINA(Q, profiles=profiles).skills}
        assert flags == {profiles in ("log-linear", "saturated")}


def test_no_draw_has_a_value_for_each_profile():
    model = cd.DINA(np.vstack([np.eye(16)] * 2))
    parameters = model.draw_parameters(np.random.default_rng(0), {})
    assert max(value.size for value in parameters.values()) == 120
    assert model.space("nuts").size == 64 + 16 + 120 + 2


@pytest.mark.slow
def test_log_linear_maximum_likelihood_lies_between_independent_and_saturated():
    data = simulated("dina").data
    independent, log_linear = (
        cd.fit(cd.DINA(Q, profiles=name), data, method="ml")
        for name in ("independent", "log-linear")
    )
    assert log_linear.converged
    assert log_linear.summary.free_parameters == 32 + 4 + 6
    saturated = fitted("dina", "ml")
    assert independent.summary.loglik < log_linear.summary.loglik < saturated.summary.loglik


@pytest.mark.slow
def test_a_maximum_likelihood_study_spans_both_distributions():
    q = np.vstack([np.eye(3)] * 4)
    given = ITEMS | {"attribute_main_effect": 0, "attribute_interaction": 0.5}
    study = cd.study(cd.DINA(q), [35, 200], 2, parameters=given, method="ml", workers=1)
    parameters = study.recovery.groupby("persons")["parameter"].apply(set)
    assert "attribute_interaction" in parameters[35]
    assert "mastery_rate" in parameters[35] & parameters[200]


@pytest.mark.parametrize(
    ("name", "min_accuracy"),
    [("skewed-mastery", 0.58), pytest.param("ten-attributes", 0.45, marks=pytest.mark.slow)],
)
def test_default_dina_recovers_skewed_mastery(name, min_accuracy):
    fit = cd.fit(cd.DINA(CASES / name / "q.csv"), CASES / name / "responses.csv")
    true_profiles = pd.read_csv(CASES / name / "true_profiles.csv", index_col="person").to_numpy()
    rates, true_rates = get_rates(fit), true_profiles.mean(0)
    profiles = np.array([list(label[1:-1]) for label in fit.persons()["profile"]], dtype=int)
    assert fit.converged, fit.warnings
    assert ((rates["lower"] < true_rates) & (true_rates < rates["upper"])).all()
    assert (profiles == true_profiles).all(1).mean() >= min_accuracy


@pytest.mark.parametrize(
    "name", ["skewed-mastery", pytest.param("ten-attributes", marks=pytest.mark.slow)]
)
def test_maximum_likelihood_recovers_skewed_mastery(name):
    fit = cd.fit(cd.DINA(CASES / name / "q.csv"), CASES / name / "responses.csv", method="ml")
    true_rates = pd.read_csv(CASES / name / "true_profiles.csv", index_col="person").mean()
    np.testing.assert_allclose(get_rates(fit)["estimate"], true_rates, atol=0.09)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("attribute_count", "person_count", "interaction_sd"),
    [(1, 200, 0), (2, 200, 0), (2, 100_000, 0), (4, 100_000, 0), (4, 100_000, 1)],
)
def test_converges_with_few_attributes_and_many_persons(
    attribute_count, person_count, interaction_sd
):
    given = ITEMS | {"attribute_main_effect": 0.5}
    if attribute_count > 1:
        given |= {"attribute_interaction_mean": 0.5, "attribute_interaction_sd": interaction_sd}
    model = cd.DINA(np.vstack([np.eye(attribute_count)] * 3))
    simulation = cd.simulate(model, person_count, parameters=given)
    fit = cd.fit(model, simulation.data)
    rates = get_rates(fit)
    assert fit.converged, fit.warnings
    assert (abs(rates["estimate"] - simulation.parameters["mastery_rate"]) < 4 * rates["sd"]).all()


@pytest.mark.slow
def test_default_dina_converges_on_fraction(real_data):
    fit = cd.fit(
        cd.DINA(real_data / "fraction" / "q.csv"), real_data / "fraction" / "responses.csv"
    )
    assert fit.converged, fit.warnings
