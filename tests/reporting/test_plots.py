import html
from dataclasses import replace

import numpy as np
import pytest
from fits import fitted
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from scipy.special import expit

import cogdiag as cd
from cogdiag.reporting.plots.canvas import label, width_of

plots = cd.plots
NAMES = [name for name in plots.__all__ if "study" not in getattr(plots, name).__module__]


@pytest.fixture(scope="module")
def figures(awkward, linking, comparison):
    joint, check, reliability = fitted("mj-dina", "ml"), cd.check(awkward), cd.reliability(awkward)
    prior, strategies = cd.check_priors(awkward, replicates=100), cd.strategies(joint)
    arguments = {
        "ability_against": (joint, "speed"),
        "by_item": (joint.data, "times"),
        "characteristic_curves": (awkward,),
        "conditional_reliability": (reliability,),
        "estimates": (awkward, "difficulty"),
        "information": (reliability, "../y"),
        "item_fit": (check,),
        "link_items": (linking,),
        "link_ranking": (linking,),
        "link_surface": (linking, "combined"),
        "mastery": (cd.diagnose(awkward),),
        "mastery_by_strategy": (strategies,),
        "model_ranking": (comparison,),
        "person_item_map": (awkward,),
        "predictive_p_values": (check,),
        "prior_items": (prior,),
        "prior_predictive": (prior,),
        "profiles_by_strategy": (strategies,),
        "rule_difficulties": (awkward,),
        "surface": (awkward, awkward.model.items[6]),
        "total_scores": (check,),
        "traces": (fitted("gmltm-d"),),
    }
    return {name: getattr(plots, name)(*arguments[name]) for name in NAMES}


@pytest.mark.filterwarnings("ignore:Glyph")
@pytest.mark.parametrize("name", NAMES)
def test_everything_lies_inside_the_figure(figures, name):
    figure = figures[name]
    assert isinstance(figure, Figure)
    drawn, (width, height) = (
        figure.get_tightbbox(FigureCanvasAgg(figure).get_renderer()),
        figure.get_size_inches(),
    )
    assert min(drawn.x0, drawn.y0, width - drawn.x1, height - drawn.y1) >= 0


def test_labels_are_not_read_as_mathematics(figures):
    text = html.unescape(figures["prior_items"]._repr_svg_())
    assert all(f">{own}</text>" in text for own in ("$x$", "=1+1", r"$\frac{$", "数学", "<b>"))


def test_intervals_are_those_of_the_table(figures, awkward):
    rows = awkward.parameters().query("parameter == 'rule_difficulty'")
    *_, lines, points = figures["rule_difficulties"].axes[0].lines
    assert np.array_equal(points.get_xdata(), rows["estimate"])
    assert np.array_equal(lines.get_xdata().reshape(-1, 3)[:, :2], rows[["lower", "upper"]])


def test_the_surface_is_the_product_of_the_curves(figures, awkward):
    slope, difficulty = (awkward.estimate[name][6] for name in ("discrimination", "difficulty"))
    lines = figures["surface"].axes[0].collections[1]
    for level, path in zip(lines.levels, lines.get_paths(), strict=True):
        chance = expit(slope * (path.vertices - difficulty)).prod(1)
        assert np.abs(chance - level).max() < 0.01


def test_points_dont_reveal_the_order_of_the_persons():
    fit = fitted("mj-dina", "ml")
    backwards = replace(fit, person_table=fit.person_table[::-1])
    one, other = (plots.ability_against(each, "speed")._repr_svg_() for each in (fit, backwards))
    assert one == other


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: plots.traces(fitted("dina", "ml")), "no chains"),
        (lambda: plots.rule_difficulties(fitted("dina", "ml")), "no parameter"),
        (lambda: plots.characteristic_curves(fitted("dina", "ml")), "no item curves"),
        (lambda: plots.ability_against(fitted("dina", "ml"), "speed"), "neither times"),
        (lambda: plots.by_item(fitted("dina", "ml").data, "times"), 'no channel "times"'),
        (lambda: plots.surface(fitted("gmltm-d"), "i0"), "two components"),
        (lambda: plots.person_item_map(fitted("gmltm-d"), "frist"), 'Did you mean "first"'),
        (lambda: plots.information(fitted("dina", "ml")), "classifies persons"),
    ],
)
def test_a_plot_that_has_no_meaning_is_refused(draw, message):
    with pytest.raises(cd.InputError, match=message):
        draw()


@given(st.text(max_size=200))
def test_any_label_fits_its_room(text):
    assert width_of(label(text)) <= 1.4
