"""Item residuals are the default, under both methods."""

import json
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import trait_oracles
from fits import COMPONENTS, Q, fitted, simulated
from scipy import stats
from scipy.optimize import approx_fprime

import cogdiag as cd
from cogdiag.analysis.explained_variance import compute_explained_shares
from cogdiag.fitting.target import ModelTarget
from cogdiag.inference.chains import Chains
from cogdiag.inference.target import log_density
from cogdiag.models.calls import parameters_at

CASE = Path(__file__).parents[1] / "cases" / "item-residuals"
SMALL_Q = replace(Q, items=Q.items[:8], rules=Q.rules[:2], weights=Q.weights[:8, :2] * [1, 3])
TRUTH = {"rule_difficulty": [0.6, 0.2], "intercept": -0.5, "residual_sd": 0.7}


@cache
def fit_case(method):
    return cd.fit(cd.LLTM(CASE / "q.csv"), CASE / "responses.csv", method=method)


def select_rows(fit, parameter):
    table = fit.parameters()
    return table[table["parameter"] == parameter].set_index("name")


@pytest.mark.parametrize("method", ["nuts", "ml"])
def test_intervals_of_rules_without_effect_contain_zero(method):
    fit = fit_case(method)
    assert fit.converged
    null_rules = select_rows(fit, "rule_difficulty").loc[["c", "d", "e"]]
    assert ((null_rules["lower"] < 0) & (null_rules["upper"] > 0)).all()
    residual_sd = select_rows(fit, "residual_sd").iloc[0]
    assert residual_sd["lower"] < 0.5 < residual_sd["upper"]


def test_ml_rule_intervals_use_t_on_items_minus_rank():
    rules = select_rows(fit_case("ml"), "rule_difficulty")
    quantile = stats.t(32 - 6).ppf(0.975)
    np.testing.assert_allclose(rules["upper"] - rules["estimate"], quantile * rules["sd"])


def test_items_without_answers_add_no_degrees_of_freedom():
    fit = fit_case("ml")
    is_kept = np.arange(32) % 3 == 0
    data = replace(fit.data, responses=np.where(is_kept, fit.data.responses, -1))
    rules = select_rows(cd.fit(fit.model, data, method="ml"), "rule_difficulty")
    quantile = stats.t(is_kept.sum() - 6).ppf(0.975)
    np.testing.assert_allclose(rules["upper"] - rules["estimate"], quantile * rules["sd"])


def test_study_of_a_fit_has_the_error_that_its_intervals_state():
    fit = fit_case("ml")
    recovery = cd.study(fit, 600, 12).recovery.query("parameter == 'rule_difficulty'")
    expected = select_rows(fit, "rule_difficulty")["sd"].mean()
    assert recovery["rmse"].mean() == pytest.approx(expected, rel=0.3)


def test_ml_draws_have_the_spread_of_the_t_intervals():
    fit = fit_case("ml")
    widths = np.ptp(np.quantile(fit.draws["rule_difficulty"][0], [0.025, 0.975], axis=0), axis=0)
    rules = select_rows(fit, "rule_difficulty")
    assert np.mean(widths / (rules["upper"] - rules["lower"])) == pytest.approx(1, abs=0.07)
    difficulty_sds = fit.draws["difficulty"][0, :, :, 0].std(0)
    np.testing.assert_allclose(difficulty_sds, select_rows(fit, "difficulty")["sd"], rtol=0.12)


@pytest.mark.parametrize("method", ["nuts", "ml"])
def test_verbal_aggression_matches_lme4(method, real_data, reference):
    expected = json.loads((reference / "extensions.json").read_text())["fits"]
    expected, directory = expected["va_lltm_item_residuals"], real_data / "verbal_aggression"
    fit = cd.fit(cd.LLTM(directory / "q.csv"), directory / "responses.csv", method=method)
    assert fit.converged
    table = (
        fit.parameters().query("parameter in ['rule_difficulty', 'intercept']").set_index("name")
    )
    assert table["parameter"]["intercept"] == "intercept"
    for name, estimate in expected["estimates"].items():
        assert 0.95 < table["sd"][name] / expected["standard_errors"][name] < 1.35
        if method == "ml":
            assert table["estimate"][name] == pytest.approx(estimate, abs=0.03)
    if method == "ml":
        assert fit.summary.free_parameters == expected["n_parameters"]
        assert fit.estimate["residual_sd"][0] == pytest.approx(
            expected["sd"]["item_residual"], abs=0.03
        )


def test_mov_point_does_not_clearly_add_on_analogy(real_data):
    directory = real_data / "analogy"
    fit = cd.fit(cd.LLTM(directory / "q.csv"), directory / "responses.csv", method="ml")
    assert select_rows(fit, "rule_difficulty")["lower"]["mov_point"] < 0
    assert "subt_seg+rot_trap+mov_point" in set(cd.diagnose(fit).skills["skill"])


def compute_plain_laplace(parameters, responses):
    """Return the Laplace log-likelihood of a one-component model, by Newton's method."""
    sd, residuals = parameters["residual_sd"][0], parameters["residual"][:, 0]
    predicted = parameters["difficulty"][:, 0] - residuals
    patterns, counts = np.unique(responses, axis=0, return_counts=True)
    theta, weights = trait_oracles.trait_grid(parameters, 40)

    def compute_penalized(e):
        at = parameters | {"difficulty": (predicted + e)[:, None]}
        p = np.array([trait_oracles.chance(at, theta, j) for j in range(len(e))])
        likelihoods = np.exp(patterns @ np.log(p) + (1 - patterns) @ np.log1p(-p)) @ weights
        return counts @ np.log(likelihoods) - e @ e / (2 * sd**2)

    def compute_gradient(e):
        steps = 1e-4 * np.eye(len(e))
        return np.array([compute_penalized(e + h) - compute_penalized(e - h) for h in steps]) / 2e-4

    for _ in range(3):
        information = -approx_fprime(residuals, compute_gradient, 1e-4)
        residuals = residuals + np.linalg.solve(information, compute_gradient(residuals))
    return compute_penalized(residuals) - np.linalg.slogdet(sd**2 * information)[1] / 2


