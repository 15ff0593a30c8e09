"""`Assessment` validates arrays of every dtype, and `select` detects respelled items."""

import numpy as np
import pandas as pd
import pytest

from cogdiag import Assessment, InputError, read_assessment

ITEMS = [f"item{number}" for number in range(1, 21)]
WORD_ITEMS = ["add fractions", "borrow one", "common denominator", "reduce answer"]


def make_assessment(responses=((0, 1), (1, -1)), **tables):
    return Assessment(["p", "r"], ["a", "b"], responses, **tables)


def select_partial(labels, items):
    responses = np.random.default_rng(0).integers(2, size=(30, len(labels)))
    frame = pd.DataFrame(responses, columns=labels).rename_axis("person").reset_index()
    return read_assessment(frame).select(items, partial=True)


@pytest.mark.parametrize(
    ("value", "dtype"),
    [(9, np.int8), (-2, np.int8), (255, np.uint8), (257, int), (0.5, float), (np.nan, float)],
)
def test_non_binary_response_is_refused(value, dtype):
    table = np.array([[0, 1], [value, 0]], dtype)
    with pytest.raises(InputError, match=f'responses: person "r" has {value} for item "a"'):
        make_assessment(table)
    with pytest.raises(InputError, match=rf'subtasks\["image"\]: person "r" has {value}'):
        make_assessment(subtasks={"image": table})


@pytest.mark.parametrize(
    ("channel", "value"),
    [("times", value) for value in (0, -1, np.inf)]
    + [("fixations", value) for value in (-1, 1.5, np.inf)],
)
def test_invalid_time_or_count_is_refused(channel, value):
    with pytest.raises(InputError, match=f'{channel}: person "r" has {value} for item "b"'):
        make_assessment(**{channel: [[1, np.nan], [2, value]]})


def test_invalid_time_is_located_in_a_late_chunk():
    times = np.ones((70_000, 2))
    times[-1, 0] = 0
    with pytest.raises(InputError, match='person "69999" has 0 for item "a"'):
        Assessment(range(len(times)), ["a", "b"], np.zeros(times.shape, np.int8), times)


def test_absent_item_is_missing_in_tables_of_any_dtype():
    counts = np.array([[0, 3], [1, 2]])
    data = make_assessment(fixations=counts, subtasks={"image": np.eye(2)})
    data = data.select(["a", "b", "unasked"], partial=True)
    assert np.isnan(data.fixations[:, 2]).all()
    assert (data.subtasks["image"][:, 2] == -1).all()


@pytest.mark.parametrize(
    ("labels", "items"),
    [
        ([*ITEMS[:2], *(f"item_{number}" for number in range(3, 21))], ITEMS),
        ([*ITEMS[:2], *(f"Q{number}" for number in range(3, 21)), "female"], ITEMS),
        ([ITEMS[0], *(f"{item}_correct" for item in ITEMS[1:6])], ITEMS),
        ([f"item{number:02}" for number in range(1, 21)], ITEMS),
        (["add fractions", "borrow.one", "common.denominater", "reduce.answer"], WORD_ITEMS),
    ],
)
def test_respelled_items_are_refused(labels, items):
    with pytest.raises(InputError, match=r"match only \d+ of .* another spelling .* Rename"):
        select_partial(labels, items)


@pytest.mark.parametrize(
    "other_labels",
    [
        ["female", "treated", "passed", "free_lunch"],
        [f"school{number}" for number in range(1, 21)],
        ["site3", "site4", "site5"],
        [f"item{number}" for number in range(21, 60)],
    ],
)
def test_subset_with_covariates_or_new_items_is_accepted(other_labels):
    data = select_partial([*ITEMS[:2], *other_labels], ITEMS)
    assert (data.responses >= 0).any(axis=0).sum() == 2


def test_one_respelled_item_gives_a_warning():
    assert "Did you mean" in select_partial([*ITEMS[:-1], "item_20"], ITEMS).warnings[-1]
