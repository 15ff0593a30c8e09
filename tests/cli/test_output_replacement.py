"""Which existing files each command and Python writer replaces, with and without `force`."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest
from fits import Q, fitted, simulated

import cogdiag as cd
from cogdiag.cli.app import main
from cogdiag.data.provenance import MANIFEST_NAME

FILE_COMMANDS = {
    "score": "score fit.nc responses.csv",
    "diagnose": "diagnose fit.nc",
    "predict": "predict fit.nc --q q.csv --no-residuals",
    "compare": "compare fit.nc fit.nc --no-report",
}
DIRECTORY_COMMANDS = {
    "import": "import long.csv --item-column item --response-column correct --out",
    "simulate": "simulate fit.nc --persons 20 --out",
    "demo": "demo subtasks --no-report --out",
    "fit": "fit lltm responses.csv --q q.csv --method ml --no-report --out",
    "link": "link parts/responses.csv --subtask a=parts/subtask_image.csv "
    "--subtask b=parts/subtask_match.csv --no-report --out",
    "audit": "audit lltm responses.csv --q q.csv --out",
    "check": "check fit.nc --out",
    "diagnose": "diagnose fit.nc --tables",
    "report": "report fit.nc --responses few/responses.csv --all-persons --out",
    "study": "study fit.nc --persons 400 --replications 2 --workers 1 --no-report --out",
}


def run_command(command):
    return main(command.split())


def read_files(directory):
    paths = (path for path in Path(directory).rglob("*") if path.name != MANIFEST_NAME)
    return {path: path.read_bytes() for path in paths if path.is_file()}


def downgrade_manifest(directory):
    """Rewrite the manifest as version 0.2.0 wrote it: hashes only, without a fit's report."""
    path = Path(directory, MANIFEST_NAME)
    hashes = {name: entry["sha256"] for name, entry in json.loads(path.read_text()).items()}
    if "fit.nc" in hashes:
        hashes.pop("report.html", None)
    path.write_text(json.dumps(hashes))


@pytest.fixture(scope="module", autouse=True)
def cached_analyses():
    """Every command here analyses the same fit, so each slow analysis runs once."""
    fit = fitted("lltm", "ml")
    results = {
        "compare": cd.compare([fit, fit]),
        "check": cd.check(fit, persons=100),
        "reliability": cd.reliability(fit, persons=100),
    }
    with pytest.MonkeyPatch.context() as patch:
        for name, result in results.items():
            patch.setattr(cd, name, Mock(return_value=result))
        yield


@pytest.fixture(scope="module")
def template_directory(tmp_path_factory):
    """The commands' inputs, and each directory command's output under its name."""
    directory, fit = tmp_path_factory.mktemp("template"), fitted("lltm", "ml")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(directory)
        fit.save("fit.nc")
        cd.write_assessment(fit.data, ".")
        Path(MANIFEST_NAME).unlink(missing_ok=True)
        cd.write_assessment(fit.data.take(slice(3)), "few")
        cd.write_assessment(simulated("mltm").data, "parts")
        Q.to_frame().to_csv("q.csv")
        Path("long.csv").write_text("person,item,correct\np,a,1\np,b,0\nr,a,0\nr,b,1\n")
        for name, command in DIRECTORY_COMMANDS.items():
            assert run_command(f"{command} {name}") == 0
    return directory


@pytest.fixture(autouse=True)
def working_directory(template_directory, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(template_directory, tmp_path / "work"))


@pytest.mark.parametrize("name", FILE_COMMANDS)
def test_file_command_replaces_only_its_own_output(name):
    command, output_path = f"{FILE_COMMANDS[name]} --out", Path("out.csv")
    assert run_command(f"{command} out.csv") == run_command(f"{command} out.csv") == 0
    expected = output_path.read_text()

    output_path.write_text(f"{expected}edit")
    assert run_command(f"{command} out.csv") == 2
    assert output_path.read_text().endswith("edit")
    assert run_command(f"{command} out.csv --force") == 0
    assert output_path.read_text() == expected

    Path(MANIFEST_NAME).unlink()  # version 0.2.0 recorded no single file
    assert run_command(f"{command} out.csv") == 2
    other_commands = [other for key, other in FILE_COMMANDS.items() if key != name]
    for is_recorded in (False, True):
        for other in other_commands:
            assert run_command(f"{other} --out out.csv --force") == 2, is_recorded
        assert run_command(f"{command} out.csv --force") == 0


@pytest.mark.parametrize("name", FILE_COMMANDS)
def test_file_command_never_replaces_data_or_directory_outputs(name):
    Path("link.csv").symlink_to("long.csv")
    files = read_files(".")
    for path in files:
        assert run_command(f"{FILE_COMMANDS[name]} --out {path} --force") == 2, path
    assert read_files(".") == files