def test_ml_maximizes_the_plain_laplace_likelihood():
    model = cd.LLTM(SMALL_Q, slopes="component")
    data = cd.simulate(model, 80, parameters=TRUTH | {"discrimination": 1.5}, seed=3).data
    fit = cd.fit(model, data, method="ml")
    at_estimate = compute_plain_laplace(fit.estimate, data.responses)
    assert fit.summary.loglik == pytest.approx(at_estimate, abs=0.02)
    # The joint mode of slope and residuals lies about 5% higher in the slope.
    for factor in (0.96, 1.04):
        rescaled = {
            name: fit.estimate[name] / factor for name in ("difficulty", "residual", "residual_sd")
        }
        rescaled["discrimination"] = fit.estimate["discrimination"] * factor
        assert compute_plain_laplace(fit.estimate | rescaled, data.responses) < at_estimate


def test_sampled_density_is_the_plain_posterior_with_its_jacobian():
    case = cd.simulate(cd.LLTM2PL(SMALL_Q, guessing="item"), 30, parameters=TRUTH, seed=2)
    model, rng = case.model.resolve(case.data, "nuts"), np.random.default_rng(0)
    size = model.space("nuts").size
    target = ModelTarget(model, "nuts", model.observations(case.data), 8, np.zeros(size), 2)
    names = (
        "rule_difficulty",
        "intercept",
        "residual_sd",
        "residual",
        "discrimination",
        "guessing",
    )

    def flatten(positions):
        parameters = parameters_at(target.equations, positions)
        return np.hstack([parameters[name].reshape(len(positions), -1) for name in names])

    def compute_pooled(values, mean, sd, spread):
        return stats.multivariate_normal(np.full(8, mean), sd**2 + spread**2 * np.eye(8)).logpdf(
            values
        )

    def compute_plain(position):
        p, steps = parameters_at(target.equations, position), 1e-6 * np.eye(size)
        jacobian = (flatten(position + steps) - flatten(position - steps)) / 2e-6
        effects, slopes, guessing = p["rule_difficulty"], p["discrimination"][:, 0], p["guessing"]
        return (
            trait_oracles.componential(p, case.data.responses)[0].sum()
            + stats.norm.logpdf(effects * SMALL_Q.weights.std(0)).sum()
            + stats.norm(0, 2).logpdf(p["intercept"][0] + SMALL_Q.weights.mean(0) @ effects)
            + stats.halfnorm.logpdf(p["residual_sd"][0])
            + stats.norm(0, p["residual_sd"][0]).logpdf(p["residual"]).sum()
            + compute_pooled(np.log(slopes), 0.25, 0.6, 0.5)
            + compute_pooled(np.log(guessing / (1 - guessing)), -1.5, 1, 0.8)
            - np.log(slopes * guessing * (1 - guessing)).sum()
            + np.linalg.slogdet(jacobian)[1]
        )

    positions = 0.5 * rng.standard_normal((4, size))
    assert np.ptp([log_density(target.density, x) - compute_plain(x) for x in positions]) < 1e-3


def test_trajectories_stay_short_when_items_have_many_answers(monkeypatch):
    step_counts, run = [], Chains.run

    def count_steps(*arguments):
        draws = run(*arguments)
        step_counts.append(draws.statistics["steps"].mean())
        return draws

    monkeypatch.setattr(Chains, "run", count_steps)
    truth = {"rule_difficulty": 0.5, "intercept": -0.5, "residual_sd": 0.5, "trait_sd": 1}
    cd.fit(cd.LLTM(Q), cd.simulate(cd.LLTM(Q), 5000, parameters=truth).data, chains=2, draws=20)
    assert step_counts[-1] < 12


def test_no_residuals_where_the_rules_span_the_items_or_in_the_published_form():
    spanning_q = cd.QMatrix(Q.items[:3], Q.rules[:2], Q.weights[:3, :2])
    assert "residual_sd" not in cd.LLTM(spanning_q).priors
    assert "residual_sd" not in cd.MLTMD(Q, COMPONENTS, published=True).priors
    assert "residual_sd" not in cd.LLTM(Q, item_residuals=False).priors
    assert "residual_sd" in fitted("mltm").model.priors
    with pytest.raises(cd.InputError, match="rules span the items"):
        cd.fit(cd.LLTM(spanning_q, item_residuals=True), simulated("lltm").data, method="ml")


def test_report_gives_the_explained_share_and_the_largest_residual(tmp_path):
    fit = fit_case("ml")
    predicted = (fit.estimate["difficulty"] - fit.estimate["residual"]).var()
    share = compute_explained_shares(fit).iloc[0]
    assert share["lower"] < predicted / (predicted + 0.5**2) < share["upper"]
    page = cd.report(fit, tmp_path).read_text()
    largest = select_rows(fit, "residual")["estimate"].abs().idxmax()
    assert f"The rules explain {share['estimate']:.0%} of the variance" in page
    assert f"The largest residuals are those of &#34;{largest}&#34;" in page
