import base64
import html
import re
from dataclasses import replace

import matplotlib as mpl
import numpy as np
import pytest
from fits import CASES, fitted
from hypothesis import given
from hypothesis import strategies as st

import cogdiag as cd
from cogdiag.reporting.convergence import ess, rhat
from cogdiag.reporting.document import Cell, headed, tables
from cogdiag.reporting.terminal_fit import print_fit
from cogdiag.reporting.wording import percent


def read(path):
    """A page's own text, and that of its plots."""
    page = path.read_text("utf-8")
    plots = [base64.b64decode(code).decode() for code in re.findall('base64,([^"]*)', page)]
    return html.unescape(re.sub('base64,[^"]*', "", page)), [html.unescape(p) for p in plots]


def test_the_figures_are_those_of_the_analyses(written):
    fit, (text, _) = fitted("gmltm-d"), read(written("gmltm-d", "nuts"))
    # Every rule has the same variance in Q, so the largest effect explains the most.
    top = fit.parameters().query("parameter == 'rule_difficulty'").nlargest(1, "estimate").iloc[0]
    stated = f"{top.estimate:.2f} (95% interval {top.lower:.2f} to {top.upper:.2f})"
    assert (
        f'"{top["name"]}" explains the most variance in difficulty. Its effect is {stated}' in text
    )
    assert all(finding in text for finding in cd.check(fit).verdicts["finding"])
    assert f"{cd.reliability(fit).marginal['estimate'].min():.2f} (95% interval" in text
    for part in (
        "pooled_logit_normal(-1.5, 1, 0.8)",
        "No-U-Turn",
        "seed 1",
        cd.__version__,
        "Ramírez, E. S.",
    ):
        assert part in text


def test_the_report_names_no_examinee_and_no_path(awkward, tmp_path):
    text, plots = read(cd.report(awkward, tmp_path))
    assert not re.search("pupil|ms-lee|year7", text + "".join(plots))
    assert "Reading the data gave 1 warning" in text


def test_the_rules_report_names_no_examinee_and_no_path(tmp_path):
    data = replace(fitted("mltm", "ml").data, warnings=('year7.csv: no row for "Ann"',))
    text, _ = read(cd.report(cd.link(data), tmp_path))
    assert "year7" not in text and "Reading the data gave 1 warning" in text
    assert "Simulated data." in text


def test_a_fit_that_did_not_converge_says_so_everywhere(awkward, tmp_path):
    fit = replace(awkward, summary=replace(awkward.summary, converged=False, problems=["Stuck."]))
    text, plots = read(cd.report(fit, tmp_path))
    assert text.index("do not trust") < text.index("Findings")
    assert plots and all("do not trust" in plot for plot in plots)
    assert "do not trust" in read(cd.report_person(fit, "Ann", tmp_path))[0]
    assert "do not trust" in fit._repr_html_()


@pytest.mark.parametrize("preset", ["gmltm-d", "mj-dina"])
def test_a_fit_without_persons_has_a_report(preset, tmp_path):
    fit = fitted(preset, "ml").without_persons()
    text, plots = read(cd.report(fit, tmp_path))
    assert "saved without its persons' data" in text and plots
    assert all(item in text for item in fit.model.items)


def test_the_users_plot_settings_neither_matter_nor_change(comparison, tmp_path):
    plain = cd.report(comparison, tmp_path / "plain.html").read_bytes()
    with mpl.rc_context({"text.usetex": True, "axes.facecolor": "black"}):
        before = dict(mpl.rcParams.copy().find_all("^(?!backend)"))
        assert cd.report(comparison, tmp_path / "dark.html").read_bytes() == plain
        assert dict(mpl.rcParams.find_all("^(?!backend)")) == before


@pytest.mark.slow
@pytest.mark.parametrize("method", ["nuts", "ml"])
@pytest.mark.parametrize("preset", CASES)
def test_every_model(written, preset, method, tmp_path):
    fit, (text, _) = fitted(preset, method), read(written(preset, method))
    assert not re.search(r"\b(nan|inf|None)\b(?! of)", text)
    shown = (f"{value:z.2f}".replace("-", "−") for value in fit.parameters()["estimate"])
    assert all(value in text for value in shown if "inf" not in value)
    assert "Examinee 7" in read(cd.report_person(fit, 7, tmp_path))[0]


