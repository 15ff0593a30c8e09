"""The classical item statistics, and what the audit finds in the answers."""

from dataclasses import replace

import numpy as np
import pytest
from fits import Q, simulated
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.sparse.csgraph import connected_components

import cogdiag as cd
from cogdiag.models.audit import classical, responses


def test_statistics_match_plain_ones_across_blocks(monkeypatch):
    monkeypatch.setattr(classical, "_CELLS_AT_ONCE", 1000)
    case = simulated("mj-dina")
    gaps = np.random.default_rng(0).random(case.data.responses.shape) < 0.8
    data = replace(
        case.data,
        responses=np.where(gaps, -1, case.data.responses),
        times=np.where(gaps[::-1], np.nan, case.data.times),
    )
    table = cd.audit(case.model, data).items
    y = np.where(gaps, np.nan, data.responses)
    for j, row in table.iterrows():
        own, others = y[~gaps[:, j], j], np.delete(y[~gaps[:, j]], j, axis=1)
        paired = ~np.isnan(others).all(1)
        rest = stats.pearsonr(own[paired], np.nanmean(others[paired], axis=1))
        share = stats.binomtest(int(own.sum()), len(own)).proportion_ci(method="wilson")
        expected = [len(own), own.mean(), *share, rest.statistic, *rest.confidence_interval()]
        for values in (np.log(data.times[~gaps[::-1, j], j]), data.fixations[:, j]):
            expected += [values.mean(), *stats.ttest_1samp(values, 0).confidence_interval()]
        assert row.tolist()[1:] == pytest.approx(expected, abs=1e-9)


@given(st.integers(0, 10**6), st.integers(1, 60), st.integers(1, 70), st.floats(0.005, 0.1))
def test_linked_groups_are_the_connected_components(seed, persons, items, share):
    seen = np.random.default_rng(seed).random((persons, items)) < share
    data = cd.Assessment(range(persons), list(map(str, range(items))), seen.astype(np.int8) - 1)
    label = connected_components(seen.T @ seen)[1]
    expected = {tuple(np.flatnonzero(label == each)) for each in label[seen.any(0)]}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(classical, "_CELLS_AT_ONCE", 7 * items)
        assert {
            tuple(np.flatnonzero(g)) for g in responses.find_linked_item_groups(data)
        } == expected


def changed(change):
    data = simulated("lltm").data
    answers = data.responses.copy()
    change(answers)
    return replace(data, responses=answers)


def found_in(data):
    return {f.kind: f.names for f in cd.audit(cd.LLTM(Q), data).findings}


@pytest.mark.parametrize(("last", "expected"), [(8, {"unlinked_booklets": ("i0", "i8")}), (9, {})])
def test_one_common_item_links_booklets(last, expected):
    def booklets(y):
        y[:200, last:] = y[200:, :8] = -1

    assert found_in(changed(booklets)) == expected


def test_constant_and_miskeyed_items():
    def spoil(y):
        y[:, 2], y[:, 5] = 1, 1 - y[:, 5]

    assert found_in(changed(spoil)) == {"constant_items": ("i2",), "reversed_items": ("i5",)}


def test_the_design_is_judged_on_the_answered_items():
    def unanswered(y):
        y[:, Q.weights[:, 3] > 0] = -1

    found = found_in(changed(unanswered))
    assert (found["unused_rules"], len(found["unanswered_items"])) == (("d",), 6)


def test_a_fit_carries_the_findings():
    def booklets(y):
        y[:200, 8:] = y[200:, :8] = -1

    model, data = cd.LLTM(Q), changed(booklets)
    [finding] = cd.audit(model, data).findings
    assert str(finding) in cd.fit(model, data, method="ml").warnings