@pytest.mark.parametrize(
    ("name", "is_old_manifest"),
    [(name, False) for name in DIRECTORY_COMMANDS]
    + [(name, True) for name in ("import", "simulate", "audit", "report")],
)
def test_force_keeps_other_commands_output(name, is_old_manifest):
    for other in DIRECTORY_COMMANDS.keys() - {name}:
        if (name, other) == ("link", "demo"):
            continue  # see test_demo_results_can_be_refitted
        if is_old_manifest:
            downgrade_manifest(other)
        files = read_files(other)
        assert run_command(f"{DIRECTORY_COMMANDS[name]} {other} --force") in (0, 2)
        assert files.items() <= read_files(other).items(), other


@pytest.mark.parametrize("is_old_manifest", [False, True])
@pytest.mark.parametrize("name", DIRECTORY_COMMANDS)
def test_force_replaces_the_same_commands_output(name, is_old_manifest):
    if is_old_manifest:
        downgrade_manifest(name)
    command = f"{DIRECTORY_COMMANDS[name]} {name}"
    assert run_command(command) == (0 if name == "study" else 2)
    assert run_command(f"{command} --force") == 0


@pytest.mark.parametrize("is_old_manifest", [False, True])
@pytest.mark.parametrize("name", ["import", "simulate"])
def test_fit_writes_beside_a_data_set(name, is_old_manifest):
    if is_old_manifest:
        downgrade_manifest(name)
    files, command = read_files(name), f"{DIRECTORY_COMMANDS['fit']} {name}"
    assert run_command(command) == run_command(f"{command} --force") == 0
    assert files.items() <= read_files(name).items()


def test_demo_results_can_be_refitted():
    responses = Path("demo/responses.csv").read_bytes()
    assert run_command(f"{DIRECTORY_COMMANDS['link']} demo --force") == 0
    assert run_command("demo --method ml --no-report --out analogies") in (0, 3)
    assert run_command(f"{DIRECTORY_COMMANDS['fit']} analogies") == 2
    assert run_command(f"{DIRECTORY_COMMANDS['fit']} analogies --force") == 0
    assert run_command("demo --method ml --no-report --out analogies --force") == 2
    assert Path("demo/responses.csv").read_bytes() == responses


def test_force_never_replaces_an_input(capsys):
    files = read_files(".")
    assert run_command("simulate lltm --q simulate/q.csv --persons 9 --out simulate --force") == 2
    assert "is an input" in capsys.readouterr().err
    assert read_files(".") == files


def test_fit_keeps_the_users_table_beside_a_saved_fit():
    Path("persons.csv").write_text("person,age\n1,9\n")
    assert run_command(f"{DIRECTORY_COMMANDS['fit']} . --force") == 2
    assert Path("persons.csv").read_text() == "person,age\n1,9\n"


def test_fit_keeps_scores_in_its_directory():
    assert run_command("score fit responses.csv --out fit/scores.csv") == 0
    assert run_command(f"{DIRECTORY_COMMANDS['fit']} fit --force") == 0
    assert Path("fit/scores.csv").exists()


def test_report_in_a_fit_directory_belongs_to_that_fit():
    assert run_command("report fit --out fit") == 0
    downgrade_manifest("fit")
    assert run_command("report fit --out fit") == 0
    assert run_command("report fit.nc --out fit --force") == 2
    assert run_command("report fit --person 1 --out fit/report.html --force") == 2
    assert run_command(f"{DIRECTORY_COMMANDS['fit']} fit --force") == 0
    assert not Path("fit/report.html").exists()


def test_report_needs_force_for_another_html_file():
    command = "report fit.nc --person 1 --out notes.html"
    Path("notes.html").write_text("notes")
    assert run_command(command) == 2
    assert Path("notes.html").read_text() == "notes"
    assert run_command(f"{command} --force") == run_command(command) == 0


def test_rewritten_page_stays_in_its_set():
    assert run_command("report fit.nc --person 1 --out report") == 0
    assert run_command(f"{DIRECTORY_COMMANDS['report']} report --force") == 0


def test_python_writers_follow_the_same_rules():
    fit, simulation = fitted("lltm", "ml"), simulated("lltm")
    files = read_files(".")
    for write in (
        lambda: simulation.write("import", force=True),
        lambda: simulation.write("simulate"),
        lambda: cd.write_assessment(simulation.data, ".", force=True),
        lambda: cd.write_assessment(cd.read_assessment("few/responses.csv"), "few", force=True),
        lambda: fit.save("responses.csv"),
        lambda: fit.save("fit"),
        lambda: fit.save("fit.nc", persons=False),
    ):
        with pytest.raises(cd.InputError):
            write()
    assert read_files(".") == files
    simulation.write("simulate", force=True)
    fit.save("fit.nc")


@pytest.mark.parametrize(
    "command",
    [f"{DIRECTORY_COMMANDS['import']} new", "audit lltm responses.csv --q q.csv", "--help"],
)
def test_output_survives_an_ascii_terminal(command):
    Q.to_frame().add_prefix("θ", axis="columns").assign(θa=1).to_csv("q.csv")
    process = subprocess.run(
        [sys.executable, "-m", "cogdiag", *command.split()],
        env=os.environ | {"PYTHONIOENCODING": "ascii"},
        capture_output=True,
    )
    assert process.returncode == 0, process.stderr
