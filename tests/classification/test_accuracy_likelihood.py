"""Models of accuracy alone against sums over every profile."""

from itertools import product

import numpy as np
import pytest
from classification_oracle import (
    accuracy_likelihood,
    compute_log_linear_probabilities,
    drawn_states,
    persons_at,
    profiles_given_ability,
    success_by_profile,
)
from hypothesis import given
from hypothesis import strategies as st

import cogdiag as cd
from cogdiag.persons.table import person_table
from cogdiag.studies.examples.assembly import Q

ABILITY = np.linspace(-8, 8, 801)


def population(model, parameters, profiles, classes):
    """(G, P): the joint probability of each ability and profile."""
    density = np.exp(-(ABILITY**2) / 2)[:, None] / np.exp(-(ABILITY**2) / 2).sum()
    if model.profiles.name == "higher-order":
        return density * profiles_given_ability(parameters, profiles, ABILITY)
    if model.profiles.name == "log-linear":
        return density * compute_log_linear_probabilities(parameters, profiles)
    if model.profiles.name == "independent":
        rate = parameters["mastery_rate"]
        return density * np.where(profiles == 1, rate, 1 - rate).prod(1)
    return density * parameters["class_weight"][classes] / np.bincount(classes)[classes]


@pytest.mark.parametrize(
    ("rule", "profiles"),
    [
        ("dina", "higher-order"),
        ("dino", "saturated"),
        ("gdina", "independent"),
        ("dina", "log-linear"),
    ],
)
def test_posteriors_match_sums_over_profiles(rule, profiles):
    model = cd.DINA(Q, rule=rule, profiles=profiles, monotone=False)
    parameters, rng = model.draw_parameters(np.random.default_rng(2), {}), np.random.default_rng(1)
    responses = model.respond(parameters, model.draw_population(parameters, 24, rng), rng)[
        "responses"
    ]
    responses[rng.random(responses.shape) < np.linspace(0, 1, 24)[:, None]] = -1
    data = cd.Assessment(np.arange(24).astype(str), Q.items, responses)
    persons = persons_at(model, parameters, data)
    table, log_likelihood = (
        person_table(persons, data, converged=True),
        persons.log_likelihood(parameters),
    )
    drawn = drawn_states(persons_at(model, parameters, data), 1000, rng)["profile"].mean(0)

    chance, every = success_by_profile(Q.weights, rule, parameters["success"])
    prior = population(model, parameters, every, model.structure.maps.class_of)
    for n, row in table.iterrows():
        joint = prior * accuracy_likelihood(chance, responses[n])
        posterior = joint.sum(0) / joint.sum()
        assert log_likelihood[n] == pytest.approx(np.log(joint.sum()), abs=1e-6)
        mastery = [row[f"{name}_mastery"] for name in Q.rules]
        assert mastery == pytest.approx(posterior @ every, abs=1e-6)
        assert drawn[n] == pytest.approx(mastery, abs=0.07)
        chosen = int(row["profile"].strip("[]"), 2)
        assert row["profile_probability"] == pytest.approx(posterior[chosen], abs=1e-6)
        assert posterior[chosen] == pytest.approx(posterior.max(), abs=1e-6)
        if model.traits:
            assert row["ability"] == pytest.approx(ABILITY @ joint.sum(1) / joint.sum(), abs=1e-5)

        likeliest = ((chance[:, None] == chance).all(-1) @ posterior).argmax()
        alike = every[(chance == chance[likeliest])[:, responses[n] >= 0].all(1)]
        marks = [row[f"{name}_rests_on_prior"] for name in Q.rules]
        assert marks == (alike.min(0) != alike.max(0)).tolist()


def test_the_papers_profiles_fall_into_eleven_classes():
    sizes = cd.MJDINA(Q).structure.maps.class_size
    assert (len(sizes), sizes.max()) == (11, 20)
    assert "32 profiles fall into 11 classes" in cd.MJDINA(Q).notes[0]
    assert cd.DINA(np.eye(3)).notes == ()


@given(
    st.lists(st.integers(1, 15), min_size=1, max_size=6),
    st.sampled_from(["dina", "dino", "gdina"]),
)
def test_classes_are_the_profiles_with_equal_chances(rows, rule):
    q = np.array([[int(bit) for bit in f"{row:04b}"] for row in rows])
    q = q[:, q.any(0)]
    matrix = cd.QMatrix(tuple("abcdef"[: len(q)]), tuple("wxyz"[: q.shape[1]]), q)
    structure = cd.DINA(matrix, rule=rule).structure
    maps = structure.maps
    cells, profiles = success_by_profile(q, rule, np.arange(len(maps.item)))
    assert (maps.cell.T[maps.class_of] == cells).all()
    assert len(np.unique(cells, axis=0)) == len(maps.class_size) == len(set(structure.class_labels))
    for p, k in product(range(len(profiles)), range(q.shape[1])):
        weaker = p & ~(1 << k)
        for upper, lower in zip(cells[p].astype(int), cells[weaker].astype(int), strict=True):
            assert upper == lower or lower in maps.below[upper]
