"""Output is whole or absent, spares the user's files, and holds no formulas."""

import csv
import errno
import ntpath
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from cogdiag.data.folders import OutputDirectory, atomic_file
from cogdiag.data.writing import file_name, table_writer, write_table
from cogdiag.errors import InputError


def cells(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def contents(folder):
    return {path.name: path.read_text() for path in folder.glob("[!.]*") if path.is_file()}


def run(folder, names, text="new", force=False, command="fit"):
    with OutputDirectory(folder, command, force).stage() as staging:
        for name in names.split():
            (staging / name).write_text(text)


def test_labels_are_no_formulas_and_numbers_stay_numbers(tmp_path):
    labels = ["=1+1", "@x", "-a", "+b", "-5", "a;=b", None]
    frame = pd.DataFrame({"=h": labels, "x": [-1.5, 0.1, np.nan, 1, 2, 3, 4]})
    write_table(frame, tmp_path / "t.csv")
    first, second = zip(*cells(tmp_path / "t.csv"), strict=True)
    assert first == ("'=h", "'=1+1", "'@x", "'-a", "'+b", "-5", "a;=b", "")
    assert second[:4] == ("x", "-1.5", "0.1", "")
    assert '"a;=b"' in (tmp_path / "t.csv").read_text()


def test_blocks_share_one_header_and_a_named_index_is_written(tmp_path):
    frame = pd.DataFrame({"x": [1, 2, 3]}, index=pd.Index(list("abc"), name="person"))
    with table_writer(tmp_path / "t.csv") as append:
        for block in (frame[:0], frame[:2], frame[2:]):
            append(block)
    assert cells(tmp_path / "t.csv") == [["person", "x"], ["a", "1"], ["b", "2"], ["c", "3"]]


def test_file_names_stay_in_their_folder_and_apart():
    names = [file_name(label) for label in ("../x", "..\\x", "a/b", "a_b", "..", "", "x" * 500)]
    assert len(set(names)) == len(names)
    assert all(Path(name).name == name and name[0] != "." and len(name) < 99 for name in names)


@pytest.mark.parametrize("label", ["CON", "nul", "Aux.1", "COM1", "lpt9.a.b", "COM¹", "PRN."])
def test_file_name_is_not_reserved_on_windows(label):
    assert not ntpath.isreserved(f"{file_name(label)}.html")
    assert file_name(label) != file_name(f"_{label}")


@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "No space left"), KeyboardInterrupt()])
def test_a_failure_leaves_the_earlier_output(tmp_path, failure):
    run(tmp_path, "fit.nc", "old")
    before = sorted(tmp_path.iterdir())
    with pytest.raises(type(failure)), atomic_file(tmp_path / "fit.nc") as path:
        path.write_text("half")
        raise failure
    for folder in (tmp_path, tmp_path / "fresh"):
        with pytest.raises(type(failure)), OutputDirectory(folder, "fit", True).stage() as staging:
            (staging / "fit.nc").write_text("half")
            raise failure
    assert (sorted(tmp_path.iterdir()), contents(tmp_path)) == (before, {"fit.nc": "old"})


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals and resource limits")
@pytest.mark.parametrize(
    ("accident", "status"),
    [("os.kill(os.getpid(), 9)", -9), ("resource.setrlimit(resource.RLIMIT_FSIZE, (9, 9))", 1)],
)
def test_a_kill_or_a_full_disk_leaves_the_earlier_output(tmp_path, accident, status):
    run(tmp_path, "fit.nc report.html", "old")
    script = (
        "import os, pathlib, resource; from cogdiag.data.folders import OutputDirectory\n"
        f"with OutputDirectory(pathlib.Path({str(tmp_path)!r}), 'fit', True).stage() as staging:\n"
        f"    (staging / 'fit.nc').write_text('new'); {accident}\n"
        "    (staging / 'report.html').write_text('new' * 99)"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == status
    assert contents(tmp_path) == {"fit.nc": "old", "report.html": "old"}
    run(tmp_path, "fit.nc", force=True)
    assert contents(tmp_path) == {"fit.nc": "new"}


def test_another_run_needs_force_and_other_files_do_not(tmp_path):
    (tmp_path / "responses.csv").write_text("mine")
    run(tmp_path, "fit.nc report.html", "old")
    with pytest.raises(InputError, match="--force"):
        OutputDirectory(tmp_path, "fit").check()
    run(tmp_path, "fit.nc", force=True)
    assert contents(tmp_path) == {"responses.csv": "mine", "fit.nc": "new"}


def test_force_replaces_neither_the_users_file_nor_one_they_edited(tmp_path):
    run(tmp_path, "responses.csv times.csv", "old")
    (tmp_path / "times.csv").write_text("edited")
    (tmp_path / "q.csv").write_text("mine")
    for name in ("times.csv", "q.csv"):
        with pytest.raises(InputError, match=name):
            run(tmp_path, f"responses.csv {name}", force=True)
        with pytest.raises(InputError, match=name):
            OutputDirectory(tmp_path, "fit", True).check([name])
    run(tmp_path, "responses.csv", force=True)
    assert contents(tmp_path) == {"responses.csv": "new", "times.csv": "edited", "q.csv": "mine"}


def test_a_fit_keeps_the_imported_tables_beside_it(tmp_path):
    run(tmp_path, "responses.csv", "table", command="import")
    run(tmp_path, "fit.nc report.html", "old")
    (tmp_path / "report.html").write_text("of the old fit")
    run(tmp_path, "fit.nc", force=True)
    assert contents(tmp_path) == {"responses.csv": "table", "fit.nc": "new"}


def test_only_a_fit_replaces_a_fit(tmp_path):
    run(tmp_path, "fit.nc", "old")
    run(tmp_path, "recovery.csv", force=True, command="study")
    assert contents(tmp_path) == {"fit.nc": "old", "recovery.csv": "new"}


def test_a_private_file_stays_private(tmp_path):
    path = tmp_path / "t.csv"
    path.touch(0o600)
    write_table(pd.DataFrame({"x": [1]}), path)
    assert path.stat().st_mode & 0o077 == 0


def test_files_and_folders_are_not_confused(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="not a directory"):
        OutputDirectory(tmp_path / "file" / "out", "fit", True).check()
    with pytest.raises(InputError, match="not a file"):
        write_table(pd.DataFrame({"x": [1]}), tmp_path)


def test_concatenated_frames_are_written(tmp_path):
    write_table(pd.concat([pd.DataFrame({"name": [text]}) for text in "ab"]), tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text() == "name\na\nb\n"
