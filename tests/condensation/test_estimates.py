"""The estimates and their errors against statsmodels and against direct sums."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from condensation.simulation import (
    RULES,
    build_design_matrix,
    build_terms,
    compute_probability,
    flatten_to_long,
    simulate,
)
from scipy.optimize import approx_fprime, least_squares, minimize
from scipy.special import expit, logit

from cogdiag.condensation.api import link, link_rule
from cogdiag.condensation.regression import evaluate_likelihood

pytestmark = pytest.mark.filterwarnings("ignore:The Identity link function")


def assert_agrees(table, reference):
    assert np.allclose(table["estimate"], reference.params, rtol=0, atol=2e-6)
    assert np.allclose(table["sd"], reference.bse, rtol=1e-5, atol=0)
    assert np.allclose(table[["lower", "upper"]], reference.conf_int(), rtol=0, atol=1e-5)


@pytest.mark.parametrize("proportions", [False, True])
@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("subtask_count", [2, 3])
def test_every_rule_agrees_with_statsmodels(subtask_count, binary, proportions):
    composite, scores = simulate("compensatory", subtask_count, seed=5, persons=80, binary=binary)
    rng = np.random.default_rng(0)
    trials = 4 if proportions else 1
    composite = rng.binomial(trials, 0.25 + 0.5 * composite) / trials  # keeps g and a off 0 and 1
    composite[rng.random(composite.shape) < 0.1] = np.nan
    result = link(composite, scores, folds=2)
    outcome, columns, persons = flatten_to_long(composite, scores)
    kept = ~np.isnan(outcome)
    columns = {name: column[kept] for name, column in columns.items()}
    assert not result.warnings
    for rule, table in result.coefficients().groupby("rule"):
        links = sm.families.links
        family = sm.families.Binomial(links.Identity() if rule in RULES[:2] else links.Logit())
        model = sm.GLM(outcome[kept], build_design_matrix(table, rule, columns), family)
        clusters = {"cov_type": "cluster", "cov_kwds": {"groups": persons[kept]}, "use_t": True}
        start = model.fit().params
        assert_agrees(table, model.fit(start, method="newton", max_start_irls=0, **clusters))


def test_logit_composite_is_fitted_by_least_squares():
    _, scores = simulate("conjunctive", 3, seed=6, persons=60, binary=False)
    rng = np.random.default_rng(6)
    centre = compute_probability("conjunctive", {"intercept": 0.45, "conjunctive": 0.2}, scores)
    composite = logit(centre) + rng.normal(0, 0.3, (60, 1)) + rng.normal(0, 0.3, (60, 12))
    tables = dict(
        list(link(composite, scores, composite_scale="logit").coefficients().groupby("rule"))
    )
    outcome, columns, persons = flatten_to_long(composite, scores)
    for rule in RULES[2:]:
        model = sm.OLS(outcome, build_design_matrix(tables[rule], rule, columns))
        assert_agrees(
            tables[rule], model.fit(cov_type="cluster", cov_kwds={"groups": persons}, use_t=True)
        )
    for rule in RULES[:2]:
        product = build_terms(columns)[rule]
        actual = least_squares(lambda b, z=product: outcome - logit(b[0] + b[1] * z), [0.4, 0.1])
        assert np.allclose(tables[rule]["estimate"], actual.x, atol=1e-5)


@pytest.mark.parametrize("scale", ["score", "logit"])
@pytest.mark.parametrize("rule", RULES[:-1])
def test_likelihood_matches_a_sum_over_rows(rule, scale):
    composite, scores = simulate(rule, 3, seed=7, persons=10, items=6, binary=False)
    result = link(composite, scores, composite_scale=scale, folds=2)
    design, statistics = result.fits[rule].estimate.design, result.rows.aggregate()

    def sum_log_likelihood(x):
        values = [expit(x[0]), expit(x[1]) - expit(x[0])] if rule in RULES[:2] else x
        total = 0.0
        for cell, y in np.ndenumerate(composite):
            row = {name: table[cell] for name, table in scores.items()}
            p = compute_probability(rule, dict(zip(design.terms, values, strict=True)), row)
            total += np.log(p if y else 1 - p) if scale == "score" else -((y - logit(p)) ** 2) / 2
        return total

    x = np.linspace(-1, 1, len(design.terms))
    columns = design.build_columns(statistics.basis)
    value, gradient, _ = evaluate_likelihood(
        design.form, result.rows.likelihood, columns, statistics, x
    )
    assert value == pytest.approx(sum_log_likelihood(x), rel=1e-12)
    assert np.allclose(gradient, approx_fprime(x, sum_log_likelihood), atol=1e-4)


def test_firths_estimate_maximises_the_penalised_likelihood():
    _, scores = simulate("compensatory", 2, seed=8, persons=10, items=4, binary=False)
    outcome, columns, persons = flatten_to_long((scores["A"] + scores["B"] > 1) * 1.0, scores)
    table = link_rule("compensatory", outcome, columns, persons)
    design = build_design_matrix(table, "compensatory", columns).to_numpy()

    def compute_loss(b):
        p = expit(design @ b)
        penalty = np.linalg.slogdet(design.T * p * (1 - p) @ design)[1] / 2
        return -np.log(np.where(outcome, p, 1 - p)).sum() - penalty

    assert table["penalised"].all() and table["converged"].all()
    assert np.allclose(
        table["estimate"], minimize(compute_loss, np.zeros(3), tol=1e-9).x, rtol=1e-4
    )


def test_link_rule_matches_link():
    composite, scores = simulate("combined", 3, seed=9, persons=40)
    composite[0, :3] = scores["B"][1, :2] = np.nan
    outcome, columns, persons = flatten_to_long(composite, scores)
    single_rule = link_rule("combined", outcome, columns, [f"id{person}" for person in persons])
    all_rules = link(composite, scores).coefficients().query("rule == 'combined'")
    pd.testing.assert_frame_equal(single_rule[all_rules.columns], all_rules.reset_index(drop=True))
    assert (single_rule["rows"] == 475).all()


def test_subsample_warm_start_agrees_with_statsmodels():
    outcome, columns, persons = flatten_to_long(
        *simulate("combined", 2, 11, persons=14_000, binary=False)
    )
    table = link_rule("combined", outcome, columns, persons)
    model = sm.Logit(outcome, build_design_matrix(table, "combined", columns))
    clusters = {"cov_type": "cluster", "cov_kwds": {"groups": persons}, "use_t": True}
    assert_agrees(table, model.fit(disp=0, **clusters))


def test_held_out_loss_matches_leaving_each_person_out():
    composite, scores = simulate("compensatory", 2, seed=10, persons=12, items=20, binary=False)
    outcome, columns, persons = flatten_to_long(composite, scores)
    design, losses = pd.DataFrame(build_terms(columns)), {}
    for rule, width in ("compensatory", 3), ("combined", 4):
        losses[rule] = np.zeros(12)
        for person in range(12):
            held_out = persons == person
            refit = sm.Logit(outcome[~held_out], design.iloc[~held_out, :width]).fit(disp=0)
            losses[rule][person] = (
                -sm.Logit(outcome[held_out], design.iloc[held_out, :width]).loglike(refit.params)
                / 20
            )
    result = link(composite, scores, folds=12)
    excess = losses["combined"] - losses["compensatory"]
    loss = result.ranking().set_index("rule")["loss"]
    assert loss["compensatory"] == pytest.approx(losses["compensatory"].mean(), rel=1e-6)
    assert result.validation.compute_loss_difference("combined", "compensatory") == pytest.approx(
        (excess.mean(), excess.std(ddof=1) / 12**0.5), rel=1e-3
    )


@pytest.mark.parametrize(
    ("file", "interaction", "error"),
    [("responses.csv", 0.016, 0.41), ("responses_disjunction.csv", -0.429, 0.35)],
)
def test_weather_judgments_establish_no_lean(real_data, file, interaction, error):
    data_directory = real_data / "weather_judgments"
    result = link(
        data_directory / file,
        {"a": data_directory / "subtask_a.csv", "b": data_directory / "subtask_b.csv"},
    )
    row = result.coefficients().set_index(["rule", "term"]).loc["combined", "conjunctive"]
    assert (round(row["estimate"], 3), round(row["sd"], 2)) == (interaction, error)
    assert result.lean.direction is None
    assert "Neither lean is established" in result.summary()
