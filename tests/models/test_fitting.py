"""Recovery on larger designs, awkward data, compilation and damaged files."""

from dataclasses import replace

import numpy as np
import pytest
from fits import CASES, fitted, simulated

import cogdiag as cd
from cogdiag.fitting import storage
from cogdiag.fitting.request import make_request


def components_design(components, items):
    """Two rules per component. Half of the items need a second component."""
    rng, weights = np.random.default_rng(0), np.zeros((items, 2 * components))
    for j in range(items):
        for m in {j % components, rng.integers(components) if j >= items // 2 else j % components}:
            weights[j, 2 * m : 2 * m + 2] = [[1, 0], [0, 1], [1, 1]][j // components % 3]
    rules = tuple(f"r{k}" for k in range(2 * components))
    q = cd.QMatrix(tuple(f"i{j}" for j in range(items)), rules, weights)
    return cd.MLTMD(q, {f"c{m}": rules[2 * m : 2 * m + 2] for m in range(components)})


def assert_recovered(case, method, least_person_correlation):
    fit = cd.fit(case.model, case.data, method=method)
    assert fit.converged, fit.warnings
    table = fit.parameters()
    z = (table["estimate"] - case.model.select(case.parameters, method)) / table["sd"]
    assert z.abs().max() < 4.5
    assert np.sqrt((z**2).mean()) < 1.6
    for m, trait in enumerate(case.model.traits):
        found = np.corrcoef(fit.persons()[trait], case.states["traits"][:, m])[0, 1]
        assert found > least_person_correlation


@pytest.mark.parametrize(
    ("components", "persons", "method"),
    [
        (3, 200, "nuts"),
        *(
            pytest.param(m, 500, way, marks=pytest.mark.slow)
            for m in (3, 5)
            for way in ("nuts", "ml")
        ),
    ],
)
def test_many_components_are_recovered(components, persons, method):
    truth = {
        "discrimination": 1.5,
        "intercept": -0.7,
        "trait_correlation": 0.3,
        "rule_difficulty": np.resize([0.5, -0.3, 0.8], 2 * components),
    }
    case = cd.simulate(components_design(components, 8 * components), persons, parameters=truth)
    assert_recovered(case, method, 0.65)


@pytest.mark.parametrize(
    ("method", "item_residuals"),
    [("ml", False), *(pytest.param(way, True, marks=pytest.mark.slow) for way in ("ml", "nuts"))],
)
def test_1300_answered_items_are_recovered(method, item_residuals):
    weights = np.random.default_rng(0).normal(size=(1300, 4)).round(2)
    q = cd.QMatrix(tuple(f"i{j}" for j in range(1300)), tuple("abcd"), weights)
    truth = {"rule_difficulty": [0.5, -0.3, 0.8, 0.1], "intercept": 0.2, "trait_sd": 1.1}
    truth |= {"residual_sd": 0.3} if item_residuals else {}
    model = cd.LLTM(q, item_residuals=item_residuals)
    assert_recovered(cd.simulate(model, 200, parameters=truth), method, 0.99)


def test_constant_items_and_blank_persons_are_kept():
    data = simulated("rasch").data
    responses = data.responses.copy()
    responses[:, 0], responses[:, 1], responses[5] = 1, -1, -1
    fit = cd.fit(cd.Rasch(), replace(data, responses=responses), method="ml")
    assert fit.converged
    assert fit.parameters().query("sd.isna()")["name"].tolist() == ["i0", "i1"]
    assert any("no standard error" in warning for warning in fit.warnings)
    blank = fit.persons().iloc[5]
    assert (blank["answered"], blank["flag"]) == (0, "no answers")
    assert blank["ability"] == pytest.approx(0, abs=1e-6)
    assert blank["ability_sd"] == pytest.approx(fit.estimate["trait_sd"][0], rel=0.02)


def test_a_tight_prior_holds_its_parameter():
    model = cd.LLTM(fitted("lltm").model.q, priors={"intercept": "normal(2, 0.001)"})
    assert cd.fit(model, simulated("lltm").data).estimate["intercept"][0] == pytest.approx(
        2, abs=0.01
    )


def test_a_second_fit_of_the_same_shape_does_not_compile(monkeypatch):
    from cogdiag.numerics import compiling

    model, truth = CASES["lltm"]
    truth = truth | {"trait_sd": 0.8}  # well inside the range of one size of grid
    first, data = (cd.simulate(model(), 400, parameters=truth, seed=seed).data for seed in (1, 2))
    cd.fit(model(), first)
    monkeypatch.setattr(compiling, "counted_as_compiling", lambda: pytest.fail("it compiled"))
    assert cd.fit(model(), data, seed=2).converged


def test_arviz_reads_the_export_and_the_file(tmp_path):
    import arviz
    import xarray

    fit = fitted("gmltm-d")
    fit.save(tmp_path / "fit.nc")
    ours = fit.parameters().query("parameter == 'guessing'")
    with xarray.open_datatree(tmp_path / "fit.nc") as saved:
        for tree in (fit.to_datatree(), saved):
            ess = arviz.ess(tree["posterior"].to_dataset(), var_names=["guessing"])["guessing"]
            np.testing.assert_allclose(
                ess.sel(guessing_name=list(ours["name"])), ours["ess"], rtol=0.01
            )


def test_a_damaged_or_newer_file_is_refused(tmp_path, monkeypatch):
    path, rng = tmp_path / "fit.nc", np.random.default_rng(0)
    fitted("lltm", "ml").save(path)
    whole = path.read_bytes()
    for place in [*rng.integers(len(whole), size=30), *range(len(whole) - 56, len(whole), 5)]:
        for broken in (
            whole[:place],
            whole[:place] + bytes([whole[place] ^ 64]) + whole[place + 1 :],
        ):
            path.write_bytes(broken)
            with pytest.raises(cd.InputError):
                cd.load(path)
    with monkeypatch.context() as later:
        later.setattr(storage, "FORMAT_VERSION", storage.FORMAT_VERSION + 1)
        fitted("lltm", "ml").save(path)
    with pytest.raises(cd.InputError, match="newer"):
        cd.load(path)


@pytest.mark.parametrize("unit", [1e-4, 1e6])
def test_the_unit_of_q_changes_no_maximum_likelihood_result(unit):
    plain = fitted("lltm", "ml")
    q = replace(plain.model.q, weights=unit * plain.model.q.weights)
    fit = cd.fit(cd.LLTM(q), plain.data, method="ml")
    assert fit.converged
    table, columns = fit.parameters(), ["estimate", "sd", "lower", "upper"]
    table.loc[table["parameter"] == "rule_difficulty", columns] *= unit
    np.testing.assert_allclose(table[columns], plain.parameters()[columns], atol=1e-3)


def test_small_weights_do_not_shrink_a_rule_s_effect_under_the_default_prior():
    plain = fitted("lltm")
    fit = cd.fit(cd.LLTM(replace(plain.model.q, weights=0.02 * plain.model.q.weights)), plain.data)
    found, expected = (f.parameters().query("parameter == 'difficulty'") for f in (fit, plain))
    assert ((found["estimate"] - expected["estimate"]).abs() < 0.2 * expected["sd"]).all()


@pytest.mark.parametrize(
    "options", [{"published": True}, {"priors": {"rule_difficulty": "normal(0, 1)"}}]
)
def test_the_published_or_a_given_prior_is_kept_under_small_weights(options):
    q = fitted("lltm").model.q
    model = cd.LLTM(replace(q, weights=0.02 * q.weights), **options)
    assert str(model.priors["rule_difficulty"]) == "normal(0, 1)"
    assert "holds the effect near zero" in model.prior_warnings()[0]


def test_maximum_likelihood_refuses_an_item_that_takes_everyone_the_same_time():
    case = simulated("jrt-dina")
    times = case.data.times.copy()
    times[:, 1] = 30
    with pytest.raises(cd.InputError, match=f'same time on "{case.data.items[1]}"'):
        cd.fit(case.model, replace(case.data, times=times), method="ml")


@pytest.mark.parametrize(
    ("unit", "method", "priors", "warned"),
    [
        (0.01, "nuts", {"rule_difficulty": "normal(0, 1)"}, True),
        (0.01, "nuts", None, False),
        (1, "nuts", {"rule_difficulty": "normal(0, 1)"}, False),
        (0.01, "ml", {"rule_difficulty": "normal(0, 1)"}, False),
        (0.01, "nuts", {"rule_difficulty": "normal(0, 100)"}, False),
    ],
)
def test_weights_too_small_for_their_prior_are_named(unit, method, priors, warned):
    case = simulated("lltm")
    model = cd.LLTM(replace(case.model.q, weights=unit * case.model.q.weights), priors=priors)
    request = make_request(model, case.data, method, 1, 4, None)
    assert any("holds the effect near zero" in text for text in request.warnings) == warned
