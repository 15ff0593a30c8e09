"""Options, priors and refusals of the componential models."""

from dataclasses import replace

import numpy as np
import pytest
from fits import COMPONENTS, Q, simulated
from scipy import stats

import cogdiag as cd
from cogdiag.models import priors
from cogdiag.models.registry import build_model, departures
from cogdiag.numerics.constraints import CorrelationFactor, Positive


def with_rule(name, column):
    return replace(Q, rules=(*Q.rules, name), weights=np.column_stack([Q.weights, column]))


EMPTY_ROW = replace(Q, weights=np.vstack([np.zeros(4), Q.weights[1:]]))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: cd.LLTM(), "Q-matrix"),
        (lambda: cd.LLTM(Q, COMPONENTS), "one component"),
        (lambda: cd.MLTMD(Q, {"x": ["a", "b"], "y": ["c"]}), '"d" is in no component'),
        (lambda: cd.MLTMD(Q, {"x": ["a", "b"], "y": ["c", "e"]}), 'component "y".*no rule "e"'),
        (lambda: cd.MLTMD(Q, {"x": ["a", "b", "c", "d"], "y": []}), '"y" has no rules'),
        (lambda: cd.MLTMD(Q, {"person": ["a", "b"], "y": ["c", "d"]}), "clash"),
        (lambda: cd.MLTMD(Q, {f"c{m}": ["a"] for m in range(50)}), "past the limit"),
        (lambda: cd.MLTMD(EMPTY_ROW, COMPONENTS), '"i0" needs no rule'),
        (lambda: cd.MLTMD(Q, COMPONENTS, interactions=["a:c"]), "rules of a component"),
        (lambda: cd.LLTM(Q, guessing=1.5), "guessing"),
        (lambda: cd.LLTM(Q, slopes="free"), "slopes"),
        (lambda: cd.Rasch(item_residuals=True), "no rules"),
        (lambda: cd.LLTM(Q, priors={"guessing": "beta(1, 2)"}), "doesn't estimate"),
        (lambda: cd.LLTM(Q, priors={"intercept": "beta(1, 2)"}), "doesn't cover"),
        (lambda: cd.LLTM(Q, priors={"intercept": "normal(0)"}), "is none of"),
        (lambda: cd.LLTM(Q, priors={"intercept": "normal(0, -1)"}), "sd must be a positive"),
        (lambda: build_model("gmltm", {}), "Did you mean"),
        (lambda: build_model("lltm", {"q": Q, "monotone": False}), "no option"),
    ],
)
def test_a_wrong_specification_is_refused_by_name(make, message):
    with pytest.raises(cd.InputError, match=message):
        make()


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (cd.LLTM(with_rule("ab", Q.weights[:, :2].sum(1))), {}, '"ab" is an exact.* "a", "b"'),
        (cd.LLTM(Q), {"level": 1.5}, "level"),
        (cd.LLTM(replace(Q, items=("i00", *Q.items[1:]))), {}, "i00"),
        (cd.MLTM(), {}, "two subtasks"),
        (cd.LLTM(Q), {"method": "em"}, "method"),
        (cd.LLTM(Q), {"chains": 0}, "chains"),
        (cd.LLTM(Q), {"seed": -1}, "seed"),
    ],
)
def test_a_fit_that_cannot_work_is_refused(model, options, message):
    with pytest.raises(cd.InputError, match=message):
        cd.fit(model, simulated("lltm").data, **options)


def test_options_that_replace_a_preset_s_parts_are_named():
    assert departures(cd.MJDINA(Q)) == departures(cd.GMLTMD(Q)) == departures(cd.MLTM()) == []
    assert departures(cd.LLTM(Q, guessing="1/4")) == ["guessing = 0.25"]
    assert departures(cd.MJDINA(Q, rule="gdina", channels=["times"])) == [
        "rule = gdina",
        "channels = times",
    ]


def test_one_component_allows_a_baseline_item():
    assert cd.LLTM(EMPTY_ROW).difficulties.needs.all()


def test_the_published_form_drops_intercepts_spread_and_correlation():
    assert set(cd.LLTM(Q).priors) == {"rule_difficulty", "intercept", "residual_sd", "trait_sd"}
    assert set(cd.LLTM(Q, published=True).priors) == {"rule_difficulty"}
    assert "trait_correlation" in cd.MLTMD(Q, COMPONENTS).priors
    assert set(cd.MLTMD(Q, COMPONENTS, published=True).priors) == {
        "rule_difficulty",
        "discrimination",
    }


def test_an_intercept_that_the_rules_span_is_left_out_and_noted():
    model = cd.LLTM(with_rule("one", np.ones(16)))
    assert not model.difficulties.components[0].intercept
    assert "already span" in model.notes[0]


def test_slopes_are_shared_by_pattern_inside_a_component():
    index = cd.GMLTMD(Q, COMPONENTS).slope_index
    assert index[0, 0] == index[6, 0] != index[1, 0]
    assert index.max() + 1 == 6


@pytest.mark.parametrize(
    "text",
    [
        "normal(1, 2)",
        "half-normal(2)",
        "lognormal(0, .5)",
        "gamma(2, 3)",
        "inverse_gamma(3, 1)",
        "Beta(3,20)",
    ],
)
def test_a_prior_s_density_is_scipy_s(text):
    prior, x = priors.parse_prior(text), np.linspace(0.05, 0.95, 7)
    assert np.ptp(prior.log_density(x) - prior.in_scipy(stats).logpdf(x)) < 1e-10
    assert priors.parse_prior(str(prior)) == prior


def test_a_prior_is_truncated_to_its_parameter_s_range():
    draws = priors.Normal(0, 1).draw(np.random.default_rng(0), (2000,), Positive())
    assert stats.kstest(draws, stats.halfnorm.cdf).pvalue > 0.01


def test_lkj_draws_have_the_known_margins():
    rng = np.random.default_rng(0)
    factors = np.array([priors.LKJ(2).draw(rng, (4, 4), CorrelationFactor()) for _ in range(1500)])
    last = (factors[:, 3] * factors[:, 2]).sum(1)
    assert stats.kstest((last + 1) / 2, stats.beta(3, 3).cdf).pvalue > 0.01
