"""Predictions for new items, against the fitted items, plain integrals and held-out items."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
import trait_oracles
from fits import COMPONENTS, Q, fitted, simulated

import cogdiag as cd


def quantity(prediction, name):
    return prediction.table.query("quantity == @name")


def rows_of(q, rows):
    return replace(q, items=tuple(np.array(q.items)[rows].tolist()), weights=q.weights[rows])


def covered(table, truth):
    return ((table["lower"] <= truth) & (truth <= table["upper"])).to_numpy()


def test_without_residuals_the_fitted_rows_get_the_fitted_values():
    model = cd.MLTMD(Q, COMPONENTS, item_residuals=False)
    fit = cd.fit(model, simulated("mltm-d").data, method="ml")
    found = cd.predict(fit, Q, residuals=False)
    draws = fit.draw(np.arange(fit.summary.draws))
    needs = fit.estimate["discrimination"] > 0
    difficulty = quantity(found, "difficulty")
    assert difficulty["component"].tolist() == [["first", "second"][m] for m in needs.nonzero()[1]]
    np.testing.assert_allclose(
        difficulty["estimate"], draws["difficulty"].mean(0)[needs], atol=0.01
    )
    theta, weights = trait_oracles.trait_grid(fit.estimate, 30)
    expected = [trait_oracles.chance(fit.estimate, theta, j) @ weights for j in range(16)]
    np.testing.assert_allclose(
        quantity(found, "proportion_correct")["estimate"], expected, atol=0.004
    )
    assert "too narrow" in found.warnings[0]
    assert set(found.table["warning"]) == {"interval too narrow for one item"}


def test_interactions_enter_a_new_items_difficulty():
    fit = fitted("lltm", "ml")
    fit = cd.fit(cd.LLTM(Q, interactions=["a:b"]), fit.data, method="ml")
    new = pd.DataFrame({"item": ["x"], "B": [2], "a": [1], "c": [0]})
    found = cd.predict(fit, new, residuals=False)
    [row] = quantity(found, "difficulty").itertuples()
    expected = fit.estimate["rule_difficulty"] @ [1, 2, 0, 0, 2] + fit.estimate["intercept"][0]
    assert row.estimate == pytest.approx(expected, abs=0.02)
    assert row.flag == "weights beyond the fitted items'"
    assert 'no column for "d"' in found.warnings[0]


@cache
def imperfect_rules():
    """A fit to 24 items whose rules leave an SD of 0.6 unexplained, and 400 more such items."""
    weights = np.tile(Q.weights[:8], (53, 1))
    q = cd.QMatrix(tuple(f"i{j}" for j in range(len(weights))), Q.rules, weights)
    truth = {"rule_difficulty": [0.6, -0.5, 0.4, 0.8], "intercept": -0.6, "trait_sd": 1.0}
    case = cd.simulate(
        cd.LLTM(q, item_residuals=True), 400, parameters=truth | {"residual_sd": 0.6}
    )
    old, new = rows_of(q, slice(24)), rows_of(q, slice(24, None))
    fit = cd.fit(cd.LLTM(old, item_residuals=False), case.data.select(old.items), method="ml")
    return fit, new, case.parameters["difficulty"][24:, 0], cd.predict(fit, new)


def test_by_default_intervals_include_what_the_rules_miss():
    fit, new, truth, found = imperfect_rules()
    assert found.converged and "residual_sd" in found.fit.estimate
    assert "warning" not in found.table
    assert covered(quantity(found, "difficulty"), truth).mean() > 0.88
    narrow = cd.predict(fit, new, residuals=False)
    assert covered(quantity(narrow, "difficulty"), truth).mean() < 0.4


def test_default_ml_fit_predicts_with_its_own_residual_sd():
    plain, new, truth, _ = imperfect_rules()
    fit = cd.fit(cd.LLTM(plain.model.q), plain.data, method="ml").without_persons()
    assert covered(quantity(cd.predict(fit, new), "difficulty"), truth).mean() > 0.88
    with pytest.raises(cd.InputError, match="saved without the data to refit"):
        cd.predict(plain.without_persons(), new)


def test_a_prediction_depends_on_its_own_row_alone():
    _, new, _, found = imperfect_rules()
    again = cd.predict(found.fit.without_persons(), rows_of(new, [333]))
    assert not again.notes
    pd.testing.assert_frame_equal(again.table, found.table[666:668].reset_index(drop=True))


def test_slopes_and_guessing_vary_as_the_fitted_items_do():
    fit = fitted("gmltm-d")
    guessing = np.broadcast_to(np.repeat([0.0, 0.5], 8), fit.draws["guessing"].shape)
    fit = replace(fit, draws=fit.draws | {"guessing": guessing})
    impossible = pd.DataFrame({"item": ["x"], "a": [60], "b": [0], "c": [0], "d": [0]})
    [row] = quantity(
        cd.predict(fit, impossible, residuals=False), "proportion_correct"
    ).itertuples()
    assert [row.lower, row.estimate, row.upper] == pytest.approx([0, 0.25, 0.5], abs=0.01)


@pytest.mark.parametrize("preset", ["dina", "gdina", "mj-dina"])
def test_classification_models_predict_proportions(preset):
    fit = fitted(preset, "ml")
    table, observed = cd.predict(fit, Q).table, fit.data.responses.mean(0)
    assert covered(table, observed).mean() >= 14 / 16
    assert np.abs(table["estimate"] - observed).mean() < 0.04


@pytest.mark.parametrize(
    ("preset", "row", "message"),
    [
        ("rasch", {"a": 1}, "Fit a model that explains difficulty"),
        ("lltm", {"aa": 1}, 'no rule "aa". Did you mean "a"'),
        ("gmltm-d", {"a": 0, "b": 0}, '"x" needs no rule'),
        ("dina", {"a": 2}, "takes only 0 and 1"),
        ("gdina", {"a": 1, "b": 1, "c": 1}, "no fitted item with as many"),
    ],
)
def test_refusals(preset, row, message):
    fit = fitted(preset, "ml").without_persons()
    with pytest.raises(cd.InputError, match=message):
        cd.predict(fit, pd.DataFrame([{"item": "x", **row}]))


@pytest.mark.slow
def test_dina_intervals_cover_held_out_items(real_data):
    hits = []
    for name in ("fraction", "ecpe"):
        q = cd.read_q(real_data / name / "q.csv")
        data = cd.read_assessment(real_data / name / "responses.csv").select(q.items)
        for fold in range(4):
            held = np.arange(len(q.items)) % 4 == fold
            old = rows_of(q, ~held)
            fit = cd.fit(cd.DINA(old), data.select(old.items), method="ml")
            table = cd.predict(fit, rows_of(q, held)).table
            hits += covered(table, data.responses.mean(0)[held]).tolist()
    assert np.mean(hits) == pytest.approx(0.95, abs=0.05)


@pytest.mark.slow
def test_intervals_cover_held_out_mars_items(real_data):
    q = cd.read_q(real_data / "mars" / "q.csv")
    data = cd.read_assessment(real_data / "mars" / "responses.csv").select(q.items)
    truth = {
        "difficulty": cd.fit(cd.Rasch(q), data, method="ml").estimate["difficulty"][:, 0],
        "proportion_correct": cd.audit(cd.Rasch(q), data).items["proportion_correct"].to_numpy(),
    }
    hits = {name: [] for name in truth}
    for fold in range(4):
        held = np.arange(64) % 4 == fold
        old = rows_of(q, ~held)
        found = cd.predict(
            cd.fit(cd.LLTM(old), data.select(old.items), method="ml"), rows_of(q, held)
        )
        assert found.converged
        for name in truth:
            hits[name] += covered(quantity(found, name), truth[name][held]).tolist()
    for each in hits.values():
        assert 57 <= sum(each) <= 63  # where 95% coverage puts 64 items, 19 times in 20
