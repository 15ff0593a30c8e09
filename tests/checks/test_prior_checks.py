from dataclasses import replace

import numpy as np
import pytest
from fits import CASES, Q, simulated

import cogdiag as cd
from cogdiag.analysis.channels import channel_tables

QUICK = {"replicates": 100}


@pytest.mark.parametrize(
    "preset",
    [p if p in ("mltm", "mj-dina") else pytest.param(p, marks=pytest.mark.slow) for p in CASES],
)
def test_every_model(preset):
    case = simulated(preset)
    found = cd.check_priors(case.model, case.data, **QUICK)
    assert set(found.statistics["channel"]) == set(channel_tables(case.data))
    assert np.isfinite(found.statistics[["lower", "median", "upper", "observed"]]).all(axis=None)
    assert found.items["observed"].tolist() == pytest.approx(case.data.responses.mean(0))


def test_agrees_with_the_integral_and_rules_out_other_data():
    model = cd.LLTM(Q, published=True, priors={"rule_difficulty": "normal(2, 0.001)"})
    found = cd.check_priors(model, simulated("lltm").data, **QUICK)
    nodes, weights = np.polynomial.hermite_e.hermegauss(30)
    chance = 1 / (1 + np.exp(2 * Q.weights.sum(1)[:, None] - nodes)) @ weights / weights.sum()
    assert found.items["median"].to_numpy() == pytest.approx(chance, abs=0.008)
    assert found.items["flag"].all()
    assert any("rule out the mean proportion correct" in line for line in found.findings)


def test_needs_no_data_and_warns_of_priors_that_make_extreme_items():
    found = cd.check_priors(cd.LLTM(replace(Q, weights=10 * Q.weights), published=True), **QUICK)
    assert found.statistics["observed"].isna().all()
    assert not found.statistics["flag"].any()
    assert "extreme items" in found.findings[1]
