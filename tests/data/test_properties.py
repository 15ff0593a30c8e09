"""No result depends on how a table was laid out, and no damage gives a foreign error."""

import contextlib
import os

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import rdata
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from cogdiag.data import cells, delimited, table
from cogdiag.data.assessment import Assessment, write_assessment
from cogdiag.data.hints import Hints
from cogdiag.data.importing import import_trials
from cogdiag.data.labels import fold
from cogdiag.data.reading import (
    read_assessment,
    read_components,
    read_q,
    read_scores,
    stream_assessment,
)
from cogdiag.data.responses import Request
from cogdiag.errors import InputError

EFFORT = int(os.environ.get("COGDIAG_FUZZ", "1"))
seeds = st.integers(0, 2**32)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("files")


def random_assessment(rng, persons, items):
    shape = (len(persons), len(items))
    times = np.where(rng.random(shape) < 0.2, np.nan, rng.lognormal(2, 1, shape).round(4))
    counts, subtask = rng.poisson(9, shape).astype(float), rng.integers(-1, 2, shape, dtype=np.int8)
    responses = rng.integers(-1, 2, shape)
    responses[0] = rng.integers(0, 2, len(items))
    return Assessment(persons, items, responses, times, counts, {"part": subtask})


def save(data, values, path, rng):
    """Write one table in a random order, layout, dialect and encoding."""
    frame = pd.DataFrame(values, index=data.persons, columns=data.items).astype(float)
    frame = frame.mask(frame < 0).iloc[
        rng.permutation(len(frame)), rng.permutation(len(data.items))
    ]
    if rng.random() < 0.3:
        frame = frame.melt(ignore_index=False, var_name="item", value_name="value")
    frame = frame.reset_index()
    separator = rng.choice(list(",;\t "))
    frame.iloc[:, rng.permutation(frame.shape[1])].to_csv(
        path,
        index=False,
        sep=separator,
        decimal=rng.choice(list(".,")),
        na_rep=rng.choice(["NA", ".", "NaN", "" if separator != " " else "NA"]),
        encoding=rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
        lineterminator=rng.choice(["\n", "\r\n", "\r"]),
    )
    return path


def assert_same(found, data):
    found = found.select(data.items)
    found = found.take(found.persons.get_indexer(data.persons))
    assert found.fingerprint() == data.fingerprint()
    assert_array_equal(found.times, data.times)
    assert_array_equal(found.fixations, data.fixations)
    assert_array_equal(found.subtasks["part"], data.subtasks["part"])


@settings(max_examples=80 * EFFORT)
@given(seeds)
def test_order_separator_encoding_and_layout_change_nothing(folder, seed):
    rng = np.random.default_rng(seed)
    person, item = (
        rng.choice(["00{}", "Zoë {}", "p{}", "{}"]),
        rng.choice(["Item {}", "é{}", "i{}"]),
    )
    persons = [person.format(n) for n in range(rng.integers(1, 90))]
    data = random_assessment(rng, persons, [item.format(j) for j in range(rng.integers(2, 7))])
    found = read_assessment(
        save(data, data.responses, folder / "r.csv", rng),
        times=save(data, data.times, folder / "t.csv", rng),
        fixations=save(data, data.fixations, folder / "f.csv", rng),
        subtasks={"part": save(data, data.subtasks["part"], folder / "s.csv", rng)},
    )
    assert_same(found, data)


awkward = st.text("=+-@'\",;\t\n|<>[]$é学 a1.", min_size=1, max_size=6).filter(
    lambda t: t == t.strip()
)
labels = st.lists(awkward, min_size=2, max_size=5, unique_by=fold)


@settings(max_examples=80 * EFFORT)
@given(labels, labels, seeds)
def test_what_is_written_reads_back(folder, persons, items, seed):
    data = random_assessment(np.random.default_rng(seed), persons, items)
    responses, times, counts, part = write_assessment(data, folder, force=True)
    found = read_assessment(responses, times=times, fixations=counts, subtasks={"part": part})
    assert (found.persons.tolist(), found.items) == (persons, data.items)
    assert_same(found, data)


@pytest.mark.parametrize("rows", [1, 64, 1000])
@pytest.mark.parametrize("ids", [True, False])
def test_blocks_add_up_to_the_whole(write, monkeypatch, rows, ids):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 200)
    lines = [f"p {n}," * ids + f"{n % 2},{'9' * (n % 7 == 0)},{20 + n % 3}" for n in range(150)]
    lines[100:104] = ["," * (2 + ids)] * 4
    path = write("\n".join(["id," * ids + "a,b,age", *lines, *lines[100:104] * 30]))
    whole = read_assessment(path, missing=9).select(["b", "a"])
    blocks = stream_assessment(path, Request(Hints(missing=("9",))), rows=rows)
    blocks = [block.select(["b", "a"]) for block in blocks]
    assert max(len(block.persons) for block in blocks) <= rows
    assert_array_equal(np.concatenate([block.responses for block in blocks]), whole.responses)
    pd.testing.assert_frame_equal(pd.concat([block.extras for block in blocks]), whole.extras)
    assert blocks[-1].notes == whole.notes


