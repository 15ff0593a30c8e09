"""Published and independently computed values, reproduced by fitting the real data."""

import json

import numpy as np
import pandas as pd
import pytest
from fits import published

import cogdiag as cd

MARS = {"look": ["color", "shape", "size"], "place": ["pos_tri", "pos_row", "pos_col"]}


@pytest.mark.parametrize("name", ["lltm", "mltm-d", "gmltm-d"])
def test_the_analogy_posteriors_are_stan_s(real_data, reference, name):
    fit = published(real_data / "analogy", name)
    assert fit.converged
    assert fit.summary.min_ess >= 1000

    stan = pd.read_csv(reference / "analogy_stan.csv", keep_default_na=False)
    ours = fit.parameters()
    for row in stan[stan["model"] == name].itertuples():
        same = (ours["parameter"] == row.parameter) & (ours["component"] == row.component)
        found = ours[same & ((ours["name"] == row.name) | (row.name == ""))].iloc[0]
        assert abs(found["estimate"] - row.estimate) < 0.2 * row.sd, row
        assert found["sd"] == pytest.approx(row.sd, rel=0.12), row
    if name == "gmltm-d":
        persons = pd.read_csv(reference / "analogy_stan_persons.csv").drop(columns="person")
        assert (fit.persons()[persons.columns] - persons).abs().max().max() < 0.08


def test_the_lltm_by_maximum_likelihood_is_lme4_s(real_data, reference):
    known = json.loads((reference / "maximum_likelihood.json").read_text())["lltm"][
        "verbal_aggression"
    ]
    folder = real_data / "verbal_aggression"
    fit = cd.fit(
        cd.LLTM(folder / "q_deboeck.csv", item_residuals=False),
        folder / "responses.csv",
        method="ml",
    )
    rules = fit.parameters().set_index("name").loc[list(known["eta"])]
    assert fit.summary.loglik == pytest.approx(known["loglik"], abs=2e-3)
    np.testing.assert_allclose(rules["estimate"], list(known["eta"].values()), atol=5e-4)
    np.testing.assert_allclose(rules["sd"], known["se"], atol=2e-4)
    assert fit.estimate["trait_sd"][0] ** 2 == pytest.approx(known["trait_variance"], abs=2e-3)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["nuts", "ml"])
@pytest.mark.parametrize(
    "preset", [cd.Rasch, cd.LLTM, cd.LLTM2PL, cd.MLTMD, cd.GMLTMD], ids=lambda p: p.name
)
def test_every_preset_fits_booklets(real_data, preset, method):
    model = preset(real_data / "mars/q.csv", MARS if preset.multicomponent else None)
    fit = cd.fit(model, real_data / "mars/responses.csv", method=method)
    assert fit.converged, fit.warnings
