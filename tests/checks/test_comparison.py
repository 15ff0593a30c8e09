from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from fits import CASES, Q, fitted, simulated
from scipy.special import logsumexp

import cogdiag as cd
from cogdiag.analysis.channels import withheld
from cogdiag.analysis.comparison.psis import smoothed

NODES, WEIGHTS = np.polynomial.hermite_e.hermegauss(60)


def cell_chances(fit, responses, draws=slice(None)):
    """(draws, persons, items, nodes) likelihoods of a one-trait model with unit slopes."""
    difficulty = np.concatenate(fit.draws["difficulty"])[draws, :, 0]
    theta = np.concatenate(fit.draws["trait_sd"])[draws] * NODES
    p = 1 / (1 + np.exp(difficulty[:, None, :, None] - theta[:, None, None]))
    return np.where(responses[:, :, None] == 1, p, 1 - p)


@cache
def small():
    return cd.fit(cd.LLTM(Q, item_residuals=False), simulated("lltm").data.take(slice(24)))


@cache
def rasch_of_lltm_data():
    return cd.fit(cd.Rasch(Q), simulated("lltm").data, method="ml")


@pytest.mark.parametrize("count", [3, pytest.param(24, marks=pytest.mark.slow)])
def test_loo_agrees_with_refits(count):
    fit = small()
    found = cd.compare([fit]).persons.set_index("person")["elpd_loo"][fit.data.persons].to_numpy()

    def predictive(source, n):
        each = cell_chances(source, fit.data.responses[[n]]).prod(2) @ WEIGHTS / WEIGHTS.sum()
        return np.log(each.mean())

    within = np.array([predictive(fit, n) for n in range(24)])
    chosen = np.argsort(found - within)[:count]
    exact = [predictive(cd.fit(fit.model, fit.data.take(np.arange(24) != n)), n) for n in chosen]
    assert (within[chosen] - exact).max() > 0.3  # so that leaving out makes a difference
    assert found[chosen] == pytest.approx(exact, abs=0.1)


def test_conditional_waic_agrees_with_the_integrals():
    fit = small()
    cells = cell_chances(fit, fit.data.responses, slice(None, None, 10))
    posterior = cells.prod(2) * WEIGHTS
    posterior /= posterior.sum(2, keepdims=True) * len(cells)
    chance, mean, square = (
        np.einsum("sng,snjg->nj", posterior, each)
        for each in (cells, np.log(cells), np.log(cells) ** 2)
    )
    row, penalty = cd.compare([fit]).table.iloc[0], (square - mean**2).sum()
    assert row["p_waic"] == pytest.approx(penalty, rel=0.05)
    assert row["waic_conditional"] == pytest.approx(-2 * (np.log(chance).sum() - penalty), abs=2)


def test_smoothing_matches_a_normal_model_and_flags_heavy_tails():
    # With a posterior N(0, 1/4) that includes y ~ N(θ, 1), the one without y is N(−y/3, 1/3).
    theta, y = np.random.default_rng(0).normal(0, 0.5, 4000), np.array([[0.0], [1.0], [12.0]])
    elpd, k = smoothed(np.vstack([-((y - theta) ** 2) / 2, np.zeros(4000), theta.clip(0)]))
    assert elpd[:2] == pytest.approx(-2 / 3 * y[:2, 0] ** 2 - np.log(4 / 3) / 2, abs=0.03)
    assert (k > 0.7).tolist() == [False, False, True, False, True]
    assert elpd[4] == pytest.approx(np.log(4000) - logsumexp(-theta.clip(0)))


@pytest.mark.parametrize("draws", [100, 500, 2000])
def test_smoothing_is_arviz_s(draws):
    from arviz_stats.base import array_stats

    theta = np.random.default_rng(draws).standard_t(6, (40, draws))
    theta[::2, 1::7] = theta[::2, :-1:7]  # as where a sampler stays put
    log_likelihood = -((np.linspace(0, 4, 40)[:, None] - 0.4 * theta) ** 2) / 2
    weights, their_k = array_stats.psislw(log_likelihood)
    elpd, k = smoothed(log_likelihood)
    assert their_k.min() < 0.7 < their_k.max()
    np.testing.assert_allclose(k, their_k, atol=1e-8)
    np.testing.assert_allclose(elpd, logsumexp(weights + log_likelihood, axis=1), atol=1e-8)