@pytest.mark.parametrize(
    ("last", "message"),
    [("P3,1,0", 'row 152: person "P3" appears twice'), ("x,1,9", 'row 152: person "x", item "b"')],
)
def test_blocks_are_refused_like_the_whole(write, monkeypatch, last, message):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 200)
    path = write("\n".join(["id,a,b", *(f"p{n},1,0" for n in range(150)), last]))
    with pytest.raises(InputError, match=message):
        for block in stream_assessment(path, rows=40):
            block.select(["a", "b"])


def test_threads_and_unmerged_ids_change_nothing(folder, monkeypatch):
    monkeypatch.setattr(table, "_WORTH_THREADS", 1)
    monkeypatch.setattr(table, "_WORTH_MERGING", 1)
    monkeypatch.setattr(cells, "_ROWS_IN_CACHE", 50)
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 999)
    persons = [f"p{n}" for n in range(300)]
    data = random_assessment(np.random.default_rng(0), persons, ["a", "b", "c"])
    responses, times, counts, part = write_assessment(data, folder, force=True)
    found = read_assessment(responses, times=times, fixations=counts, subtasks={"part": part})
    assert_same(found, data)


def test_blocks_with_a_second_table():
    blocks = list(
        stream_assessment(np.eye(3), Request(times=np.arange(1, 10).reshape(3, 3)), rows=2)
    )
    assert [block.times[:, 0].tolist() for block in blocks] == [[1, 4], [7]]


FRAME = pd.DataFrame({"person": [1.0, 2.0, 3.0], "a": [1.0, 0.0, 1.0], "b": [0.0, 1.0, np.nan]})
READERS = [
    lambda path: read_assessment(path).select(None),
    lambda path: [block.select(["a", "b"], partial=True) for block in stream_assessment(path)],
    lambda path: read_assessment(FRAME, times=path, missing=9).select(["a", "b"]),
    lambda path: read_assessment(path, fixations=FRAME, by_position=True).select(["a", "b"]),
    lambda path: read_assessment(FRAME, key=path).select(None),
    lambda path: read_scores(path, {"s": path}),
    read_q,
    read_components,
    import_trials,
]
NAMES = "person item response key time rule component a b age TOI AOI FixationIndex CURRENT_FIX_X"
VALUES = "0 1 0 1 2 9 -1 0.5 1,5 1e999 NA . A TRUE x \" ' =1 é \0x"
WORDS = [*NAMES.split(), *VALUES.split(), "", "", " "]


def read_in_every_way(path, readers=READERS):
    for reader in readers:
        with contextlib.suppress(InputError):
            reader(path)


@pytest.mark.parametrize("seed", range(4 * EFFORT))
def test_random_tables_give_only_our_own_errors(tmp_path, seed):
    rng = np.random.default_rng(seed)
    for _ in range(50):
        width, separator = rng.integers(1, 5), rng.choice(list(",;\t "))
        pool = rng.choice(WORDS, rng.integers(1, 8)).tolist() + ["0", "1"] * rng.integers(3)
        rows = [rng.choice(pool, width).tolist() for _ in range(rng.integers(5))]
        header = rng.permutation([*NAMES.split(), ""])[:width].tolist()
        header[:2] = ["person", "item"][: width * (rng.random() < 0.3)] or header[:2]
        text = "\n".join(separator.join(row) for row in [header] * (rng.random() < 0.7) + rows)
        (tmp_path / "f.csv").write_text(text, encoding="utf-8")
        read_in_every_way(tmp_path / "f.csv")


WRITERS = {
    "f.csv": lambda path: FRAME.to_csv(path, index=False),
    "f.txt": lambda path: FRAME.to_csv(path, sep="\t", encoding="utf-16"),
    "f.xlsx": lambda path: FRAME.to_excel(path, index=False),
    "f.sav": lambda path: pyreadstat.write_sav(FRAME, path),
    "f.dta": lambda path: FRAME.to_stata(path, write_index=False),
    "f.parquet": lambda path: FRAME.to_parquet(path),
    "f.rds": lambda path: rdata.write_rds(path, FRAME),
}


@pytest.mark.parametrize("name", WRITERS)
def test_damaged_files_give_only_our_own_errors(tmp_path, name):
    path, rng = tmp_path / name, np.random.default_rng(0)
    WRITERS[name](path)
    assert read_assessment(path).responses.shape == (3, 2)
    sound = np.fromfile(path, dtype=np.uint8)
    for _ in range(40 * EFFORT):
        damaged = sound[
            : rng.choice([len(sound), rng.integers(1, len(sound))], p=[0.7, 0.3])
        ].copy()
        damaged[rng.integers(len(damaged), size=2)] = rng.integers(256, size=2)
        damaged.tofile(path)
        read_in_every_way(path, [READERS[0], read_q])
