"""Cutlines and mastery probabilities, against plain oracles and in simulation."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import trait_oracles
from fits import CASES, COMPONENTS, Q, fitted
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq
from scipy.special import expit
from scipy.stats import multivariate_normal

import cogdiag as cd
from cogdiag.cli.app import main
from cogdiag.models.skills import cutline
from cogdiag.models.traits import rules
from cogdiag.persons.calibration import Calibration
from cogdiag.persons.posterior import Persons


def plain_cutline(parameters, skill, level=2 / 3):
    """In `fits.Q` every rule has an item of its own, with weight 1."""
    b = parameters["difficulty"][skill.items, skill.trait]
    if skill.kind == "rule":
        b = (
            parameters["rule_difficulty"][Q.rules.index(skill.name)]
            + parameters["intercept"][skill.trait]
        )
    a = parameters["discrimination"][skill.items, skill.trait]
    return brentq(lambda theta: expit(a * (theta - b)).mean() - level, -40, 40)


def plain_mastery(parameters, skill, responses, level):
    """The midpoint rule on a dense grid whose cells meet at the cutline."""
    sd, cut = parameters["trait_sd"], plain_cutline(parameters, skill, level)
    axes = [np.arange(-7, 7, 0.3) * s for s in sd]
    axes[skill.trait] = cut + 0.02 * (np.arange(-500, 500) + 0.5)
    theta = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, len(sd))
    chance = np.array([trait_oracles.chance(parameters, theta, j) for j in range(16)])
    prior = multivariate_normal(cov=parameters["trait_correlation"] * np.outer(sd, sd)).pdf(theta)
    weights = prior * np.exp(responses @ np.log(chance) + (1 - responses) @ np.log1p(-chance))
    return weights[:, theta[:, skill.trait] > cut].sum(1) / weights.sum(1)


@given(st.integers(0, 10**6), st.integers(1, 30), st.floats(0.01, 0.99))
def test_a_cutline_solves_its_equation(seed, items, level):
    rng = np.random.default_rng(seed)
    slope, difficulty = rng.uniform(0.2, 8, (5, items)), rng.normal(0, 4, (5, items))
    theta = cutline(slope, difficulty, level)[:, None]
    np.testing.assert_allclose(expit(slope * (theta - difficulty)).mean(1), level, atol=1e-8)


def test_flat_curves_put_the_cutline_beyond_everyone():
    flat, difficulty = np.zeros((1, 3)), np.zeros((1, 3))
    assert cutline(flat, difficulty, 0.7) > 40
    assert cutline(flat, difficulty, 0.3) < -40


@pytest.mark.parametrize(
    ("preset", "level", "tolerance", "most_nodes", "error"),
    [
        # A step's error falls as the fourth root of the likelihood's. Fits use these or less.
        ("lltm", 0.7, 1e-12, 10**6, 0.0002),
        ("lltm", 0.7, 1e-6, 10**6, 0.005),
        ("gmltm-d", 0.5, 1e-5, 10**6, 0.005),
        ("gmltm-d", 0.5, 1e-5, 0, 0.02),
    ],
)
def test_mastery_matches_the_oracle(preset, level, tolerance, most_nodes, error, monkeypatch):
    monkeypatch.setattr(rules, "MAX_GRID", most_nodes)
    model, truth = CASES[preset]
    case = cd.simulate(model(), 16, parameters=truth, seed=2)
    draws = {name: value[None] for name, value in case.parameters.items()}
    calibration = Calibration(case.model, case.parameters, draws, tolerance, level)
    columns = case.model.person_columns(Persons(calibration, case.data).expectations())
    for skill in case.model.skills:
        expected = plain_mastery(case.parameters, skill, case.data.responses, level)
        np.testing.assert_allclose(columns[skill.column], expected, atol=error)


def true_mastery(case, skills):
    if "profile" in case.states:
        return case.states["profile"]
    cuts = [plain_cutline(case.parameters, skill) for skill in skills]
    return case.states["traits"][:, [skill.trait for skill in skills]] >= cuts


@pytest.mark.parametrize(
    ("preset", "method", "replications"),
    [
        ("lltm", "ml", 10),
        ("dina", "ml", 10),
        pytest.param("gmltm-d", "nuts", 30, marks=pytest.mark.slow),
        pytest.param("mj-dina", "ml", 10, marks=pytest.mark.slow),
    ],
)
def test_mastery_probabilities_are_calibrated(preset, method, replications):
    """Each replication fits its own sample, so that the cutlines' errors count too."""
    model, truth = CASES[preset]
    stated, real = [], []
    for seed in range(replications):
        if preset == "dina":
            # With equal items the true probabilities take a few values, some near a band's edge,
            # and the band would then select on the sign of the estimation error.
            guessing, slip = np.random.default_rng(seed).uniform(0.08, 0.28, (2, 16))
            truth = truth | {"guessing": guessing, "slip": slip}
        case = cd.simulate(model(), 800, parameters=truth, seed=seed)
        fit = cd.fit(case.model, case.data.take(slice(400)), method=method)
        stated.append(cd.diagnose(fit, case.data.take(slice(400, None))).mastery["probability"])
        real.append(true_mastery(case, fit.calibration.judged_skills)[400:].ravel())
    stated, real = np.concatenate(stated), np.concatenate(real)
    bands = np.digitize(stated, [0.1, 0.3, 0.7, 0.9])
    for band in range(5):
        assert real[bands == band].mean() == pytest.approx(stated[bands == band].mean(), abs=0.04)


