"""Studies run in this process: their figures, their folder and their refusals."""

import json
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from fits import CASES, Q, fitted, simulated

import cogdiag as cd
from cogdiag.cli.app import main
from cogdiag.studies import replication
from cogdiag.studies.competitors import competitors
from cogdiag.studies.plan import Plan, Task
from cogdiag.studies.simulation import Truth


@cache
def fit_without_residuals():
    """Only without item residuals does a rule's error fall as the root of the persons."""
    model = cd.LLTM(Q, item_residuals=False)
    return cd.fit(model, simulated("lltm").data, method="ml")


@cache
def planned():
    return cd.study(fit_without_residuals(), [100, 400], 80, targets={"rule_difficulty": 0.12})


def files_in(out):
    return {file.name: file.stat().st_mtime_ns for file in out.glob("replications/*-*.json")}


def test_estimates_behave_as_theory_says():
    study, fit = planned(), fit_without_residuals()
    assert study.convergence["converged"].tolist() == [80, 80]
    rules = study.overview.query("parameter == 'rule_difficulty'")
    expected = np.sqrt((fit.parameters()["sd"][:4] ** 2).mean() * 400 / rules["persons"])
    assert ((rules["rmse"] - expected).abs() < 3 * rules["rmse_se"]).all()
    assert ((rules["coverage"] - 0.95).abs() < 3 * rules["coverage_se"]).all()
    assert (study.recovery["bias"].abs() < 4 * study.recovery["bias_se"]).all()
    assert study.sample_size["persons"].tolist() == [400]
    with pytest.raises(cd.InputError, match='Did you mean "ability"'):
        study.smallest_sample({"abilty": 0.5})


def test_person_recovery_is_what_the_fit_expects_of_itself():
    found = (
        planned().person_recovery.query("persons == 400").set_index(["measure", "name"])["value"]
    )
    persons = fitted("lltm", "ml").persons()
    chance = persons["ability_mastery"]
    assert found["rmse", "ability"] == pytest.approx(
        (persons["ability_sd"] ** 2).mean() ** 0.5, 0.03
    )
    assert found["coverage", "ability"] == pytest.approx(0.95, abs=0.01)
    stated = np.maximum(chance, 1 - chance).mean()
    assert found["skill_accuracy", "ability"] == pytest.approx(stated, abs=0.025)


def test_a_replication_is_an_ordinary_fit():
    plan, task = planned().plan, Task(400, 0, 3)
    request = replication.prepare(plan, task)[1]
    fit = cd.fit(request.model, request.data, method="ml", seed=request.seed)
    outcome = json.loads(replication.replicate(plan.text, task))
    for column in ("estimate", "lower", "upper"):
        assert outcome["parameters"][column] == fit.parameters()[column].tolist()


def test_compiled_code_serves_later_replications():
    assert (planned().replications["compile_seconds"] > 0).mean() < 0.15


@pytest.mark.parametrize("preset", CASES)
def test_a_worker_draws_the_same_data_from_the_plans_text(preset):
    model, values = CASES[preset]
    truth = Truth.of(model(), values, 4)
    plan = Plan("recovery", truth, competitors(truth.model, [truth.model]), "nuts", 2, None, 7)
    again = Plan.parse(plan.text)
    assert again.text == plan.text
    here, there, later = (
        replication.prepare(each, task)[1]
        for each, task in [
            (plan, Task(400, 0, 1)),
            (again, Task(400, 1, 1)),
            (plan, Task(400, 0, 2)),
        ]
    )
    assert here.data.fingerprint() == there.data.fingerprint() != later.data.fingerprint()
    assert len({here.seed, there.seed, later.seed}) == 3


def test_a_study_grows_without_repeating_work(tmp_path):
    fit = fitted("lltm", "ml")
    cd.study(fit, 400, 3, out=tmp_path)
    before = files_in(tmp_path)
    damaged = before.popitem()[0]
    (tmp_path / "replications" / damaged).write_text("{")
    grown = cd.study(fit, [400, 100], 5, out=tmp_path)
    assert before.items() < files_in(tmp_path).items()
    at_once = cd.study(fit, [100, 400], 5)
    pd.testing.assert_frame_equal(grown.recovery, at_once.recovery, check_exact=True)


def test_another_run_is_replaced_only_by_force(tmp_path):
    fit = fitted("lltm", "ml")
    cd.study(fit, 400, 2, out=tmp_path)
    before = files_in(tmp_path)
    (tmp_path / "replications" / "notes.txt").write_text("mine")
    with pytest.raises(cd.InputError, match=r"other settings \(seed\)"):
        cd.study(fit, 400, 2, seed=2, out=tmp_path)
    assert files_in(tmp_path) == before
    cd.study(fit, 400, 2, seed=2, out=tmp_path, force=True)
    assert not files_in(tmp_path).keys() & before.keys()
    assert (tmp_path / "replications" / "notes.txt").exists()


