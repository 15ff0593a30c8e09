"""Files as their owners saved them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from cogdiag.data.importing import ImportPlan, import_trials
from cogdiag.data.reading import read_assessment, read_q, read_scores


@pytest.mark.parametrize(
    ("name", "folder", "by_position"),
    [("analogy.rda", "analogy", True), ("ecpe_item_data.dat", "ecpe", False)],
)
def test_the_same_responses_as_the_clean_folder(real_data, name, folder, by_position):
    items = read_q(real_data / folder / "q.csv").items
    raw = read_assessment(real_data / "raw" / name, by_position=by_position).select(items)
    clean = pd.read_csv(real_data / folder / "responses.csv")
    assert_array_equal(raw.responses, clean[list(items)])


def test_every_clean_table_reads_as_pandas_reads_it(real_data):
    for path in real_data.glob("*/q*.csv"):
        assert_array_equal(read_q(path).weights, pd.read_csv(path, index_col=0))
    for path in real_data.glob("*/q.csv"):
        times = path.with_name("times.csv")
        data = read_assessment(
            path.with_name("responses.csv"), times=times if times.exists() else None
        )
        data = data.select(None)
        assert_array_equal(data.responses, pd.read_csv(data.source, index_col=0).fillna(-1))
        if times.exists():
            expected = pd.read_csv(times, index_col=0)
            assert_array_equal(data.times, expected.where(expected > 0))


def test_real_valued_scores_wide_and_long(real_data):
    folder = real_data / "weather_judgments"
    wide = read_scores(folder / "responses.csv", {"subtask_a": folder / "subtask_a.csv"})
    path = folder / "long.csv"
    long = read_scores(path, {"subtask_a": path}, columns={"response": "conjunction"})
    order = [long.items.index(item) for item in wide.items]
    assert_array_equal(long.composite[:, order], wide.composite)
    assert_array_equal(long.subtasks["subtask_a"][:, order], wide.subtasks["subtask_a"])


def test_letters_with_their_key(real_data):
    answers, key = real_data / "raw/hci_semicolon.csv", real_data / "raw/hci_key.csv"
    expected = pd.read_csv(answers, sep=";") == pd.read_csv(key)["key"].to_numpy()
    assert_array_equal(read_assessment(answers, key=key).select(None).responses, expected)


def test_q_on_the_third_sheet(real_data):
    q = read_q(real_data / "raw/dtmr.xlsx")
    assert (len(q.items), q.items[0], q.rules) == (27, "1", ("ru", "pi", "app", "mc"))


def test_spss_codes(real_data):
    data = read_assessment(real_data / "raw/spss_missings.sav", key={"mc": 2}).select(None)
    assert (data.items, data.responses[:, 0].tolist()) == (("mc",), [1, 0, -1, -1] * 3)


def test_eyelink_trial_report(real_data, tmp_path):
    plan = ImportPlan(
        item=["book_name", "page"],
        columns={"response": "answer", "key": "correct_answer", "time": "RT"},
        drop={"correct_answer": ["-99"]},
    )
    imported = import_trials(real_data / "raw/sbsat_trial_report.csv", plan)
    imported.write(tmp_path)
    for name in ("responses.csv", "times.csv", "fixations.csv"):
        ours, theirs = (pd.read_csv(folder / name) for folder in (tmp_path, real_data / "sbsat"))
        pd.testing.assert_frame_equal(ours, theirs, check_exact=True)
    assert imported.rows - imported.ledger["rows"].sum() == 95 * 20


def test_eyelink_fixation_report(real_data):
    path = real_data / "raw/gazer_fixation_report.xls"
    columns = {"response": "StimSlide.ACC", "time": "StimSlide.RT"}
    data = import_trials(
        path, ImportPlan(["Target"], columns, drop={"Condition": ["practice"]})
    ).data
    rows = pd.read_csv(path, sep="\t", dtype=str).query("Condition != 'practice'")
    counts = rows.groupby(["RECORDING_SESSION_LABEL", "Target"]).size().unstack()
    assert_array_equal(data.fixations, counts.loc[data.persons, list(data.items)])
    assert np.nansum(data.fixations) == len(rows)


def test_tobii_samples(real_data):
    data = import_trials(real_data / "raw/tobii_decimal_comma.tsv").data
    assert (data.items, data.fixations.tolist()) == (("Augenblicke.jpg",), [[4]])
