"""Scores are the fit's own, and depend on nothing but the person's answers."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from fits import fitted

import cogdiag as cd
from cogdiag.analysis import scoring
from cogdiag.cli.app import main
from cogdiag.data.assessment import write_assessment
from cogdiag.fitting.folder import write_fit
from cogdiag.persons.calibration import balanced_subset
from cogdiag.persons.posterior import Persons

FAMILIES = ["gmltm-d", "mltm", "dina", "mj-dina"]
partial_data = pytest.mark.filterwarnings("ignore:.*no column for|No .* are given")


def frame(data):
    table = pd.DataFrame(data.responses, columns=list(data.items), index=data.persons)
    return table.reset_index()


def assert_same(found, expected):
    found, expected = found.reset_index(drop=True), expected.reset_index(drop=True)
    pd.testing.assert_frame_equal(found, expected, rtol=0, atol=1e-10)


@pytest.mark.parametrize("preset", FAMILIES)
def test_scoring_the_calibration_sample_writes_persons_csv(preset, tmp_path):
    fit = fitted(preset, "ml")
    write_fit(fit, tmp_path)
    fit.save(tmp_path / "items.nc", persons=False)
    responses, *others = write_assessment(fit.data, tmp_path)
    options = [
        f"--subtask={path.stem[8:]}={path}" if "subtask" in path.stem else f"--{path.stem}={path}"
        for path in others
    ]
    out = tmp_path / "scores.csv"
    assert (
        main(["score", str(tmp_path / "items.nc"), str(responses), *options, f"--out={out}"]) == 0
    )
    assert_same(pd.read_csv(out), pd.read_csv(tmp_path / "persons.csv"))


@pytest.mark.parametrize("preset", FAMILIES)
def test_a_score_ignores_column_order_and_the_other_persons(preset):
    fit = fitted(preset, "ml")
    rows = [17, 3, 250, 9]
    few = fit.data.take(rows).select(fit.data.items[::-1])
    for table in (few.responses, *few.subtasks.values()):
        table[-1] = -1
    scores = cd.score(fit, few)
    assert_same(scores[:-1], fit.persons().iloc[rows[:-1]])
    assert scores.iloc[-1][["person", "answered", "flag"]].tolist() == ["10", 0, "no answers"]


def test_no_rows_are_refused():
    fit = fitted("lltm")
    with pytest.raises(cd.InputError, match="no person to score"):
        cd.score(fit, fit.data.take(slice(0)))


def test_blocks_give_the_scores_of_the_whole(monkeypatch):
    fit = fitted("lltm")
    monkeypatch.setattr(scoring, "block_rows", lambda fit: 150)
    assert_same(cd.score(fit, frame(fit.data)), fit.persons())


def test_absent_items_are_unanswered_and_no_answers_give_the_population():
    fit = fitted("lltm")
    whole = frame(fit.data)[:5].astype(dict.fromkeys(fit.data.items, float)).assign(school="=A")
    whole.loc[4, list(fit.data.items)] = np.nan
    with pytest.warns(UserWarning, match='no column for 2 items .*"i3"'):
        found = cd.score(fit, whole.drop(columns=["i3", "i7"]))
    assert_same(found, cd.score(fit, whole.assign(i3=np.nan, i7=np.nan)))
    assert found["flag"].tolist() == ["partial test"] * 4 + ["no answers"]
    assert found["answered"].tolist() == [14, 14, 14, 14, 0]
    assert found["school"].tolist() == ["=A"] * 5
    population = [0, fit.estimate["trait_sd"][0]]
    np.testing.assert_allclose(
        found.loc[4, ["ability", "ability_sd"]].tolist(), population, atol=0.01
    )


@partial_data
def test_without_a_channel_its_trait_is_less_certain():
    fit = fitted("mj-dina", "ml")
    found = cd.score(fit, replace(fit.data, times=None))
    assert (found["speed_sd"] > fit.persons()["speed_sd"]).all()


def test_subtasks_alone_are_answers():
    fit = fitted("mltm", "ml")
    data = replace(fit.data, responses=np.full_like(fit.data.responses, -1))
    diagnosis = cd.diagnose(fit, data)
    assert (diagnosis.persons["flag"] == "partial test").all()
    assert (diagnosis.mastery["answered"] == 16).all()
    assert diagnosis.skills["master"].min() > 0


@pytest.mark.parametrize("preset", ["lltm", "gmltm-d"])
def test_the_few_scoring_draws_do_as_well_as_all(preset):
    fit = fitted(preset)
    every = fit.draw(np.arange(fit.summary.chains * fit.summary.draws))
    persons = Persons(
        replace(fit.calibration, draws=every, posterior=None), fit.data.take(slice(24))
    )
    for name, column in fit.model.person_columns(persons.expectations()).items():
        np.testing.assert_allclose(fit.persons()[name][:24], column, atol=0.01)


def test_balanced_draws_have_a_better_covariance_than_random_ones():
    rng = np.random.default_rng(0)
    draws = rng.standard_normal((3000, 8)) @ rng.standard_normal((8, 8))

    def error(rows):
        return np.linalg.norm(np.cov(draws[rows].T, ddof=0) - np.cov(draws.T))

    chosen = balanced_subset(np.column_stack([draws, np.ones(3000)]), 64)
    assert len(set(chosen)) == 64
    assert error(chosen) < min(error(rng.choice(3000, 64)) for _ in range(100))


@pytest.fixture
def files(tmp_path, monkeypatch):
    fit = fitted("lltm")
    monkeypatch.chdir(tmp_path)
    fit.save("fit.nc")
    doubt = replace(fit.summary, converged=False, problems=["The chains disagree."])
    replace(fit, summary=doubt).save("bad.nc")
    frame(fit.data).to_csv("new.csv", index=False)
    fit.model.q.to_frame().to_csv("q.csv")
    return tmp_path


@pytest.mark.parametrize(
    "command", ["score {} new.csv", "diagnose {} new.csv", "predict {} --q q.csv --no-residuals"]
)
def test_an_untrusted_fit_says_so_and_exits_3(command, files, capsys):
    for name, status in (("fit.nc", 0), ("bad.nc", 3)):
        assert main([*command.format(name).split(), "--out", "out.csv"]) == status
        assert ("NOT CONVERGED" in capsys.readouterr().out) == bool(status)
        assert ("not converged" in (files / "out.csv").read_text()) == bool(status)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("score fit.nc new.csv --out new.csv", "is an input of this command"),
        ("score . new.csv --out fit.nc", "is an input of this command"),
        ("score fit.nc new.csv --key q.csv --out q.csv", "is an input of this command"),
        ("score fit.nc new.csv --level 1 --out out.csv", 'level is "1.0"'),
        ("score fit.nc absent.csv --out out.csv", "absent.csv"),
        ("score fit.nc q.csv --out out.csv", "has items in its rows"),
        ("diagnose fit.nc --undecided 0.9 0.1", "the lower first"),
        ("diagnose fit.nc --missing 9", "need a file of responses"),
    ],
)
def test_refusals_write_nothing(command, message, files, capsys):
    before = {path: path.read_bytes() for path in files.iterdir()}
    assert main(command.split()) == 2
    assert message in capsys.readouterr().err
    assert {path: path.read_bytes() for path in files.iterdir()} == before


def test_a_fault_in_a_late_block_leaves_no_file(files, monkeypatch, capsys):
    monkeypatch.setattr(scoring, "block_rows", lambda fit: 150)
    with (files / "new.csv").open("a") as file:
        file.write("late" + ",2" * 16 + "\n")
    assert main(["score", "fit.nc", "new.csv", "--out", "out.csv"]) == 2
    assert '"late"' in capsys.readouterr().err
    assert not list(files.glob("*out*")) and not list(files.glob(".partial*"))


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_memory_does_not_grow_with_the_file(files):
    # getrusage would give the peak of this process, which the child inherits.
    peak = "import sys; from cogdiag.cli.app import main; main(sys.argv[1:]); "
    peak += "print(int(open('/proc/self/status').read().split('VmHWM:')[1].split()[0]) // 1024)"
    megabytes = []
    for persons in (1_000_000, 3_000_000):
        write_assessment(cd.simulate(fitted("lltm"), persons).data, files, force=True)
        command = [sys.executable, "-c", peak, "score", "fit.nc", "responses.csv", "--out=out.csv"]
        megabytes.append(int(subprocess.check_output(command).split()[-1]))
    assert megabytes[1] < min(1000, 1.2 * megabytes[0])
