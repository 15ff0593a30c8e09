import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from condensation.simulation import build_terms, flatten_to_long, simulate

from cogdiag.condensation.api import link
from cogdiag.errors import InputError

COMPOSITE, SCORES = simulate("conjunctive", 2, seed=1)
OUTCOME, COLUMNS, PERSONS = flatten_to_long(COMPOSITE, SCORES)
CLUSTERS = {"cov_type": "cluster", "cov_kwds": {"groups": PERSONS}, "use_t": True}


@pytest.fixture(scope="module")
def result():
    return link(COMPOSITE, SCORES)


def test_predictions_agree_with_statsmodels(result):
    new = {"A": np.array([0, 0.3, 1]), "B": np.array([1, 0.9, 1])}
    design, new_design = (
        pd.DataFrame(build_terms(scores)).iloc[:, :4] for scores in (COLUMNS, new)
    )
    reference = sm.Logit(OUTCOME, design).fit(disp=0, **CLUSTERS).t_test(new_design.to_numpy())
    logits = np.column_stack([reference.effect, reference.conf_int()])
    assert np.allclose(result.predict(new, "combined").iloc[:, 1:], 1 / (1 + np.exp(-logits)))


def test_prediction_finds_columns_by_name_and_keeps_every_row(result):
    new = pd.DataFrame({"age": 30, "b": [1, 0, None], "a": [1, 1, 1]}, index=["x", "y", "z"])
    actual = result.predict(new)
    assert list(actual.index) == ["x", "y", "z"] and set(actual["rule"]) == {"conjunctive"}
    endpoints = result.endpoints()[["estimate", "lower", "upper"]]
    assert np.allclose(actual.iloc[:2, 1:], endpoints.iloc[[1, 0]])
    assert actual.iloc[2, 1:].isna().all()


def test_prediction_from_tables_lists_each_person_and_item(result):
    actual = result.predict_items({name: table[:3] for name, table in SCORES.items()})
    assert list(actual.columns[:2]) == ["person", "item"]
    assert np.allclose(actual["predicted"], result.predict(COLUMNS)["predicted"][:36])


@pytest.mark.parametrize(
    ("new", "message"),
    [
        ({"A": [1]}, 'no subtask "B"'),
        ({"A": [1, 7], "B": [0, 0]}, 'Subtask "A": row 2 holds 7'),
        ({"A": ["yes"], "B": [0]}, "one column of numbers"),
        ([[0, 1]], "a frame or a dict"),
    ],
)
def test_predict_rejects_invalid_scores(result, new, message):
    with pytest.raises(InputError, match=message):
        result.predict(new)


def test_observed_and_predicted_by_item(result):
    table = result.by_item().query("rule == 'compensatory'")
    predicted = result.predict(COLUMNS, "compensatory")["predicted"].to_numpy().reshape(200, 12)
    assert np.allclose(table["observed"], COMPOSITE.mean(axis=0))
    assert np.allclose(table["predicted"], predicted.mean(axis=0))
    sample_sd = (COMPOSITE - predicted).std(axis=0, ddof=1) / np.sqrt(200)
    binomial_sd = np.sqrt((predicted * (1 - predicted)).sum(axis=0)) / 200
    assert np.allclose(table["sd"], np.maximum(sample_sd, binomial_sd))


def test_pattern_residuals_flag_only_misspecified_rules(result):
    table = result.by_pattern().set_index(["rule", "pattern"])
    only_b = (COLUMNS["A"] == 0) & (COLUMNS["B"] == 1)
    row = table.loc["conjunctive", "A=0, B=1"]
    assert (row["rows"], row["observed"]) == (only_b.sum(), pytest.approx(OUTCOME[only_b].mean()))
    misfit_counts = ((table["lower"] > 0) | (table["upper"] < 0)).groupby("rule").sum()
    assert misfit_counts["conjunctive"] == misfit_counts["combined"] == 0
    assert misfit_counts["disjunctive"] >= 3


def test_equivalent_rules_share_a_rank(result):
    ranking = result.ranking().set_index("rule")
    assert list(ranking["rank"]) == [1, 2, 2, 2, 5, 6]
    assert ranking.loc["combined", "same_as"] == "partially-conjunctive, partially-disjunctive"


def test_neutral_rule_ranks_first_among_equivalent_rules():
    result = link(*simulate("partially-disjunctive", 2, seed=1))
    assert (result.best, result.lean.direction) == ("combined", "disjunctive")


def test_summary_names_misfitting_item(result):
    assert "On no item" in result.summary()
    composite = COMPOSITE.copy()
    composite[::2, 4] = 1
    assert 'on 1 of 12 items ("item5")' in link(composite, SCORES).summary()


def test_seed_determines_the_folds(result):
    assert link(COMPOSITE, SCORES).ranking().equals(result.ranking())
    assert not link(COMPOSITE, SCORES, seed=2).ranking().equals(result.ranking())


def test_to_dict_is_json_serializable(result):
    summary = json.loads(json.dumps(result.to_dict(), allow_nan=False))
    assert (summary["rows"], summary["lean"]["direction"]) == (2400, "conjunctive")
