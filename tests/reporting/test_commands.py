import subprocess
import sys
from pathlib import Path

import pytest
from fits import Q, fitted

import cogdiag as cd
from cogdiag.cli.app import main
from cogdiag.data.assessment import write_assessment

FIT = "fit lltm responses.csv --q q.csv --method ml --out new"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Run a command in a folder with a fit, its responses and its Q; return what it prints."""
    monkeypatch.chdir(tmp_path)
    fit = fitted("lltm", "ml")
    write_assessment(fit.data, tmp_path)
    Q.to_frame().to_csv("q.csv")
    fit.save("fit/fit.nc")
    Path("fit/summary.json").write_text("{}")

    def run(command, status=0):
        assert main(command.split()) == status
        return "".join(capsys.readouterr())

    return run


def test_a_fit_writes_its_report_unless_told_not_to(run):
    run(FIT)
    assert "LLTM: 400 persons, 16 items" in Path("new/report.html").read_text("utf-8")
    run(f"{FIT} --force --no-report")
    assert not Path("new/report.html").exists()


@pytest.mark.parametrize("fault", [MemoryError, KeyboardInterrupt])
def test_a_fault_in_the_report_does_not_lose_the_fit(run, monkeypatch, fault):
    def fail(_):
        raise fault

    monkeypatch.setattr("cogdiag.reporting.of_fit.document", fail)
    assert "there is no report" in run(FIT)
    assert cd.load("new").converged


def test_a_shared_fit_holds_no_person_and_reports_on_others(run):
    run("share fit --out shared.nc")
    assert cd.load("shared.nc").data is None
    run("report shared.nc --out shared.html")
    assert "without its persons' data" in run("report shared.nc --person 7 --out 7.html", 2)
    run("report shared.nc --responses responses.csv --person 7 --out 7.html")
    assert "400 pages" in run("report shared.nc --responses responses.csv --all-persons --out all")
    assert Path("7.html").read_bytes() == Path("all/7.html").read_bytes()


def test_a_comparison_replaces_only_its_own_report(run, comparison, monkeypatch):
    monkeypatch.setattr("cogdiag.analysis.comparison.compare.compare", lambda *_, **__: comparison)
    run("compare fit fit --out ranking.csv")
    assert "ranking.html" in run("compare fit fit --out ranking.csv")
    Path("ranking.html").write_text("mine")
    assert "--force" in run("compare fit fit --out ranking.csv", 2)
    assert Path("ranking.html").read_text() == "mine"


def test_link_writes_its_report_without_loading_jax(run):
    write_assessment(fitted("mltm", "ml").data, ".", force=True)
    command = "link responses.csv --subtask a=subtask_image.csv --subtask b=subtask_match.csv"
    program = "import sys, cogdiag.cli.app as a; sys.exit(a.main() or 'jax' in sys.modules)"
    subprocess.run([sys.executable, "-c", program, *command.split(), "--out", "a"], check=True)
    assert "leans conjunctive" in Path("a/report.html").read_text("utf-8")
    run(f"{command} --out b --no-report")
    assert not Path("b/report.html").exists()


def test_the_rules_demo_says_where_it_wrote(run):
    assert f"Written to {Path('cogdiag-demo/subtasks')}" in run("demo subtasks --no-report")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("report fit --out fit/fit.nc", "no HTML file"),
        ("report fit --all-persons --force --out fit", "folder of their own"),
        ("report fit --person nobody --out a.html", '"nobody"'),
        ("report fit --person 1 --all-persons --out a", "not both"),
        ("report fit --responses responses.csv --out a.html", "Add --person"),
        ("report fit --missing 9 --out a.html", "need a file of responses"),
        ("share fit --out fit/fit.nc", "exists"),
    ],
)
def test_refusals(run, command, message):
    assert message in run(command, 2)
    assert cd.load("fit").data is not None
