"""Checks of the contract suite that are also run on planted faults."""

import numpy as np
import pandas as pd


def build_persons(fit):
    # Imported here, since a test shows that importing `fits` and making a model loads no JAX.
    from cogdiag.persons.posterior import Persons

    return Persons(fit.calibration, fit.data)


def list_attribute_columns(model):
    return [skill.column for skill in model.skills if skill.kind == "attribute"]


def assert_scores_track_states(table, case):
    """Scores have honest SDs, and explain much of the true states' variance."""
    assert table["person"].tolist() == case.data.persons.tolist()
    attribute_columns = list_attribute_columns(case.model)
    assert case.model.traits or attribute_columns
    for m, trait in enumerate(case.model.traits):
        truth = case.states["traits"][:, m]
        errors = table[trait] - truth
        assert 0.8 < (errors / table[f"{trait}_sd"]).std() < 1.2
        assert errors.var() < 0.7 * truth.var()
    if attribute_columns:
        probabilities, truth = table[attribute_columns].to_numpy(), case.states["profile"]
        brier_scores = ((probabilities - truth) ** 2).mean(0)
        assert (brier_scores < 0.6 * truth.var(0)).all()
        assert 0.8 < brier_scores.mean() / (probabilities * (1 - probabilities)).mean() < 1.25


def draw_states(fit):
    """Return a (person, draw, ...) state under each of the fit's scoring draws."""
    persons, rng = build_persons(fit), np.random.default_rng(0)
    states = persons.draw_states_under(fit.draw(fit.scoring), 1, rng)
    return {name: values[:, :, 0] for name, values in states.items()}


def assert_states_match_scores(states, fit):
    """The means of the drawn states differ from the scores by their Monte Carlo error."""
    table, draw_count = fit.persons(), len(fit.scoring)
    attribute_columns = list_attribute_columns(fit.model)
    assert fit.model.traits or attribute_columns
    for m, trait in enumerate(fit.model.traits):
        z = (states["traits"][..., m].mean(1) - table[trait]) / table[f"{trait}_sd"]
        assert np.sqrt((z**2).mean() * draw_count) < 1.3
    for k, column in enumerate(attribute_columns):
        squared_error = ((states["profile"][..., k].mean(1) - table[column]) ** 2).mean()
        assert (
            np.sqrt(squared_error * draw_count / (table[column] * (1 - table[column])).mean()) < 1.3
        )


def take_snapshot(fit):
    """Return all that a saved fit must preserve, as values that can be pickled."""
    data = fit.data
    return {
        "text": (fit.summary, repr(fit.model), fit.tolerance, data.items, data.notes),
        "tables": (fit.parameters(), fit.persons()),
        "arrays": (fit.estimate, fit.draws, fit.sampler_statistics, fit.scoring),
        "data": (data.responses, data.times, data.fixations, dict(data.subtasks)),
        "log_likelihood": build_persons(fit).log_likelihood(fit.estimate),
    }


def assert_matches_snapshot(fit, expected):
    actual = take_snapshot(fit)
    assert actual["text"] == expected["text"]
    for tables in zip(actual["tables"], expected["tables"], strict=True):
        pd.testing.assert_frame_equal(*tables)
    for name in ("arrays", "data"):
        np.testing.assert_equal(actual[name], expected[name])
    np.testing.assert_allclose(actual["log_likelihood"], expected["log_likelihood"], atol=1e-10)
