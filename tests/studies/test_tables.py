"""The figures of a study, from outcomes made by hand."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cogdiag.models.base import Reported
from cogdiag.studies import tables
from cogdiag.studies.outcome import Outcome
from cogdiag.studies.sample_size import smallest_sample

ROWS = [Reported("slip", name, "", (j,)) for j, name in enumerate("ab")]


def outcome(estimate, truth=(0.0, 0.0), half=1.0, **more):
    estimate = np.asarray(estimate, float)
    columns = {"estimate": estimate, "lower": estimate - half, "upper": estimate + half}
    return Outcome(parameters={"truth": truth, **columns}, **more)


def test_recovery_by_hand():
    made = [outcome([0.5, 2]), outcome([-0.5, 0]), outcome([3, 1], half=np.nan)]
    first = tables.recovery(made, ROWS).iloc[0]
    assert first["bias"] == pytest.approx(1)
    assert first["rmse"] == pytest.approx(np.sqrt(9.5 / 3))
    assert (first["coverage"], first["no_interval"]) == (pytest.approx(2 / 3), 1)
    pooled = tables.overview(made, ROWS).iloc[0]
    assert pooled[["bias", "rmse", "coverage"]].tolist() == pytest.approx(
        [1, (14.5 / 6) ** 0.5, 0.5]
    )


def test_a_parameter_without_a_true_value_has_no_row():
    made = [outcome([1, 2], truth=(np.nan, 0))] * 2
    assert tables.recovery(made, ROWS)["name"].tolist() == ["b"]
    assert tables.overview(made, ROWS)["bias"].tolist() == [2]


@pytest.mark.parametrize("summarise", [tables.recovery, tables.overview])
def test_monte_carlo_errors_are_the_spread_over_repeated_studies(summarise):
    rng = np.random.default_rng(1)
    shared, own = rng.normal(0.2, 0.6, (300, 80, 1)), rng.normal(0, 0.3, (300, 80, 2))
    found = pd.DataFrame(summarise(list(map(outcome, s)), ROWS).iloc[0] for s in shared + own)
    for name in ("bias", "rmse", "coverage"):
        assert found[f"{name}_se"].mean() == pytest.approx(found[name].std(), rel=0.2)


def test_differences_between_models_are_paired_and_skip_failures():
    def scored(*values):
        failed = Outcome(error="no")
        return [Outcome(scores=[("profile_accuracy", "", v)]) if v else failed for v in values]

    row = tables.person_recovery(scored(0.5, None, 0.8, 0.3), scored(0.6, 0.1, 0.9, None)).iloc[0]
    assert row[["value", "difference", "difference_se"]].tolist() == pytest.approx(
        [1.6 / 3, -0.1, 0]
    )


def answer(rmse, target, se=0.001, rate=1.0):
    sizes = {"model": "m", "persons": [100, 400, 1600]}
    recovery = pd.DataFrame(sizes | {"parameter": "slip", "rmse": rmse, "rmse_se": se})
    easier = recovery.assign(rmse=recovery["rmse"] / 2)
    accuracy = {"measure": "profile_accuracy", "value": 1 - np.array(rmse), "value_se": se}
    conditions = pd.DataFrame(sizes | {"rate": rate})
    both = pd.concat([recovery, easier])
    return smallest_sample(both, pd.DataFrame(sizes | accuracy), conditions, target).iloc[0]


@given(st.floats(0.051, 0.199))
def test_the_size_between_follows_the_square_root_law(wanted):
    for target in ({"slip": wanted}, {"profile": 1 - wanted}):
        found = answer([0.2, 0.1, 0.05], target)
        assert found["interpolated"] == pytest.approx((2 / wanted) ** 2, abs=1.001)
        assert found["persons"] / 4 <= found["interpolated"] <= found["persons"]


def test_the_smallest_sample_is_not_overstated():
    assert answer([0.09, 0.11, 0.05], {"slip": 0.1})["persons"] == 1600
    assert pd.isna(answer([0.2, 0.1, 0.05], {"slip": 0.01})["persons"])
    assert answer([0.2, 0.1, 0.05], {"slip": 0.11})["verdict"] == "met"
    assert "within Monte Carlo" in answer([0.2, 0.1, 0.05], {"slip": 0.11}, se=0.01)["verdict"]
    assert "only 50% converged" in answer([0.2, 0.1, 0.05], {"slip": 0.11}, rate=0.5)["verdict"]
