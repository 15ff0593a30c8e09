"""Pages in headless Chromium: no request, no console message, nothing clipped."""

import numpy as np
import pytest
from fits import fitted

import cogdiag as cd
from cogdiag.cli.app import main


@pytest.mark.parametrize(
    ("preset", "method", "expected"),
    [
        ("gmltm-d", "nuts", "Two components together"),
        ("mltm", "ml", "when every subtask is"),
        ("dina", "ml", "Accuracy is"),
        ("mj-dina", "ml", "Ways of working"),
    ],
)
def test_each_family(browse, written, preset, method, expected):
    text = browse(written(preset, method))
    assert expected in text
    assert text.index("Findings") < text.index("Can they be trusted?") < text.index("Methods")
    assert "nan" not in text.split()


def test_labels_stay_text(browse, awkward, linking, comparison, tmp_path):
    text = browse(cd.report(awkward, tmp_path))
    assert all(label in text for label in (*awkward.model.items[:8], *awkward.model.traits))
    for result in (linking, comparison):
        text = browse(cd.report(result, tmp_path))
        assert "<b>" in text and "$x$" in text


def test_examinees_pages(browse, awkward, tmp_path):
    for person in ("pupil <script>alert(1)</script>", "pupil " + "W" * 90):
        assert person in browse(cd.report_person(awkward, person, tmp_path))
    assert "Way of working" in browse(cd.report_person(fitted("mj-dina", "ml"), 1, tmp_path))


def test_the_notebook_display_styles_only_itself(browse, awkward, tmp_path):
    shown = awkward._repr_html_()
    (tmp_path / "cell.html").write_text(f'<meta charset="utf-8"><main>{shown}</main>', "utf-8")
    assert "Converged" in browse(tmp_path / "cell.html")
    style = shown[shown.index("<style>") + 7 : shown.index("</style>")]
    assert all(".cogdiag" in line or "@media" in line for line in style.split("\n") if "{" in line)


REAL = {
    "analogy": "fit gmltm-d responses.csv --q q.csv --component global=rot_fig,rot_trap,reflection "
    "--component local=subt_seg,mov_point",
    "mars": "fit mltm-d responses.csv --q q.csv --component look=color,shape,size "
    "--component place=pos_tri,pos_row,pos_col",
    "sbsat": "fit mj-dina responses.csv --q q.csv --times times.csv --fixations fixations.csv",
    "fraction": "fit dina responses.csv --q q.csv",
    "weather_judgments": "link responses.csv --subtask a=subtask_a.csv --subtask b=subtask_b.csv",
}


@pytest.mark.slow
@pytest.mark.parametrize("name", REAL)
def test_real_data(browse, real_data, name, tmp_path, monkeypatch):
    monkeypatch.chdir(real_data / name)
    status = main([*REAL[name].split(), "--out", str(tmp_path)])
    text = browse(tmp_path / "report.html")
    assert status == (3 if "do not trust these results" in text else 0)
    assert "Methods" in text and ".csv:" not in text


@pytest.mark.slow
@pytest.mark.parametrize("items", [5, 384])
def test_short_and_long_tests(browse, items, tmp_path):
    rng = np.random.default_rng(1)
    chance = 1 / (1 + np.exp(rng.normal(size=items) - rng.normal(size=(300, 1))))
    fit = cd.fit(cd.Rasch(), rng.binomial(1, chance), method="ml")
    assert fit.model.items[-1] in browse(cd.report(fit, tmp_path))
