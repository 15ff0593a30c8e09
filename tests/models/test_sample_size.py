"""Maximum likelihood on too few data is not a trustworthy fit."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from fits import Q

import cogdiag as cd
from cogdiag.cli.app import main
from cogdiag.fitting.sample_size import list_sample_size_problems

CASE = Path(__file__).parents[1] / "cases" / "five-persons"


def test_five_persons_exit_with_status_3_and_the_reason(tmp_path):
    arguments = ["fit", "dina", CASE / "responses.csv", "--q", CASE / "q.csv", "--out", tmp_path]
    assert main([*map(str, arguments), "--method", "ml", "--no-report"]) == 3
    problem = json.loads((tmp_path / "summary.json").read_text())["problems"][0]
    assert "too few data" in problem
    assert "from 5 persons" in problem
    assert pd.read_csv(tmp_path / "persons.csv")["flag"].str.contains("not converged").all()


@pytest.mark.parametrize(
    ("person_count", "answer_count", "parameter_count", "is_trusted"),
    [(5, 200, 4, False), (30, 40, 41, False), (60, 200, 201, True), (200, 2, 201, False)],
)
def test_persons_and_observations_both_count(
    person_count, answer_count, parameter_count, is_trusted
):
    responses = np.full((300, 200), -1, np.int8)
    responses[:person_count, :answer_count] = 1
    data = cd.Assessment(np.arange(300), tuple(map(str, range(200))), responses)
    assert (not list_sample_size_problems(data, parameter_count)) == is_trusted


@pytest.mark.parametrize(("guessing", "is_trusted"), [(0.1, True), (0.5, False)])
def test_weakly_measured_mastery_rates_in_a_small_sample_are_not_trusted(guessing, is_trusted):
    truth = {"guessing": guessing, "slip": 0.1, "class_weight": 1}
    case = cd.simulate(cd.DINA(Q), 100, parameters=truth)
    fit = cd.fit(case.model, case.data, method="ml")
    assert fit.converged == is_trusted
    assert is_trusted or "mastery rate of" in fit.summary.problems[0]
