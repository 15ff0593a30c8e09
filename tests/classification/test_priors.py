"""The density that NUTS samples, and the draws that studies start from, are the stated priors."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import special, stats

import cogdiag as cd
from cogdiag.models.priors import InverseWishart
from cogdiag.numerics.constraints import PrecisionFactor

Q = np.array([[1, 0, 0], [1, 1, 0], [1, 1, 1]])
MEMBERS = ("item_intercept", "item_interaction", "time_intensity", "visual_intensity")


def log_density_of(natural, equations, position):
    """The sampler's prior density, carried over to `natural(parameters)` by a numeric Jacobian."""

    def at(x):
        return natural(equations.expand(equations.space.constrain(x)[0]))

    steps = 1e-6 * np.eye(len(position))
    jacobian = np.array([at(position + h) - at(position - h) for h in steps]) / 2e-6
    free, log_jacobian = equations.space.constrain(position)
    value = equations.log_prior(free) + log_jacobian - np.linalg.slogdet(jacobian)[1]
    return value, equations.expand(free)


def assert_proportional(equations, natural, stated):
    positions = 0.6 * np.random.default_rng(0).standard_normal((4, equations.space.size))
    found = [log_density_of(natural, equations, position) for position in positions]
    assert np.ptp([value - stated(parameters) for value, parameters in found]) < 1e-5


def test_mj_dina_has_the_papers_prior_whatever_the_guide():
    def natural(p):
        factor = np.linalg.cholesky(p["person_covariance"])[np.tril_indices(3)][1:]
        rest = ("item_mean", "fixation_shape", "attribute_slope", "attribute_difficulty")
        matrices = [factor, p["item_covariance"][np.tril_indices(4)]]
        return np.concatenate(
            [*(p[k] for k in MEMBERS + rest), p["time_precision"] ** -2, *matrices]
        )

    def stated(p):
        factor, items = np.linalg.cholesky(p["person_covariance"]), [p[name] for name in MEMBERS]
        terms = [
            stats.multivariate_normal(p["item_mean"], p["item_covariance"]).logpdf(
                np.transpose(items)
            ),
            stats.invwishart(4, np.eye(4)).logpdf(p["item_covariance"]),
            stats.norm([-1.096, 2.219, 3, 2], [2**0.5, 1, 1, 1]).logpdf(p["item_mean"]),
            stats.invgamma(1).logpdf([p["time_precision"] ** -2, p["fixation_shape"]]),
            stats.norm(0, 2).logpdf([p["attribute_slope"], p["attribute_difficulty"]]),
            stats.gamma(1).logpdf(factor.diagonal()[1:]),
            stats.norm.logpdf(factor[np.tril_indices(3, -1)]),
        ]
        return sum(np.sum(term) for term in terms)

    guide = np.random.default_rng(1).uniform(0, 3, (2, 2, 3))
    model = replace(cd.MJDINA(Q, published=True), guides={"accuracy": guide})
    assert_proportional(model.equations("nuts"), natural, stated)


@pytest.mark.parametrize(("attribute_count", "information"), [(2, 50.0), (4, 0.0), (4, 50.0)])
def test_log_linear_has_its_hierarchical_prior_whatever_the_guide(attribute_count, information):
    names = ["attribute_main_effect", "attribute_interaction"]
    names += ["attribute_interaction_mean", "attribute_interaction_sd"]

    def compute_stated_density(p):
        main_effect, interaction, mean, sd = (p[name] for name in names)
        terms = [
            stats.norm(0, 2).logpdf(main_effect),
            stats.norm(mean, sd).logpdf(interaction),
            stats.norm(0, 4 / (attribute_count - 1)).logpdf(mean),
            stats.halfnorm.logpdf(sd),
        ]
        return sum(term.sum() for term in terms)

    model = cd.DINA(np.eye(attribute_count), priors={"guessing": "beta(1,1)", "slip": "beta(1,1)"})
    model = replace(model, guides={"attribute_interaction": np.array(information)})
    assert_proportional(
        model.equations("nuts"),
        lambda p: np.concatenate([p[name] for name in ("success", *names)]),
        compute_stated_density,
    )


def compute_stated_log_prior(name, prior, parameters, model):
    """Return SciPy's log density of one replaceable prior."""
    if name == "item_covariance":
        return stats.invwishart(prior.degrees, prior.scale * np.eye(4)).logpdf(parameters[name])
    if name == "class_weight":
        return stats.dirichlet([prior.concentration] * len(parameters[name])).logpdf(
            parameters[name]
        )
    maps = model.structure.maps
    values = parameters | {"success": np.delete(parameters["success"], [maps.lowest, maps.highest])}
    if model.process:
        factor = np.linalg.cholesky(parameters["person_covariance"])
        values |= {f"{m}_mean": mean for m, mean in zip(MEMBERS, values["item_mean"], strict=True)}
        values |= {
            "person_scale": factor.diagonal()[1:],
            "person_loading": factor[np.tril_indices(3, -1)],
            "time_variance": parameters["time_precision"] ** -2,
        }
    return np.sum(prior.in_scipy(stats).logpdf(values[name]))