def test_failures_are_counted_shown_and_tried_again(tmp_path, monkeypatch):
    fit, calls, estimate = fitted("lltm", "ml"), [], replication.estimate

    def faulty(request, progress):
        calls.append(request)
        if len(calls) == 2:
            raise MemoryError("too large")
        return estimate(request, progress)

    monkeypatch.setattr(replication, "estimate", faulty)
    study = cd.study(fit, 400, 3, out=tmp_path)
    assert study.replications["status"].tolist() == ["converged", "failed", "converged"]
    assert study.convergence["rate"].tolist() == [2 / 3]
    assert "1 of 3 replications failed" in repr(study)
    assert "MemoryError: too large" in (tmp_path / "study.json").read_text()
    assert not cd.study(fit, 400, 3, out=tmp_path).warnings
    assert len(calls) == 4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"persons": []}, "at least one"),
        ({"persons": [400, 1]}, "persons is"),
        ({"replications": 0}, "replications is"),
        ({"replications": 10**6}, "at most"),
        ({"method": "gibbs"}, "method is"),
        ({"kind": "power"}, "kind is"),
        ({"workers": 0}, "workers is"),
        ({"against": ["lltn"]}, 'Did you mean "lltm"'),
        ({"against": [cd.Rasch(items=["other"])]}, "other"),
        ({"targets": {"guessing": 0.1}}, 'measures no "guessing"'),
        ({"targets": {"mastery": 90}}, "accuracy below 1"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(arguments, message, tmp_path):
    with pytest.raises(cd.InputError, match=message):
        cd.study(fitted("lltm", "ml"), **({"persons": 400} | arguments), out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_competitor_may_take_its_items_from_the_data():
    study = cd.study(fitted("lltm", "ml"), 400, 2, against=[cd.Rasch()])
    assert study.recovery.query("model == 'rasch'")["name"].tolist() == [*Q.items, "ability"]


def test_classification_is_as_accurate_as_the_fit_states():
    fit = fitted("dina", "ml")
    found = cd.study(fit, 400, 12).person_recovery.set_index("measure")["value"]
    assert found["profile_accuracy"] == pytest.approx(
        fit.persons()["profile_probability"].mean(), abs=0.04
    )
    assert found["mastery_accuracy"] == pytest.approx(found["skill_accuracy"].mean())


def test_competitors_by_name_share_the_design():
    found = competitors(cd.MJDINA(Q, published=True), ["ho-dina", "MJ-DINA:fixations", "mj-dina"])
    assert list(found) == ["mj-dina", "ho-dina", "mj-dina:fixations", "mj-dina-2"]
    assert found["mj-dina:fixations"].reads == ("responses", "fixations")
    assert all(model.published for model in found.values())
    found = competitors(CASES["gmltm-d"][0](), ["mltm-d", "lltm"])
    assert [len(model.traits) for model in found.values()] == [2, 2, 1]


def test_the_command(tmp_path, capsys, monkeypatch):
    fitted("lltm", "ml").save(tmp_path / "fit.nc")
    out = tmp_path / "out"
    command = ["study", str(tmp_path), "--persons", "100", "400", "--replications", "3"]
    command += ["--workers", "1", "--target", "ability=0.7", "--out", str(out)]
    assert main(command) == 0
    assert "Smallest sample" in capsys.readouterr().out
    recovery = pd.read_csv(out / "recovery.csv")
    assert list(recovery)[:6] == ["persons", "parameter", "name", "bias", "rmse", "coverage"]
    assert recovery["persons"].unique().tolist() == [100, 400]
    assert "Simulation study" in (out / "report.html").read_text()
    assert pd.read_csv(out / "sample_size.csv")["persons"].tolist() == [100]

    monkeypatch.setattr(replication, "estimate", lambda request, progress: 1 / 0)
    assert main([*command, "--force"]) == 3
    assert "6 of 6 replications failed" in capsys.readouterr().out
    assert not (out / "recovery.csv").exists()
    assert "ZeroDivisionError" in (out / "report.html").read_text()
    assert main([*command, "--no-report"]) == 3
    assert not (out / "report.html").exists()
    assert main([*command[:-1], str(tmp_path), "--force"]) == 2
    assert "holds a fit" in capsys.readouterr().err


def test_the_report_answers_the_question_and_keeps_labels_as_text(tmp_path):
    study = planned()
    page = cd.report(study, tmp_path / "study.html").read_text()
    assert "400 persons for an RMSE of 0.12 in rule_difficulty." in page
    assert f"{study.overview['rmse'][0]:.3f}" in page
    line = cd.plots.study_error(study, "rule_difficulty").axes[0].lines[0]
    expected = study.overview.query("parameter == 'rule_difficulty'")["rmse"]
    np.testing.assert_array_equal(line.get_ydata(), expected)

    awkward = replace(study, person_recovery=study.person_recovery.replace("ability", "<i>$x"))
    page = cd.report(awkward, tmp_path / "study.html").read_text()
    assert "&lt;i&gt;$x" in page
    assert "<i>" not in page
