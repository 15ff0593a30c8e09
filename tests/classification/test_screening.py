"""Implausible process data and rapid guesses, in fitting, scoring and checking."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from fits import Q, fitted, simulated

import cogdiag as cd
from cogdiag.analysis.sample import Sample

CASES = Path(__file__).parents[1] / "cases"
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def scale_rows(data, field, rows, factor):
    table = getattr(data, field).astype(float)
    table[rows] *= factor
    return replace(data, **{field: table})


def get_scores(table):
    return table.filter(regex="_mastery$|^ability|^speed|^engagement").to_numpy()


def read_case(name, **files):
    paths = {field: CASES / name / file for field, file in files.items()}
    return cd.read_assessment(CASES / name / "responses.csv", **paths)


@pytest.mark.parametrize(("field", "factor"), [("times", 1000), ("fixations", 0)])
def test_an_implausible_channel_is_scored_as_missing_and_flagged(field, factor):
    fit, rows = fitted("mj-dina"), slice(10)
    with pytest.warns(UserWarning, match=f"{field} are implausible"):
        scores = cd.score(fit, scale_rows(fit.data, field, rows, factor))
    expected = cd.score(fit, scale_rows(fit.data, field, rows, np.nan))
    assert get_scores(scores) == pytest.approx(get_scores(expected), abs=1e-9)
    assert np.flatnonzero(scores["flag"].str.contains(f"implausible {field}")).tolist() == [
        *range(10)
    ]
    assert get_scores(scores)[10:] == pytest.approx(get_scores(fit.persons())[10:], abs=1e-6)


def test_screening_does_not_depend_on_the_other_rows():
    model = fitted("mj-dina").model
    data = scale_rows(fitted("mj-dina").data, "times", slice(10), 1000)
    together = model.screen(data)
    alone = model.screen(model.match(data.take(slice(5, 12)), partial=True))
    np.testing.assert_array_equal(alone.data.times, together.data.times[5:12])


def test_thresholds_resist_outliers_in_the_fitted_data():
    data = scale_rows(simulated("mj-dina").data, "times", slice(100), 1000)
    data = scale_rows(data, "fixations", slice(150, None), 0)
    model = cd.MJDINA(Q).resolve(data, "nuts")
    flags = model.screen(data).flags
    assert np.flatnonzero(flags["implausible times"]).tolist() == [*range(100)]
    assert np.flatnonzero(flags["implausible fixations"]).tolist() == [*range(150, 400)]
    expected = np.log(data.times[100:]).mean()
    assert model.priors["time_intensity_mean"].mean == pytest.approx(expected)


def test_zero_counts_are_plausible_where_counts_are_small():
    data = simulated("mj-dina").data
    counts = np.random.default_rng(0).poisson(0.15, data.responses.shape).astype(float)
    data = replace(data, fixations=counts)
    assert (counts.sum(1) == 0).sum() > 20
    assert not cd.MJDINA(Q).resolve(data, "nuts").screen(data).flags["implausible fixations"].any()


def test_a_level_from_one_item_has_a_wider_range():
    data, rng = simulated("jrt-dina").data, np.random.default_rng(0)
    data = replace(data, times=rng.lognormal(3, 0.6, data.responses.shape))
    model = cd.JRTDINA(Q).resolve(data, "nuts")
    one_item = replace(data, times=np.where(np.arange(16) == 0, data.times, np.nan))
    assert not model.screen(one_item).flags["implausible times"].any()


@pytest.mark.parametrize("options", [{"published": True}, {"screen_process": False}])
def test_screening_can_be_disabled(options):
    data = scale_rows(simulated("mj-dina").data, "times", slice(10), 1000)
    assert cd.MJDINA(Q, **options).resolve(data, "nuts").screen(data).data is data


def test_rapid_guesses_are_counted_and_excluded_only_on_request():
    data = simulated("mj-dina").data
    is_guess = np.zeros(data.responses.shape, bool)
    is_guess[:40, -5:] = True
    data = replace(data, times=np.where(is_guess, 0.3, np.maximum(data.times, 5)))
    kept = cd.MJDINA(Q).resolve(data, "nuts").screen(data)
    assert kept.columns["rapid_guesses"].tolist() == is_guess.sum(1).tolist()
    assert kept.data is data

    model = cd.MJDINA(Q, exclude_rapid_guesses=True).resolve(data, "nuts")
    excluded = model.screen(data)
    assert (excluded.flags["rapid guesses"] == is_guess.any(1)).all()
    for missing in (excluded.data.responses < 0, np.isnan(excluded.data.fixations)):
        assert (missing == is_guess).all()
    assert model.screen(excluded.data).data is excluded.data


@pytest.mark.parametrize(
    ("create_model", "message"),
    [
        (lambda: cd.DINA(Q, exclude_rapid_guesses=True), "does not model times"),
        (lambda: cd.JRTDINA(Q, rapid_guess_fraction=1.5), "from 0 to below 1"),
    ],
)
def test_invalid_screening_options_are_refused(create_model, message):
    with pytest.raises(cd.InputError, match=message):
        create_model()


def test_a_fit_ignores_implausible_rows_and_keeps_the_raw_data(tmp_path):
    clean = simulated("jrt-dina")
    data = scale_rows(clean.data, "times", slice(10), 1000)
    cd.fit(clean.model, data, method="ml").save(tmp_path)
    fit = cd.load(tmp_path)
    expected = cd.fit(clean.model, scale_rows(data, "times", slice(10), np.nan), method="ml")
    assert fit.summary.loglik == pytest.approx(expected.summary.loglik, abs=1e-3)
    assert any("times are implausible" in warning for warning in fit.warnings)
    np.testing.assert_array_equal(fit.data.times, data.times)
    sample = Sample.of(fit, "be checked", None, np.random.default_rng(0))
    assert np.isnan(sample.data.times).all(1).tolist() == [True] * 10 + [False] * 390
    pd.testing.assert_frame_equal(cd.score(fit, data), fit.persons(), atol=1e-6)


def test_times_in_minutes_are_not_excluded_as_rapid_guesses():
    data = simulated("mj-dina").data
    model = cd.MJDINA(Q, exclude_rapid_guesses=True).resolve(data, "nuts")
    screened = model.screen(replace(data, times=data.times / np.r_[60, np.ones(399)][:, None]))
    assert screened.flags["implausible times"][0]
    assert not screened.flags["rapid guesses"][0]
    np.testing.assert_array_equal(screened.data.responses[0], data.responses[0])


@pytest.mark.slow
def test_mixed_time_units_case(tmp_path):
    name, counts = "mixed-time-units", "fixations.csv"
    fit = cd.fit(
        cd.MJDINA(CASES / name / "q.csv"), read_case(name, times="times.csv", fixations=counts)
    )
    scores, own = (
        cd.score(fit, read_case(name, times="times_mixed.csv", fixations=counts)),
        fit.persons(),
    )
    assert np.flatnonzero(scores["flag"].str.contains("implausible times")).tolist() == [*range(10)]
    assert (abs(scores["ability"] - own["ability"]) < 1.5 * own["ability_sd"]).all()

    best = own.filter(like="_mastery").min(axis=1).argmax()
    zeros = cd.score(fit, scale_rows(fit.data, "fixations", best, 0)).iloc[best]
    assert "implausible fixations" in zeros["flag"]
    assert zeros.filter(like="_mastery").min() > 0.8

    mixed = read_case(name, times="times_mixed.csv", fixations=counts)
    assert cd.report_person(fit, own["person"][0], tmp_path, new=mixed).exists()


@pytest.mark.slow
def test_rapid_guesses_case():
    data, q = read_case("rapid-guesses", times="times.csv"), CASES / "rapid-guesses" / "q.csv"
    kept, excluded = (
        cd.fit(cd.JRTDINA(q, exclude_rapid_guesses=exclude), data) for exclude in (False, True)
    )
    table = excluded.persons()
    is_guesser = table["rapid_guesses"] >= 3
    assert is_guesser.mean() == pytest.approx(0.1, abs=0.02)
    assert kept.persons()["flag"][is_guesser].str.contains("rapid guesses").all()
    assert (table["answered"] + table["rapid_guesses"] == len(data.items)).all()
    assert (excluded.data.responses >= 0).all()
    assert cd.check(excluded, replicates=100).items["observed"].notna().all()
    with pytest.raises(cd.InputError, match="exclude different responses"):
        cd.compare([kept, excluded])


@pytest.mark.slow
def test_fits_that_screen_differently_are_compared_on_accuracy():
    data = scale_rows(simulated("jrt-dina").data, "times", slice(3), 1000)
    models = [cd.JRTDINA(Q, screen_process=screen) for screen in (True, False)]
    comparison = cd.compare([cd.fit(model, data, method="ml") for model in models])
    assert any("accuracy alone" in note for note in comparison.notes)
