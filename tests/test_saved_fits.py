"""Fits that earlier releases saved must still open whole. `saved/make.py` wrote them."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import cogdiag as cd
from cogdiag.fitting.storage import FORMAT_VERSION
from cogdiag.persons.posterior import Persons

SAVED = Path(__file__).parent / "saved"
METHODS = {"gmltm-d": "nuts", "mltm": "nuts", "gdina": "ml", "mj-dina": "nuts"}

pytestmark = pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))


def saved(version, name):
    return cd.load(SAVED / f"format-{version}" / f"{name}.nc")


def assert_scores(fit, whole):
    """A later release may integrate differently, and may add columns."""
    stored = whole.persons()
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of too few draws
        scores = cd.score(fit, whole.data)
    pd.testing.assert_frame_equal(scores[stored.columns], stored, check_dtype=False, atol=0.01)


@pytest.mark.parametrize("name", METHODS)
def test_the_model_tables_and_draws_agree(version, name):
    fit, method = saved(version, name), METHODS[name]
    assert (fit.model.name, fit.summary.method) == (name, method)
    assert fit.model.items == fit.data.items == tuple(f"i{j}" for j in range(9))
    assert fit.data.responses.shape == (len(fit.persons()), 9) == (150, 9)

    table, draws = fit.parameters(), fit.model.select(fit.draws, method)
    assert draws.shape == (fit.summary.chains, fit.summary.draws, len(table))
    labels = table[["parameter", "name", "component"]].itertuples(index=False, name=None)
    assert list(labels) == [row[:3] for row in fit.model.reported(method)]
    centre = draws.mean((0, 1)) if method == "nuts" else fit.model.select(fit.estimate, method)
    np.testing.assert_allclose(centre, table["estimate"], atol=1e-5)
    assert ("sample_stats" in fit.to_datatree()) == (method == "nuts")


@pytest.mark.parametrize("name", METHODS)
def test_its_own_data_give_its_likelihood_and_scores(version, name):
    fit = saved(version, name)
    loglik = Persons(fit.calibration, fit.data).log_likelihood(fit.estimate).sum()
    assert loglik == pytest.approx(fit.summary.loglik, abs=0.05)
    assert_scores(fit, fit)


def test_a_fit_without_persons_still_scores(version):
    shared, whole = saved(version, "gmltm-d-shared"), saved(version, "gmltm-d")
    assert shared.data is None
    assert shared.person_table is None
    assert repr(shared.model) == repr(whole.model)
    pd.testing.assert_frame_equal(shared.parameters(), whole.parameters())
    assert_scores(shared, whole)


FORMAT_1_PRIORS = {
    "gmltm-d": {
        "rule_difficulty": "normal(0, 1)",
        "discrimination": "half_normal(1)",
        "guessing": "beta(3, 20)",
    },
    "mltm": {"rule_difficulty": "normal(0, 1)", "intercept": "normal(0, 2)"},
    "gdina": {"slip": "beta(1, 1)", "class_weight": "dirichlet(1)"},
    "mj-dina": {"attribute_difficulty": "normal(0, 2)"},
}


@pytest.mark.parametrize("name", METHODS)
def test_model_and_priors_survive_another_save(version, name, tmp_path):
    fit = saved(version, name)
    fit.save(tmp_path / "fit.nc")
    model = cd.load(tmp_path).model
    assert repr(model) == repr(fit.model)
    if version == 1:
        priors = {parameter: str(prior) for parameter, prior in model.priors.items()}
        assert FORMAT_1_PRIORS[name].items() <= priors.items()
        assert "residual_sd" not in priors
        assert model.options().get("level", 0.5) == 0.5
