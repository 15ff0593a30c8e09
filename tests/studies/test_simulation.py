"""Data drawn from a fit, from given parameters and from the prior, with and without booklets."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from fits import CASES, RULES, Q, fitted, simulated
from hypothesis import given
from hypothesis import strategies as st

import cogdiag as cd
from cogdiag.cli.app import main
from cogdiag.studies.booklets import read_booklets


def tables_of(data):
    tables = (data.responses, data.times, data.fixations, *data.subtasks.values())
    return [table for table in tables if table is not None]


def test_proportions_match_the_equation_integrated_by_hand():
    made = cd.simulate(cd.LLTM(Q), 40_000, parameters=RULES | {"trait_sd": 1.2})
    difficulty = Q.weights @ RULES["rule_difficulty"] + RULES["intercept"]
    nodes, weights = np.polynomial.hermite_e.hermegauss(40)
    expected = weights @ (1 / (1 + np.exp(difficulty - 1.2 * nodes[:, None]))) / weights.sum()
    assert np.abs(made.data.responses.mean(0) - expected).max() < 4 * 0.5 / np.sqrt(40_000)


def test_what_is_not_given_comes_from_the_prior():
    truths = [cd.simulate(cd.LLTM(Q), 400, parameters={"intercept": 1}, seed=s) for s in range(60)]
    assert all(made.parameters["intercept"] == 1 for made in truths)
    effects = [made.parameters["rule_difficulty"] * Q.weights.std(0) for made in truths]
    assert 0.85 < np.std(effects) < 1.15


def test_a_fit_gives_its_estimates_as_the_truth():
    fit = fitted("lltm", "ml")
    made = cd.simulate(fit, 400, seed=5)
    np.testing.assert_allclose(made.true_parameters()["truth"], fit.parameters()["estimate"])
    np.testing.assert_array_equal(made.data.responses, cd.simulate(fit, 400, seed=5).data.responses)
    assert (made.data.responses != cd.simulate(fit, 400, seed=6).data.responses).any()
    assert not made.data.warnings
    doubtful = replace(fit, summary=replace(fit.summary, converged=False))
    assert "NOT converge" in cd.simulate(doubtful, 400).data.warnings[0]


@pytest.mark.parametrize("preset", CASES)
def test_booklets_hide_the_same_cells_of_every_channel_and_change_no_other(preset):
    model, truth = CASES[preset]
    whole, gappy = simulated(preset), cd.simulate(model(), 400, parameters=truth, booklets=4)
    shown = gappy.data.responses >= 0
    assert shown.mean() == pytest.approx(0.5, abs=0.01)
    for before, after in zip(tables_of(whole.data), tables_of(gappy.data), strict=True):
        np.testing.assert_array_equal(after >= 0, shown)
        np.testing.assert_array_equal(after[shown], before[shown])
    assert {*whole.model.traits, *(s.column for s in whole.model.skills)} < {*whole.true_persons()}


@given(st.integers(3, 16))
def test_numbered_booklets_link_all_items(count):
    holds = read_booklets(count, cd.LLTM(Q)).astype(float)
    assert (holds.sum(0) == 2).all()
    assert (np.linalg.matrix_power(holds.T @ holds, count) > 0).all()


def test_a_booklet_table_is_matched_by_label():
    table = pd.DataFrame({"A": [1] * 10 + [0] * 6, "B": [0] * 4 + [1] * 12}, index=Q.items)
    holds = read_booklets(table[::-1].rename_axis("item").reset_index(), cd.LLTM(Q))
    np.testing.assert_array_equal(holds, table.T == 1)


def test_a_fits_own_gaps_are_kept_on_request_and_else_mentioned():
    fit = fitted("lltm", "ml")
    fit = replace(fit, data=cd.simulate(fit, 400, booklets=4).data)
    kept = cd.simulate(fit, 400, booklets="observed").data
    assert sorted(map(bytes, kept.responses < 0)) == sorted(map(bytes, fit.data.responses < 0))
    assert "50% missing" in cd.simulate(fit, 400).data.warnings[0]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"persons": 0}, "persons is"),
        ({"persons": 10**8}, "past the limit"),
        ({"parameters": {"trait_sd": -1}}, '"trait_sd" holds -1'),
        ({"parameters": {"guessing": 1.5}}, '"guessing" holds 1.5'),
        ({"parameters": {"intercept": np.nan}}, '"intercept" holds nan'),
        ({"parameters": {"intercept": "high"}}, "Give numbers"),
        ({"parameters": {"speed": 1}}, '"speed"'),
        ({"booklets": 2}, "booklets is"),
        ({"booklets": "observed"}, "needs a fit"),
        ({"booklets": pd.DataFrame({"item": Q.items, "A": [1] * 15 + [0]})}, 'holds "i15"'),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(cd.InputError, match=message):
        cd.simulate(cd.LLTM(Q), **({"persons": 400} | arguments))


def test_the_command_writes_files_that_read_back(tmp_path, capsys):
    Q.to_frame().to_csv(tmp_path / "q.csv")
    command = ["simulate", "lltm", "--q", str(tmp_path / "q.csv"), "--persons", "400"]
    command += ["--parameter", "rule_difficulty=-0.5,0,0.5,1", "--booklets", "4"]
    assert main([*command, "--out", str(tmp_path / "out")]) == 0
    values = {"rule_difficulty": [-0.5, 0, 0.5, 1]}
    same = cd.simulate(cd.LLTM(Q), 400, parameters=values, booklets=4)
    written = cd.read_assessment(tmp_path / "out" / "responses.csv")
    np.testing.assert_array_equal(written.responses, same.data.responses)
    truth = pd.read_csv(tmp_path / "out" / "true_parameters.csv")
    assert truth["truth"][:4].tolist() == values["rule_difficulty"]
    assert main([*command, "--out", str(tmp_path / "out")]) == 2
    assert "--force" in capsys.readouterr().err


def test_the_command_takes_a_fit_but_no_options_for_its_model(tmp_path, capsys):
    fitted("lltm", "ml").save(tmp_path / "fit.nc")
    rest = ["--persons", "400", "--out", str(tmp_path / "out")]
    assert main(["simulate", str(tmp_path), "--published", *rest]) == 2
    assert "brings its own model" in capsys.readouterr().err
    assert main(["simulate", "ltm", *rest]) == 2
    assert 'Did you mean "' in capsys.readouterr().err
    assert main(["simulate", str(tmp_path), *rest]) == 0
    assert len(pd.read_csv(tmp_path / "out" / "true_persons.csv")) == 400