@pytest.mark.parametrize(
    "model",
    [
        cd.DINA(Q, priors={"guessing": "beta(2, 5)"}),
        cd.GDINA(Q, priors={"class_weight": "dirichlet(3)", "success": "beta(2, 3)"}),
        cd.MJDINA(Q, priors={"item_covariance": "inverse_wishart(7, 2)"}),
    ],
    ids=lambda model: model.name,
)
def test_the_top_level_prior_is_the_replaceable_priors_alone(model):
    equations, differences = model.equations("nuts"), []
    for position in 0.6 * np.random.default_rng(0).standard_normal((4, equations.space.size)):
        free = equations.space.constrain(position)[0]
        parameters = equations.expand(free)
        terms = [
            compute_stated_log_prior(*item, parameters, model) for item in model.priors.items()
        ]
        differences.append(equations.compute_top_level_log_prior(free) - sum(terms))
    assert np.ptp(differences) < 1e-8


def test_monotone_success_has_its_beta_priors_within_the_order():
    priors = {"guessing": "beta(2, 5)", "slip": "beta(3, 4)", "success": "beta(2, 3)"}
    model = cd.GDINA(Q, profiles="independent", priors=priors)
    maps = model.structure.maps

    def stated(p):
        assert (p["success"][:, None] >= p["success"][maps.below]).all()
        between = np.delete(p["success"], [maps.lowest, maps.highest])
        terms = [(p["guessing"], 2, 5), (p["slip"], 3, 4), (between, 2, 3)]
        return sum(stats.beta.logpdf(*term).sum() for term in terms)

    assert_proportional(
        model.equations("nuts"), lambda p: np.r_[p["success"], p["mastery_rate"]], stated
    )


def test_monotone_draws_are_uniform_under_the_order():
    model, rng = cd.GDINA(np.ones((3000, 2)), published=True), np.random.default_rng(0)
    drawn = model.draw_parameters(rng, {})["success"].reshape(-1, 4)
    free = rng.random((60_000, 4))
    kept = free[(free[:, :1] <= free).all(1) & (free <= free[:, 3:]).all(1)]
    assert min(stats.ks_2samp(drawn[:, c], kept[:, c]).pvalue for c in range(4)) > 0.001


def test_inverse_wishart_draws_match_scipy():
    rng = np.random.default_rng(0)
    factors = np.array(
        [InverseWishart(6, 2).draw(rng, (3, 3), PrecisionFactor()) for _ in range(2000)]
    )
    ours = np.linalg.inv(factors.swapaxes(1, 2) @ factors).reshape(2000, -1)
    theirs = stats.invwishart(6, 2 * np.eye(3)).rvs(2000, random_state=rng).reshape(2000, -1)
    assert min(stats.ks_2samp(a, b).pvalue for a, b in zip(ours.T, theirs.T, strict=True)) > 0.001


def test_items_are_drawn_from_the_hierarchy():
    p = cd.MJDINA(np.ones((4000, 1)), priors={"item_covariance": "inverse_wishart(8, 2)"})
    p = p.draw_parameters(np.random.default_rng(3), {})
    items = np.array([p[name] for name in MEMBERS]) - p["item_mean"][:, None]
    distances = (items * np.linalg.solve(p["item_covariance"], items)).sum(0)
    assert stats.kstest(distances, stats.chi2(4).cdf).pvalue > 0.001


def test_given_values_are_kept_and_the_rest_follow():
    given = {
        "guessing": 0.2,
        "slip": [0.1, 0.2, 0.3],
        "person_correlation": 0.5,
        "time_precision": 3,
    }
    p = cd.MJDINA(Q).draw_parameters(np.random.default_rng(0), given)
    assert special.expit(p["item_intercept"]) == pytest.approx([0.2] * 3)
    assert special.expit(-p["item_intercept"] - p["item_interaction"]) == pytest.approx(
        given["slip"]
    )
    assert p["person_correlation"][np.triu_indices(3, 1)] == pytest.approx([0.5] * 3)
    assert p["time_precision"].tolist() == [3] * 3
    again = cd.MJDINA(Q).draw_parameters(np.random.default_rng(1), p)
    assert all(again[name] == pytest.approx(value) for name, value in p.items())