def test_cutline_intervals_come_from_the_draws():
    fit = fitted("lltm")
    skills = cd.diagnose(fit, level=0.7).skills
    assert skills["skill"].tolist() == ["ability", "a", "c", "d"]  # the effect of b is negative
    for skill, row in zip(fit.calibration.judged_skills, skills.itertuples(), strict=True):
        cuts = [plain_cutline(fit.draw(d), skill, 0.7) for d in range(4 * fit.summary.draws)]
        expected = np.quantile(cuts, [0.025, 0.5, 0.975])
        np.testing.assert_allclose([row.lower, row.cutline, row.upper], expected, atol=0.02)


def test_verdicts_follow_the_band_and_need_answers():
    fit = fitted("gmltm-d", "ml")
    fit = replace(fit, model=replace(fit.model, published_rules=True, given_level=0.5))
    responses = fit.data.responses.copy()
    responses[0] = -1
    responses[1, Q.weights[:, 2:].any(1)] = -1
    diagnosis = cd.diagnose(fit, replace(fit.data, responses=responses), undecided=(0.4, 0.6))
    silent, half, rest = (diagnosis.mastery[rows] for rows in np.s_[:6, 6:12, 12:])
    assert silent["probability"].max() > 0.6
    assert (silent["verdict"] == "undecided").all() and silent["rests_on_prior"].all()
    assert half["rests_on_prior"].tolist() == [False] * 3 + [True] * 3
    assert ((rest["verdict"] == "master") == (rest["probability"] >= 0.6)).all()
    assert ((rest["verdict"] == "non-master") == (rest["probability"] <= 0.4)).all()
    assert (diagnosis.skills[["master", "undecided", "non-master"]].sum(axis=1) == 400).all()
    assert "threshold on the component's trait" in repr(diagnosis)


def test_attributes_come_with_profile_and_strategy():
    diagnosis = cd.diagnose(fitted("mj-dina", "ml"))
    assert diagnosis.skills["kind"].tolist() == ["attribute"] * 4
    assert "cutline" not in diagnosis.skills
    assert diagnosis.persons["strategy"].nunique() == 4
    stated = diagnosis.mastery.query("skill == 'c'")["probability"]
    np.testing.assert_array_equal(stated, diagnosis.persons["c_mastery"])
    types = ["person", "profile", "strategy"]
    listed = diagnosis.mastery.query("skill == 'c'")[types]
    assert listed.to_numpy().tolist() == diagnosis.persons[types].to_numpy().tolist()


def test_the_command_writes_the_strategy_tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    fit = fitted("mj-dina", "ml")
    fit.save("fit.nc")
    command = ["diagnose", "fit.nc", "--tables", "tables"]
    assert main([*command, "--out", "mastery.csv"]) == 0
    assert list(pd.read_csv("mastery.csv"))[-3:] == ["rests_on_prior", "profile", "strategy"]
    assert len(list(tmp_path.glob("tables/strategy_*.csv"))) == 6
    assert pd.read_csv("tables/attributes.csv")["attribute"].tolist() == list(Q.rules)
    assert pd.read_csv("tables/skills.csv")["skill"].tolist() == list(Q.rules)
    groups = pd.read_csv("tables/strategy_groups.csv").set_index("strategy")["persons"]
    assert groups.to_dict() == fit.persons()["strategy"].value_counts().to_dict()
    assert main(command) == 2


def test_a_printed_label_stays_text():
    diagnosis = cd.diagnose(fitted("lltm"))
    shown = repr(replace(diagnosis, skills=diagnosis.skills.assign(skill="\x1b[31m")))
    assert "\\x1b[31m" in shown and "\x1b" not in shown


def test_an_attribute_that_answers_cannot_reach_rests_on_the_prior():
    fit = fitted("dina", "ml")
    responses = np.where(Q.weights[:, 3] > 0, -1, fit.data.responses)
    mastery = cd.diagnose(fit, replace(fit.data, responses=responses)).mastery
    assert (mastery["rests_on_prior"] == (mastery["skill"] == "d")).all()


def test_a_rule_in_two_components_has_two_names():
    model = cd.MLTMD(Q, COMPONENTS | {"d": ["a", "d"]})
    assert [skill.name for skill in model.skills] == [
        *("first", "first:a", "b"),
        *("second", "c", "second:d"),
        *("d", "d:a", "d:d"),
    ]


def test_a_fit_without_persons_needs_new_ones():
    with pytest.raises(cd.InputError, match="without its persons' data"):
        cd.diagnose(fitted("lltm").without_persons())
