"""No path of an input file reaches a report, an examinee's page or a shared fit."""

from dataclasses import replace

import pytest
from fits import Q, fitted, simulated

import cogdiag as cd
from cogdiag.core.messages import SIMULATED, Message
from cogdiag.fitting import storage

DIRECTORY_NAME = "private directory"


@pytest.fixture(scope="module")
def fit_from_files(tmp_path_factory):
    """A fit whose every input file gives reading notes."""
    directory = tmp_path_factory.mktemp("inputs") / DIRECTORY_NAME
    [responses_path] = cd.write_assessment(simulated("lltm").data, directory)
    tables = {
        "responses.csv": responses_path.read_text(),
        "q.csv": Q.to_frame().assign(description="café au lait").to_csv(),
        "key.csv": "item,key\n" + "".join(f"{item},{j % 2}\n" for j, item in enumerate(Q.items)),
        "components.csv": "component,rule\nall,a\nall,b\nall,c\nall,d\n",
    }
    for name, text in tables.items():
        (directory / name).write_text(f"Exported from {DIRECTORY_NAME}\n{text}", encoding="cp1252")
    data = cd.read_assessment(responses_path, key=directory / "key.csv")
    model = cd.MLTMD(directory / "q.csv", directory / "components.csv")
    fit = cd.fit(model, data, method="ml")
    assert sum("q.csv" in note for note in fit.summary.notes) == 3
    return fit


@pytest.mark.parametrize("is_reloaded", [False, True])
def test_outputs_hold_no_local_path(fit_from_files, is_reloaded, tmp_path):
    fit = fit_from_files
    if is_reloaded:  # the saved model has no `source`, but the notes keep the path
        fit.save(tmp_path / "whole.nc")
        fit = cd.load(tmp_path / "whole.nc")
    fit.save(tmp_path / "shared.nc", persons=False)
    paths = [cd.report(fit, tmp_path), cd.report_person(fit, 1, tmp_path), tmp_path / "shared.nc"]
    for path in paths:
        assert DIRECTORY_NAME.encode() not in path.read_bytes(), path
    assert "Reading the data gave" in paths[0].read_text()


@pytest.mark.parametrize("path", [r"C:\Users\private\q.sav", "/home/private/a: b/q.xlsx#Q"])
def test_path_in_a_shared_fit_of_format_1_is_withheld(path, tmp_path, monkeypatch):
    fit = fitted("lltm", "ml").without_persons()
    notes = [f'{path}: used the missing codes that it declares for "a".']
    with monkeypatch.context() as format_1:
        format_1.setattr(storage, "FORMAT_VERSION", 1)
        replace(fit, summary=replace(fit.summary, notes=notes)).save(tmp_path / "old.nc")
    fit = cd.load(tmp_path / "old.nc")
    assert fit.summary.notes == notes
    fit.save(tmp_path / "shared.nc", persons=False)
    assert b"private" not in (tmp_path / "shared.nc").read_bytes()
    assert b"private" not in cd.report(fit, tmp_path).read_bytes()


def test_privacy_and_the_simulated_label_do_not_depend_on_wording(tmp_path):
    data = simulated("lltm").data
    pages = []
    for note in (
        "These data are simulated, says /private",
        Message(SIMULATED, "note", "Synthetic."),
    ):
        cd.fit(cd.LLTM(Q), replace(data, notes=(note,)), method="ml").save(tmp_path / "fit.nc")
        pages.append(cd.report(cd.load(tmp_path), tmp_path / "page.html").read_text())
    assert ["Simulated data." in page for page in pages] == [False, True]
    assert "/private" not in pages[0]
    assert "Synthetic." in pages[1]
