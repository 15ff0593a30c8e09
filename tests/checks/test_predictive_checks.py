"""The checks stay quiet on a true model, and catch a false one."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from fits import CASES, fitted, simulated
from hypothesis import given
from hypothesis import strategies as st

import cogdiag as cd
from cogdiag.analysis.channels import channel_tables
from cogdiag.analysis.checks.population import Design
from cogdiag.analysis.checks.tails import Contrast
from cogdiag.persons.posterior import Persons

QUICK = {"replicates": 100}


def alarms(check):
    return set(check.verdicts["check"][check.verdicts["alarm"]])


def refit(preset, **tables):
    case = simulated(preset)
    return cd.fit(case.model, replace(case.data, **tables), method="ml")


@pytest.mark.parametrize("preset", CASES)
def test_every_model_by_both_methods(preset):
    for method in ("nuts", "ml"):
        fit = fitted(preset, method)
        check = cd.check(fit, **QUICK)
        channels = set(channel_tables(fit.data))
        assert set(check.item_fit["channel"]) == set(check.persons["channel"]) == channels
        assert len(alarms(check)) <= 1, check
        assert check.item_fit["flag"].mean() < 0.1
        assert check.items["observed"].tolist() == pytest.approx(fit.data.responses.mean(0))
        assert check.scores["expected"].sum() == pytest.approx(len(fit.data.persons))
        values = check.statistics.set_index("statistic")["value"]
        assert ("aic" in values) == (method == "ml")
    free, deviance = fit.summary.free_parameters, -2 * fit.summary.loglik
    assert values["aic"] == pytest.approx(deviance + 2 * free)
    assert values["bic"] == pytest.approx(deviance + np.log(len(fit.data.persons)) * free)


@pytest.mark.parametrize(
    ("preset", "runs"),
    [
        ("lltm-2pl", 12),
        *(
            pytest.param(preset, runs, marks=pytest.mark.slow)
            for preset, runs in {"lltm": 60, "dina": 60, "gmltm-d": 20, "mj-dina": 12}.items()
        ),
    ],
)
def test_a_true_model_raises_no_more_alarms_than_stated(preset, runs):
    from scipy.stats import binom

    source, checks = fitted(preset), []
    for seed in range(runs):
        data = cd.simulate(source, len(source.data.persons), seed=seed).data
        checks.append(cd.check(cd.fit(source.model, data, method="ml"), seed=seed, **QUICK))
    raised = pd.concat(c.verdicts for c in checks).groupby("check")["alarm"].sum()
    assert raised.max() <= binom.ppf(0.99, runs, 0.05), raised
    assert raised.mean() <= 0.05 * runs, raised
    item_fit = pd.concat(c.item_fit for c in checks)
    assert item_fit.groupby(["channel", "statistic"])["flag"].mean().max() <= 0.05
    for table in ("items", "scores", "persons"):
        assert pd.concat(getattr(c, table) for c in checks)["flag"].mean() <= 0.05


@pytest.mark.parametrize(
    ("preset", "check_name"), [("lltm", "proportions"), ("dina", "item fit (responses)")]
)
def test_catches_a_wrong_q_row(preset, check_name):
    case = simulated(preset)
    q = case.model.options()["q"]
    weights = q.weights.copy()
    weights[0] = np.roll(weights[0], 1)
    q = replace(q, weights=weights)
    wrong = cd.LLTM(q, item_residuals=False) if preset == "lltm" else cd.DINA(q)
    check = cd.check(cd.fit(wrong, case.data, method="ml"), **QUICK)
    assert check_name in alarms(check)
    finding = check.verdicts.set_index("check")["finding"][check_name]
    assert finding.split('"')[1] == q.items[0]


def test_catches_a_dependent_pair():
    responses = simulated("lltm").data.responses.copy()
    copied = np.random.default_rng(0).random(len(responses)) < 0.4
    responses[copied, 8] = responses[copied, 0]  # the same rules, so the proportions still fit
    check = cd.check(refit("lltm", responses=responses), **QUICK)
    assert check.pairs[check.pairs["flag"]][["first", "second"]].values.tolist() == [["i0", "i8"]]
    assert "item pairs" in alarms(check)
    assert "proportions" not in alarms(check)


def test_catches_random_responders():
    model, rng = cd.Rasch(items=[f"i{j}" for j in range(40)]), np.random.default_rng(0)
    truth = {"difficulty": np.linspace(-2.5, 2.5, 40), "trait_sd": 1.0}
    data = cd.simulate(model, 300, parameters=truth).data
    data.responses[:10] = rng.random((10, 40)) < 0.5
    flags = cd.check(cd.fit(model, data, method="ml"), **QUICK).persons["flag"]
    assert flags[:10].sum() >= 9
    assert flags[10:].mean() <= 0.05


def test_catches_times_that_are_not_lognormal():
    times = simulated("jrt-dina").data.times
    # Exponential times keep each person's speed and each item's intensity; their logs are skewed.
    centre = np.log(times).mean(0) + np.log(times).mean(1, keepdims=True) - np.log(times).mean()
    skewed = np.exp(centre) * np.random.default_rng(0).exponential(size=times.shape)
    check = cd.check(refit("jrt-dina", times=skewed), **QUICK)
    assert "item fit (times)" in alarms(check)
    assert "item fit (responses)" not in alarms(check)
    skewness = check.item_fit.query("channel == 'times' and statistic == 'skewness'")
    assert skewness["flag"].mean() > 0.8


def test_replicates_keep_the_missing_pattern():
    responses = simulated("lltm").data.responses.copy()
    responses[:200, :6] = responses[200:, 10:] = responses[0] = responses[:, 7] = -1
    check = cd.check(refit("lltm", responses=responses), **QUICK)
    assert not alarms(check)
    assert check.scores["score"].max() == 9
    assert check.scores["expected"].sum() == pytest.approx(399)
    assert "i7" not in {*check.items["item"], *check.item_fit["item"], *check.pairs["first"]}
    assert len(check.pairs) == 15 * 14 // 2 - 6 * 6
    width = check.items.eval("replicated_upper - replicated_lower")
    assert width[check.items["answered"] < 300].mean() > 1.2 * width[6:9].mean()


@given(st.integers(0, 10**6), st.sampled_from([0.0, 0.3]))
def test_correlations_are_those_of_pandas(seed, missing):
    rng = np.random.default_rng(seed)
    responses = (rng.normal(size=(70, 5)) + rng.normal(size=(70, 1)) > 0).astype(np.int8)
    responses[rng.random(responses.shape) < missing] = -1
    frame, design = pd.DataFrame(responses).where(responses >= 0), Design(responses)
    right = design.right(responses)
    assert design.correlations(right) == pytest.approx(frame.corr().to_numpy()[design.pairs])
    rest = [frame[j].corr(frame.drop(columns=j).mean(axis=1)) for j in frame]
    assert design.rest_correlations(right) == pytest.approx(rest, abs=1e-6)


def test_tail_probabilities_hold_their_rate_for_exchangeable_data():
    rng = np.random.default_rng(0)
    rates = np.geomspace(0.01, 30, 12)  # rare counts are where normal approximations fail
    found = [Contrast(rng.poisson(rates), rng.poisson(rates, (100, 12))) for _ in range(1000)]
    assert 0.01 < np.mean([each.overall <= 0.05 for each in found]) <= 0.05
    assert 0.005 < np.mean([each.flag for each in found]) <= 0.05


def test_memory_does_not_grow_with_the_replicates():
    fit, peaks = fitted("lltm"), []
    cd.check(fit, **QUICK)
    for replicates in (100, 400):
        tracemalloc.start()
        cd.check(fit, replicates=replicates)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < 300 * fit.data.responses.size  # under a byte for each new cell


def test_a_subsample_and_an_unconverged_fit_say_so():
    fit = fitted("lltm")
    doubtful = replace(fit, summary=replace(fit.summary, converged=False))
    check = cd.check(doubtful, persons=100, **QUICK)
    assert "100 of the 400 persons" in check.notes[-1]
    assert len(check.persons) == 100
    assert not check.passed
    for result in (check, cd.reliability(doubtful, persons=100)):
        assert "NOT CONVERGED" in result.findings[0]


def test_the_seed_fixes_the_result():
    first, again, other = (cd.check(fitted("lltm"), seed=s, **QUICK).items for s in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)


def test_refusals():
    fit = fitted("lltm")
    with pytest.raises(cd.InputError, match="without its persons' data"):
        cd.check(fit.without_persons())
    with pytest.raises(cd.InputError, match="needs a fit"):
        cd.check(fit.model)
    with pytest.raises(cd.InputError, match="replicates"):
        cd.check(fit, replicates=5)
    with pytest.raises(cd.InputError, match="persons"):
        cd.check(fit, persons=0)


def test_states_that_share_a_draw_are_independent_draws_from_the_posterior():
    fit, rng = fitted("lltm"), np.random.default_rng(0)
    states = Persons(fit.calibration, fit.data).draw_states_under(fit.draw(np.arange(8)), 5, rng)
    table = fit.persons()
    z = (states["traits"][..., 0].T - table["ability"].to_numpy()) / table["ability_sd"].to_numpy()
    assert z.shape == (5, 8, 400)
    assert (z**2).mean() == pytest.approx(1, abs=0.05)
    assert abs((z[0] * z[1]).mean()) < 0.06
