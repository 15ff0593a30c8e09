"""The GMLTM-D paper's fit statistics, as published and as its Stan programs give them."""

import pandas as pd
import pytest
from fits import published

import cogdiag as cd

PRESETS = {"lltm": "lltm", "mltm": "mltm-d", "gmltm": "gmltm-d"}


@pytest.mark.parametrize(
    ("name", "rmsr", "bias", "outside", "reliability"),
    [
        ("lltm", 0.095, 0.385, 16, [0.83]),
        ("mltm", 0.091, 0.230, 14, [0.79, 0.44]),
        ("gmltm", 0.026, -0.010, 2, [0.74, 0.45]),
    ],
)
def test_table_2_and_its_summaries(real_data, reference, name, rmsr, bias, outside, reliability):
    fit = published(real_data / "analogy", PRESETS[name])
    # The table is rounded to 0.01, which leaves little room for noise in GMLTM-D's wide intervals.
    check = cd.check(fit, replicates=4000 if name == "gmltm" else 1000)
    table = pd.read_csv(reference / "analogy_table2.csv")
    ours = check.items[["expected_lower", "expected", "expected_upper", "observed"]].to_numpy()
    theirs = table[[f"{name}_{column}" for column in ("lo", "eap", "hi", "dobs")]].to_numpy()
    assert ours == pytest.approx(theirs, abs=0.01)
    values = check.statistics.set_index("statistic")["value"]
    assert values["rmsr"] == pytest.approx(rmsr, abs=0.001)
    assert values["bias"] == pytest.approx(bias, abs=0.015)
    assert abs(check.items["flag"].sum() - outside) <= 1
    assert cd.reliability(fit).marginal["estimate"].tolist() == pytest.approx(reliability, abs=0.01)


def test_waic_is_the_paper_s_and_loo_ranks_gmltm_d_first(real_data):
    table = cd.compare([published(real_data / "analogy", PRESETS[name]) for name in PRESETS]).table
    assert table["model"].tolist() == ["gmltm-d", "mltm-d", "lltm"]
    assert (table["loo_verdict"] == "reliable").all()
    for known in ([10317.4, 10758.6, 10777.5], [10321.5, 10760.0, 10776.2]):
        assert table["waic_conditional"].tolist() == pytest.approx(known, abs=10)
