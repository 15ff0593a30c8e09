"""`cogdiag fit` and `cogdiag demo`, as a user runs them."""

import json
import signal
import subprocess
import sys
import time

import pandas as pd
import pytest
from fits import Q, fitted, simulated

from cogdiag.cli.app import main
from cogdiag.data.assessment import write_assessment
from cogdiag.data.writing import write_table

COMMAND = ["fit", "lltm", "responses.csv", "--q", "q.csv", "--no-report", "--out", "out"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_assessment(simulated("lltm").data, tmp_path)
    write_table(Q.to_frame(), tmp_path / "q.csv")
    return tmp_path


def summary(folder):
    return json.loads((folder / "summary.json").read_text())


def test_the_command_writes_what_the_api_returns(folder, capsys):
    assert main(COMMAND) == 0
    assert "Converged" in capsys.readouterr().out
    written = summary(folder / "out")
    assert (written["model"], written["persons"], written["converged"]) == ("lltm", 400, True)
    assert set(written["seconds"]) == {"compile", "estimate", "total"}
    table = pd.read_csv(folder / "out/parameters.csv")
    assert (
        ",".join(table)
        == "parameter,name,component,estimate,sd,lower,upper,ess,rhat,prior_sensitivity"
    )
    assert table["estimate"].tolist() == pytest.approx(
        fitted("lltm").parameters()["estimate"], rel=1e-12
    )
    persons = pd.read_csv(folder / "out/persons.csv")
    assert list(persons)[:4] == ["person", "answered", "ability", "ability_sd"]


def test_the_order_of_rows_and_columns_changes_nothing(folder):
    pd.read_csv("responses.csv", index_col=0).iloc[::-1, ::-1].to_csv("responses.csv")
    assert main(COMMAND) == 0
    table = pd.read_csv(folder / "out/parameters.csv")
    assert table["estimate"].tolist() == pytest.approx(
        fitted("lltm").parameters()["estimate"], rel=1e-12
    )


def test_an_untrustworthy_fit_says_so_everywhere(folder, capsys):
    assert main([*COMMAND, "--draws", "20"]) == 3
    assert "NOT CONVERGED" in capsys.readouterr().out
    assert summary(folder / "out")["converged"] is False
    assert summary(folder / "out")["warnings"]
    for name in ("parameters", "persons"):
        assert (pd.read_csv(folder / f"out/{name}.csv")["flag"] == "fit not converged").all()


def test_another_run_is_replaced_only_with_force(folder, capsys):
    assert main([*COMMAND, "--method", "ml"]) == 0
    assert main(COMMAND) == 2
    assert "--force" in capsys.readouterr().err
    assert summary(folder / "out")["method"] == "ml"
    assert main([*COMMAND, "--force"]) == 0
    assert summary(folder / "out")["method"] == "nuts"


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["--help"], 0),
        (["fit", "--help"], 0),
        ([*COMMAND, "--component", "x=a,zz"], 2),
        ([*COMMAND, "--chains", "0"], 2),
        ([*COMMAND[:2], "q.csv", *COMMAND[3:]], 2),
        (["score", "q.csv", "responses.csv", "--out", "out"], 2),
        (["check", "q.csv"], 2),
        (["compare", "q.csv", "responses.csv"], 2),
        (["report", "q.csv", "--out", "out"], 2),
    ],
)
def test_help_and_refusals_do_not_load_jax(arguments, status, folder):
    script = (
        "import sys; from cogdiag.cli.app import main; "
        "status = main(sys.argv[1:]); sys.exit(99 if 'jax' in sys.modules else status)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, text=True
    )
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    assert not (folder / "out").exists()


def test_ctrl_c_stops_sampling_and_leaves_no_result(folder):
    # A shell's background jobs inherit an ignored SIGINT, so listen as a terminal's job does.
    script = (
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); "
        "from cogdiag.cli.app import run; run()"
    )
    command = [sys.executable, "-c", script, *COMMAND, "--draws", "400000"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert any("Sampling" in line for line in process.stderr)
        time.sleep(0.2)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
        assert "Traceback" not in process.stderr.read()
    assert not list(folder.glob("out/*"))


@pytest.mark.parametrize(
    "example", ["analogies", "subtasks", pytest.param("assembly", marks=pytest.mark.slow)]
)
def test_a_demo_runs_and_says_that_it_is_simulated(example, folder, capsys):
    assert main(["demo", example]) == 0
    assert "simulated" in capsys.readouterr().out
    made = folder / "cogdiag-demo" / example
    assert "simulated" in (made / "README.txt").read_text()
    assert "simulated" in (made / "report.html").read_text()
    assert (made / "responses.csv").exists()
