import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from cogdiag.cli.app import main
from cogdiag.condensation import ranking
from cogdiag.condensation.api import link
from cogdiag.condensation.regression import estimate_parameters
from cogdiag.data.assessment import write_assessment
from cogdiag.studies.examples.subtasks import TRUTH, subtasks


@pytest.fixture
def arguments(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_assessment(subtasks(1).data, tmp_path)
    return [
        *("link", "responses.csv", "--out", "out"),
        *("--subtask", "infer_rule=subtask_infer_rule.csv"),
        *("--subtask", "pick_answer=subtask_pick_answer.csv"),
    ]


def test_example_is_recovered():
    result = link(subtasks(1).data)
    endpoints = result.endpoints()[:2]
    true_rule = result.ranking().set_index("rule").loc["conjunctive"]
    assert (
        true_rule["loss_diff"] <= true_rule["diff_se"]
    )  # the rules that contain it can tie with it
    assert result.lean.direction == "conjunctive"
    assert (
        np.abs(endpoints["estimate"] - [TRUTH["guessing"], TRUTH["application"]])
        < 3 * endpoints["sd"]
    ).all()
    assert "simulated" in result.summary()


def test_command_writes_what_the_library_returns(arguments, tmp_path, capsys):
    assert main(arguments) == 0
    assert "The task leans conjunctive" in capsys.readouterr().out
    written = pd.read_csv("out/coefficients.csv")
    assert ",".join(written.columns) == "rule,term,estimate,sd,lower,upper"
    result = link(subtasks(1).data)
    pd.testing.assert_frame_equal(written, result.coefficients())
    assert json.loads((tmp_path / "out/summary.json").read_text())["best"] == result.best
    names = {path.stem for path in (tmp_path / "out").glob("*.csv")}
    assert names == {"coefficients", "collinearity", "endpoints", "items", "patterns", "ranking"}


def test_unconverged_refit_marks_every_table(arguments, tmp_path, monkeypatch, capsys):
    def estimate_with_failure(design, *arguments, **options):
        actual = estimate_parameters(design, *arguments, **options)
        return replace(actual, converged=design.rule != "compensatory")

    monkeypatch.setattr(ranking, "estimate_parameters", estimate_with_failure)
    assert main([*arguments, "--no-report"]) == 3
    assert 'A refit of "compensatory" without a fold' in capsys.readouterr().out
    assert json.loads((tmp_path / "out/summary.json").read_text())["converged"] is False
    for name in ("coefficients", "endpoints", "items", "patterns", "ranking"):
        assert not pd.read_csv(f"out/{name}.csv")["converged"].any()
    result = link(subtasks(1).data)
    assert "NOT CONVERGED" in repr(result)
    assert not result.predict({"infer_rule": [1], "pick_answer": [1]})["converged"].any()


def test_overwriting_output_requires_force(arguments, capsys):
    assert main(arguments) == 0
    assert main(arguments) == 2
    assert "--force" in capsys.readouterr().err
    assert main([*arguments, "--force"]) == 0


def test_predict_option_applies_missing_value_codes(arguments, tmp_path):
    (tmp_path / "a.csv").write_text("person,x,y\n007,1,0\n008,1,-99\n")
    (tmp_path / "b.csv").write_text("person,y,x\n008,1,0\n007,1,1\n")
    new = ["--predict", "pick_answer=b.csv", "--predict", "infer_rule=a.csv"]
    assert main([*arguments, *new]) == 2
    assert not (tmp_path / "out").exists()
    assert main([*arguments, *new, "--missing", "-99"]) == 0
    actual = pd.read_csv("out/predictions.csv", dtype={"person": str}).set_index(["person", "item"])
    cells = [("007", "x"), ("007", "y"), ("008", "x"), ("008", "y")]
    expected = [TRUTH["application"], TRUTH["guessing"], TRUTH["guessing"], np.nan]
    assert np.allclose(actual["predicted"][cells], expected, atol=0.03, equal_nan=True)


def test_identical_subtasks_are_named_and_nothing_is_written(arguments, tmp_path, capsys):
    assert main([*arguments, "--subtask", "again=subtask_infer_rule.csv"]) == 2
    assert '"again" is identical to subtask "infer_rule"' in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_subtask_name_is_escaped_in_terminal_and_csv(arguments, capsys):
    arguments[-1] = "+[/bold]\x1b[31m=subtask_pick_answer.csv"
    assert main([*arguments, "--composite-scale", "logit"]) == 0
    stdout = capsys.readouterr().out
    assert "+[/bold]\\x1b[31m" in stdout and "\x1b" not in stdout
    assert "'+[/bold]\x1b[31m" in set(pd.read_csv("out/coefficients.csv")["term"])
