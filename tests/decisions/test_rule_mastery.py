"""Which rules are skills, where their cutlines lie, and at what level."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from fits import Q, fitted, simulated

import cogdiag as cd
from cogdiag.cli.app import main

CASE = Path(__file__).parents[1] / "cases" / "null-rule"


@cache
def fit_null_rule(method):
    return cd.fit(cd.LLTM(CASE / "q.csv"), CASE / "responses.csv", method=method)


def get_cutlines(model, level, **parameters):
    truth = cd.simulate(model, 1, parameters=parameters).parameters
    cutlines = model.cutlines({name: value[None] for name, value in truth.items()}, level)
    return dict(zip((skill.name for skill in model.skills), cutlines["cutline"][0], strict=True))


@pytest.mark.parametrize("method", ["nuts", "ml"])
def test_rule_without_effect_is_no_skill(method):
    fit = fit_null_rule(method)
    diagnosis = cd.diagnose(fit)
    assert diagnosis.level == pytest.approx(2 / 3)
    assert diagnosis.skills["skill"].tolist() == ["ability", "rotate", "mirror"]
    assert fit.persons()["blue_ink_mastery"].isna().all()
    assert cd.score(fit, CASE / "responses.csv")["blue_ink_mastery"].isna().all()
    assert fit.persons()["rotate_mastery"].between(0, 1).all()
    assert any("Not taken for a skill" in note and "blue_ink" in note for note in diagnosis.notes)


@pytest.mark.parametrize("published", [False, True])
def test_no_page_ranks_or_advises_a_rule_without_effect(published, tmp_path):
    data = cd.read_assessment(CASE / "responses.csv").select(None)
    fit = fit_null_rule("ml")
    if published:
        fit = cd.fit(cd.LLTM(CASE / "q.csv", published_rules=True), data, method="ml")
    page = cd.report(fit, tmp_path / "report.html").read_text()
    assert "most often lacking is" in page
    assert "most often lacking is &#34;blue_ink" not in page
    weakest = data.persons[data.responses.sum(1).argmin()]
    person_page = cd.report_person(fit, weakest, tmp_path / "person.html").read_text()
    assert "Practise &#34;rotate" in person_page
    assert "blue_ink" not in person_page


def test_rule_cutline_is_that_of_the_simplest_item_with_the_rule():
    weights = np.array([[0, 5, 0], [1, 5, 0], [3, 5, 0], [0, 7, 0], [1, 7, 1], [3, 5, 1]], float)
    model = cd.LLTM(cd.QMatrix(tuple("uvwxyz"), ("a", "b", "c"), weights))
    cutlines = get_cutlines(model, 2 / 3, rule_difficulty=[0.5, 0.25, 1], intercept=-2)
    baseline = -2 + 5 * 0.25 + np.log(2)
    assert cutlines["a"] == pytest.approx(baseline + 2 * 0.5)
    assert cutlines["b"] == pytest.approx(baseline + 2 * 0.25)
    assert cutlines["c+a"] == pytest.approx(baseline + 1 + 2 * 0.5)
    assert np.isnan(cutlines["c"])


def test_one_hot_coding_changes_no_skill_and_no_cutline(tmp_path):
    plain = fit_null_rule("ml")
    rotate = plain.model.q.weights[:, 0]
    q = replace(plain.model.q, weights=np.column_stack([plain.model.q.weights, 1 - rotate]))
    fit = cd.fit(cd.LLTM(replace(q, rules=(*q.rules, "upright"))), plain.data, method="ml")
    skills, expected = (cd.diagnose(each).skills for each in (fit, plain))
    assert skills["skill"].tolist() == expected["skill"].tolist()
    np.testing.assert_allclose(skills["cutline"], expected["cutline"], atol=0.02)
    page = cd.report(fit, tmp_path).read_text()
    assert "together form the baseline" in page
    assert "1 of the 2 rules clearly adds" in page
    assert "most often lacking is &#34;mirror" in page


def test_combination_is_one_skill_and_must_be_harder_than_the_baseline():
    rows = [[0, 0, 0, 0], [1, 0, 0, 0], [1, 1, 0, 0], [0, 0, 1, 2], [0, 0, 2, 1]] * 4
    q = cd.QMatrix(tuple(map(str, range(20))), ("hint", "carry", "a", "b"), np.array(rows, float))
    truth = {"rule_difficulty": [-2, 0.7, 0.5, 0.5], "intercept": 0, "trait_sd": 1}
    fit = cd.fit(cd.LLTM(q), cd.simulate(cd.LLTM(q), 500, parameters=truth).data, method="ml")
    assert cd.diagnose(fit).skills["skill"].tolist() == ["ability", "a+b"]


def test_constant_q_is_a_model_without_rules():
    assert cd.LLTM(cd.QMatrix(Q.items, ("intercept",), np.ones((16, 1)))).level is None


def test_published_cutline_averages_over_the_items_with_the_rule():
    model = cd.LLTM(Q, published=True)
    effects = np.array([0.5, 1, 0, 0])
    assert model.level == 0.5
    cutline = get_cutlines(model, 0.5, rule_difficulty=effects)["a"]
    difficulties = Q.weights[Q.weights[:, 0] > 0] @ effects
    assert np.mean(1 / (1 + np.exp(difficulties - cutline))) == pytest.approx(0.5)


def test_rules_are_ranked_by_explained_variance(tmp_path):
    q = replace(Q, weights=Q.weights * [1, 1, 0.01, 1])
    fit = cd.fit(cd.LLTM(q), simulated("lltm").data, method="ml")
    assert fit.estimate["rule_difficulty"].argmax() == 2
    skills = cd.diagnose(fit).skills.set_index("skill")
    assert skills["variance_explained"].idxmax() == "d"
    assert "&#34;d&#34; explains the most variance" in cd.report(fit, tmp_path).read_text()


def test_model_without_rules_claims_no_mastery_without_a_level(tmp_path):
    fit = fitted("rasch", "ml")
    assert fit.persons()["ability_mastery"].isna().all()
    assert cd.diagnose(fit).mastery.empty
    assert cd.diagnose(fit, level=0.6).mastery["probability"].between(0, 1).all()
    pages = {
        level: [
            cd.report(fit, tmp_path / "report.html", level=level).read_text(),
            cd.report_person(fit, "1", tmp_path / "person.html", level=level).read_text(),
        ]
        for level in (None, 0.6)
    }
    assert not any("mastered" in page.lower() for page in pages[None])
    assert all("mastered" in page.lower() for page in pages[0.6])


def test_level_of_fit_is_saved_and_report_overrides_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    inputs = [str(CASE / "responses.csv"), "--q", str(CASE / "q.csv"), "--method", "ml"]
    assert main(["fit", "lltm", *inputs, "--level", "0.8", "--no-report", "--out", "fit"]) == 0
    expected = cd.score(fit_null_rule("ml"), CASE / "responses.csv", level=0.8)["rotate_mastery"]
    np.testing.assert_allclose(
        pd.read_csv("fit/persons.csv")["rotate_mastery"], expected, atol=1e-3
    )
    assert main(["score", "fit", inputs[0], "--out", "scores.csv"]) == 0
    np.testing.assert_allclose(pd.read_csv("scores.csv")["rotate_mastery"], expected, atol=1e-3)
    assert main(["report", "fit", "--all-persons", "--level", "0.55", "--out", "pages"]) == 0
    assert "a chance of 55% or better" in next(Path("pages").glob("*.html")).read_text()
    assert main(["fit", "lltm", *inputs, "--level", "1", "--out", "other"]) == 2


def test_page_verdict_must_hold_without_the_process_data(tmp_path):
    fit = fitted("mj-dina", "ml")
    accuracy_only = replace(fit.data, times=None, fixations=None)
    verdicts, plain = (cd.diagnose(fit, new).mastery for new in (None, accuracy_only))
    differs = (verdicts["verdict"] != plain["verdict"]) & (verdicts["verdict"] != "undecided")
    person, skill = verdicts[differs].iloc[0][["person", "skill"]]
    page = cd.report_person(fit, person, tmp_path / "person.html").read_text()
    assert f"The result for {skill}" in page
    expected = ((verdicts["verdict"] == "undecided") | differs)[verdicts["person"] == person].sum()
    assert page.count("○ Not sure") == expected


def test_few_scoring_draws_carry_the_uncertainty_of_a_rule_s_cutline():
    """Many persons fix the items' difficulties, but 16 items leave the rules' effects unsure."""
    truth = {
        "rule_difficulty": [2.5, 2, 2.5, 2],
        "intercept": -3,
        "residual_sd": 1,
        "trait_sd": 1,
    }
    case = cd.simulate(cd.LLTM(Q), 4000, parameters=truth, seed=2)
    fit = cd.fit(case.model, case.data, method="ml")
    assert len(fit.scoring) == 8
    some = case.data.take(slice(50))
    with_all_draws = replace(fit, scoring=np.arange(fit.summary.draws))
    columns = [f"{rule}_mastery" for rule in Q.rules]
    np.testing.assert_allclose(
        cd.score(fit, some)[columns],
        cd.score(with_all_draws, some)[columns],
        atol=0.01,
        equal_nan=False,
    )