def test_bad_arguments(comparison, tmp_path):
    with pytest.raises(cd.InputError, match="needs the result of"):
        cd.report("fit.nc", tmp_path)
    with pytest.raises(cd.InputError, match="no HTML file"):
        cd.report(comparison, tmp_path / "responses.csv")


def test_each_page_is_of_one_examinee(awkward, tmp_path):
    folder = tmp_path / "pages"
    paths = cd.report_persons(awkward, folder)
    assert list(tmp_path.iterdir()) == [folder]
    assert sorted(folder.glob("*.html")) == sorted(paths)
    assert len({path.name.casefold() for path in paths}) == len(awkward.data.persons)
    for person, path in zip(awkward.data.persons[11:], paths[11:], strict=True):
        assert set(re.findall(r"pupil[ -]\w*", read(path)[0])) == {person}
    silent = read(paths[-1])[0]
    assert "answered no item" in silent and "Practise" not in silent


@pytest.mark.parametrize("preset", ["mltm-d", "dina"])
def test_practice_is_advised_for_unmastered_skills_only(preset, tmp_path):
    fit, advised = fitted(preset, "ml"), 0
    some = fit.data.take(slice(80))
    mastery = cd.diagnose(fit, some).mastery
    lacking = mastery[(mastery["verdict"] == "non-master") & ~mastery["rests_on_prior"]]
    lacking = lacking[lacking["skill"].isin(list("abcd"))]
    for person, path in zip(some.persons, cd.report_persons(fit, tmp_path, new=some), strict=True):
        steps = " ".join(re.findall("<strong>(?:Practise|Later:)(.*?)</strong>", read(path)[0]))
        own = lacking["skill"][lacking["person"] == person]
        assert set(re.findall('"(.)"', steps)) == set(own)
        advised += len(own)
    assert advised > 40


def test_new_persons_get_the_same_page_from_a_fit_without_persons(awkward, tmp_path):
    own = cd.report_person(awkward, "pupil-020", tmp_path / "own.html")
    new = awkward.data.take(np.arange(15, 25))
    again = cd.report_person(awkward.without_persons(), "pupil-020", tmp_path, new=new)
    assert own.read_bytes() == again.read_bytes()


def test_too_many_pages_are_refused(awkward, tmp_path, monkeypatch):
    monkeypatch.setattr("cogdiag.reporting.person_pages.MAX_PAGES", 399)
    with pytest.raises(cd.InputError, match="limit of 399"):
        cd.report_persons(awkward, tmp_path)


@given(st.floats(1.009, 1.011), st.floats(399, 401))
def test_a_figure_is_never_rounded_across_its_bar(max_rhat, min_ess):
    summary = replace(fitted("lltm", "ml").summary, max_rhat=max_rhat, min_ess=min_ess)
    assert abs(float(rhat(summary)) - max_rhat) <= 0.00051
    assert (float(rhat(summary)) < 1.01) == (max_rhat < 1.01)
    assert (float(ess(summary)) >= 400) == (min_ess >= 400)


def test_the_terminal_shows_the_traits_correlations_and_names_the_rest(capsys):
    fit = fitted("mj-dina", "ml")
    print_fit(fit)
    printed = capsys.readouterr().out
    assert printed.count("person_correlation") == 3 and "more rows" not in printed
    assert all(kind in printed for kind in fit.parameters()["parameter"])


def test_small_type_stands_beside_its_value_only_in_the_last_column():
    plain, detailed = ["1"], [Cell("1", "0.1")]
    assert tables("", "", {"": detailed, "a": plain, "b": detailed})[0].narrow
    assert not tables("", "", {"": plain, "a": detailed, "b": detailed})[0].narrow


@given(st.floats(0, 1))
def test_a_doubt_is_never_rounded_to_certainty(share):
    assert (percent(share) in ("0%", "100%")) == (share in (0, 1))


@given(st.text('ab .,:"', max_size=30))
def test_heading_a_finding_loses_no_word(text):
    assert " ".join(headed(text)).split() == text.split()
