"""A command that writes one table refuses a wrong --out before it does any work."""

import pytest

from cogdiag.cli.app import main
from cogdiag.data.folders import OutputDirectory


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("score fit new.csv --out fit/persons.csv", "is the output of `fit`"),
        ("compare fit --out fit/report.csv", "is the output of `fit`"),
        ("compare fit --out ranking.html", "End its name in .csv"),
        ("diagnose fit --out mastery.xlsx", "End its name in .csv"),
        ("predict fit --q q.csv --out fit", "is a directory"),
    ],
)
def test_a_wrong_out_is_refused(tmp_path, monkeypatch, capsys, command, reason):
    monkeypatch.chdir(tmp_path)
    with OutputDirectory(tmp_path / "fit", "fit").stage() as staging:
        for name in ("fit.nc", "persons.csv", "report.html"):
            (staging / name).touch()
    assert main(command.split()) == 2
    assert reason in capsys.readouterr().err
