"""What every model must do.

A new preset joins by adding its case to `fits.CASES`, and a new item rule by being registered.
"""

import subprocess
import sys
from dataclasses import replace

import contracts
import numpy as np
import pytest
from fits import ALL_CASES, RULE_CASES, fitted, load_snapshot, simulated

import cogdiag as cd
from cogdiag.fitting.target import ModelTarget
from cogdiag.inference.target import value_and_gradient
from cogdiag.models import registry
from cogdiag.persons.posterior import Persons

pytestmark = pytest.mark.parametrize("preset", [*registry.PRESETS, *RULE_CASES])


def compute_log_likelihood(fit, parameters):
    return Persons(fit.calibration, fit.data).log_likelihood(parameters).sum()


def test_has_a_case(preset):
    model = ALL_CASES[preset][0]()
    assert preset in (model.name, f"rule-{model.options().get('rule')}")


def test_options_make_the_same_model_again(preset):
    model = fitted(preset).model
    plain = registry.to_plain(model.options())
    again = registry.build_model(model.name, registry.from_plain(plain))
    assert registry.to_plain(again.options()) == plain
    assert repr(again) == repr(model)
    assert all(f"{name} ~ {prior.rounded}" in repr(model) for name, prior in model.priors.items())


def test_gradient_is_that_of_the_density(preset):
    model, data, rng = fitted(preset).model, fitted(preset).data, np.random.default_rng(0)
    start = model.space("ml").unconstrain(model.starts(data, "ml", rng)[0])
    density = ModelTarget(model, "ml", model.observations(data), len(model.items), start).density
    direction = rng.standard_normal(len(start))
    up, down = (value_and_gradient(density, start + h * direction)[0] for h in (1e-5, -1e-5))
    slope = value_and_gradient(density, start)[1] @ direction
    assert slope == pytest.approx((up - down) / 2e-5, rel=1e-4)


def test_converges_and_finds_the_truth(preset):
    fit, case = fitted(preset), simulated(preset)
    assert fit.converged, fit.warnings
    assert fit.summary.min_ess >= 400
    assert fit.summary.max_rhat < 1.01
    table, truth = fit.parameters(), fit.model.select(case.parameters, "nuts")
    # Rows share errors, so counting the intervals that cover would be a very noisy test.
    assert ((table["estimate"] - truth).abs() < 4 * table["sd"]).all()
    assert not table.duplicated(["parameter", "name", "component"]).any()


def test_maximum_likelihood_is_at_least_as_likely(preset):
    ml, nuts = fitted(preset, "ml"), fitted(preset)
    assert ml.converged, ml.warnings
    # The posterior mean without its item residuals is one of the points that ML maximises over.
    rival = nuts.estimate
    if "residual" in rival:
        rival = rival | {"difficulty": rival["difficulty"] - rival["residual"]}
    assert ml.summary.loglik >= compute_log_likelihood(nuts, rival) - 0.01
    table = ml.parameters().dropna(subset="sd")
    assert len(table) > len(ml.parameters()) / 2
    assert ((table["lower"] <= table["estimate"]) & (table["estimate"] <= table["upper"])).all()


def test_person_scores_track_the_true_states(preset):
    contracts.assert_scores_track_states(fitted(preset).persons(), simulated(preset))


def test_drawn_states_have_the_posterior_mean(preset):
    contracts.assert_states_match_scores(contracts.draw_states(fitted(preset)), fitted(preset))


def test_no_observations_have_likelihood_one(preset):
    fit = fitted(preset)
    data = fit.data
    empty = {n: np.nan * t for n in ("times", "fixations") if (t := getattr(data, n)) is not None}
    subtasks = {name: np.full_like(table, -1) for name, table in data.subtasks.items()}
    blank = replace(data, responses=np.full_like(data.responses, -1), subtasks=subtasks, **empty)
    assert np.abs(Persons(fit.calibration, blank).log_likelihood(fit.estimate)).max() < 1e-4


@pytest.mark.parametrize("method", ["nuts", "ml"])
def test_a_saved_fit_opens_whole(preset, method, tmp_path):
    fitted(preset, method).save(tmp_path / "fit.nc")
    contracts.assert_matches_snapshot(cd.load(tmp_path), load_snapshot(preset, method))


def test_specifying_it_does_not_load_jax(preset, request):
    model = f"fits.ALL_CASES[{preset!r}][0]()"
    script = f"import sys, fits; repr({model}); sys.exit('jax' in sys.modules)"
    tests = request.config.rootpath / "tests"
    assert subprocess.run([sys.executable, "-c", script], cwd=tests, check=False).returncode == 0
