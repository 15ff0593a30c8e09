"""The contract suite's checks fail when they should."""

from dataclasses import replace

import contracts
import numpy as np
import pytest
from fits import fitted, load_snapshot, simulated

import cogdiag as cd
from cogdiag.fitting import storage

pytestmark = pytest.mark.parametrize("preset", ["lltm", "dina"])


def test_scorer_that_ignores_the_data_fails(preset):
    fit = fitted(preset)
    table = cd.score(fit, replace(fit.data, responses=np.full_like(fit.data.responses, -1)))
    with pytest.raises(AssertionError):
        contracts.assert_scores_track_states(table, simulated(preset))


def test_states_of_the_wrong_persons_fail(preset):
    states = {k: np.roll(v, 1, axis=0) for k, v in contracts.draw_states(fitted(preset)).items()}
    with pytest.raises(AssertionError):
        contracts.assert_states_match_scores(states, fitted(preset))


def test_idempotent_loss_in_saving_fails(preset, tmp_path, monkeypatch):
    """Comparing a loaded fit with its own round trip would not notice this fault."""
    fit, write_table = fitted(preset), storage._parquet
    monkeypatch.setattr(storage, "_parquet", lambda table: write_table(table.round(2)))
    for _ in range(2):
        fit.save(tmp_path / "fit.nc")
        fit = cd.load(tmp_path)
    with pytest.raises(AssertionError):
        contracts.assert_matches_snapshot(fit, load_snapshot(preset, "nuts"))