def test_ranks_the_true_model_first_and_its_rules_explain_the_difficulties():
    lltm = cd.fit(cd.LLTM(Q, item_residuals=False), simulated("lltm").data, method="ml")
    found = cd.compare([rasch_of_lltm_data(), lltm])
    best, other = (row for _, row in found.table.iterrows())
    assert (best["model"], best["elpd_diff"], best["diff_se"]) == ("lltm", 0, 0)
    wide = found.persons.pivot(index="person", columns="model", values="elpd_loo")
    assert other["elpd_diff"] == pytest.approx((wide["rasch"] - wide["lltm"]).sum())
    assert other["diff_se"] == pytest.approx(20 * (wide["rasch"] - wide["lltm"]).std())
    assert other["elpd_loo"] == pytest.approx(-other["aic"] / 2, abs=2)
    assert found.table["p_loo"].tolist() == pytest.approx([6, 17], abs=1.5)

    difficulty = rasch_of_lltm_data().estimate["difficulty"][:, 0]
    unexplained = np.linalg.lstsq(np.c_[Q.weights, np.ones(16)], difficulty)[1][0]
    share = 1 - unexplained / (16 * difficulty.var())
    explained = found.explained.iloc[0]
    assert explained["adjusted"] < explained["estimate"] < share
    assert explained["lower"] < share < explained["upper"] + 0.01


def test_a_subsample_gives_nearly_the_same_loo():
    whole, part = (cd.compare([fitted("lltm")], persons=n) for n in (400, 100))
    assert part.table["elpd_loo"][0] == pytest.approx(whole.table["elpd_loo"][0], abs=1.5)
    assert "100 of the 400 persons" in " ".join(part.notes)


def test_the_order_of_persons_does_not_matter():
    fit = small()
    backward = replace(fit, data=fit.data.take(slice(None, None, -1)))
    table = cd.compare([fit, backward]).table
    assert sorted(table["model"]) == ["lltm-1", "lltm-2"]
    assert table[["elpd_diff", "diff_se"]].to_numpy() == pytest.approx(0, abs=1e-8)


@pytest.mark.slow
@pytest.mark.parametrize("preset", CASES)
def test_every_model_by_both_methods(preset):
    table = cd.compare([fitted(preset), fitted(preset, "ml")]).table.set_index("model")
    assert set(table.index) == {preset, f"{preset}-ml"}
    free, nuts = fitted(preset, "ml").summary.free_parameters, table.loc[preset]
    assert nuts["elpd_loo"] == pytest.approx(-table["aic"][f"{preset}-ml"] / 2, abs=2 + free / 2)
    assert 0.4 * free < nuts["p_loo"] < 1.3 * free
    assert np.isfinite(table[["elpd_loo", "diff_se", "waic_conditional"]]).all(axis=None)


def test_different_channels_are_compared_on_accuracy_given_the_rest():
    joint = fitted("mltm")
    plain = cd.fit(cd.Rasch(Q), joint.data, method="ml")
    found = cd.compare([joint, plain], persons=100)
    assert "accuracy alone" in " ".join(found.notes)
    assert "aic" not in found.table
    # Given the subtasks, an item is right with chance a or g.
    passed = np.all(list(joint.data.subtasks.values()), axis=0)
    chance = np.where(passed, joint.estimate["application"], joint.estimate["guessing"])
    expected = np.log(np.where(joint.data.responses == 1, chance, 1 - chance)).sum()
    assert found.table["elpd_loo"][0] == pytest.approx(expected - 2, abs=3)


@pytest.mark.parametrize(
    "presets", [["lltm"], pytest.param(["lltm", "rasch"], marks=pytest.mark.slow)]
)
def test_rules_predict_items_that_the_fit_never_saw(presets):
    fits = {"lltm": fitted("lltm"), "rasch": rasch_of_lltm_data()}
    found = cd.compare([fits[name] for name in presets], item_folds=3)
    items, table = found.new_items.query("model == 'lltm'"), found.table.set_index("model")
    assert items["item"].tolist() == list(Q.items)
    assert items["observed"].between(items["lower"], items["upper"]).mean() > 0.8
    assert table["items_rmse"]["lltm"] < 0.4 * items["observed"].std()
    assert table["elpd_items"]["lltm"] == pytest.approx(items["elpd"].sum())
    others = table.drop("lltm")
    assert (others["items_diff"] < -2 * others["items_diff_se"]).all()


def test_refusals():
    fit, joint = fitted("lltm"), fitted("mltm")
    other_subtask = replace(joint, data=withheld(joint.data, {"subtask:image": True}))
    few = replace(fit, summary=replace(fit.summary, draws=10))
    for fits, message in [
        ([fit, fitted("rasch")], "different data: their persons, items or responses"),
        ([fit, replace(fit, data=fit.data.take(slice(9)))], "400 persons × 16 items against 9"),
        ([joint, other_subtask], "subtask:image"),
        ([fit, fit.without_persons()], "without its persons' data"),
        ([few], "has 40 draws"),
        ([], "no fit"),
        (fit, "list of fits"),
    ]:
        with pytest.raises(cd.InputError, match=message):
            cd.compare(fits)
    with pytest.raises(cd.InputError, match="item_folds"):
        cd.compare([fit], item_folds=17)
