"""Format-1 options rebuild the model that was fitted, whatever the present defaults are."""

import numpy as np
import pytest
from fits import Q, simulated

from cogdiag.models import registry
from cogdiag.models.classification.migration import migrate_format_1_options

UNIFORM = {"guessing": "beta(1, 1)", "slip": "beta(1, 1)"}
HIGHER_ORDER = {"attribute_slope": "half_normal(2)", "attribute_difficulty": "normal(0, 2)"}
TIMES = HIGHER_ORDER | {
    "time_variance": "inverse_gamma(1, 1)",
    "person_scale": "gamma(1, 1)",
    "person_loading": "normal(0, 1)",
}
POOLED = {
    "item_intercept_mean": "normal(-1.096, 1.414)",
    "item_interaction_mean": "normal(2.219, 1)",
}
JOINT = {
    "monotone": False,
    "profiles": "higher-order",
    "channels": ["times"],
    "item_levels": {"times": [2.0, 3.0] * 8},
}


def load_model(name, **changes):
    options = {
        "q": Q,
        "published": False,
        "priors": {},
        "monotone": True,
        "rule": "dina",
        "profiles": "saturated",
        "channels": [],
        "item_levels": {},
    }
    migrated = migrate_format_1_options(options | changes)
    model = registry.build_model(name, migrated)
    assert migrated["priors"].keys() == model.priors.keys()
    return model


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("dina", {}, UNIFORM | {"class_weight": "dirichlet(1)"}),
        (
            "gdina",
            {"rule": "gdina", "profiles": "independent", "priors": {"slip": "beta(2, 9)"}},
            UNIFORM | {"slip": "beta(2, 9)", "success": "beta(1, 1)", "mastery_rate": "beta(1, 1)"},
        ),
        ("ho-dina", {"profiles": "higher-order"}, UNIFORM | HIGHER_ORDER),
        (
            "jrt-dina",
            JOINT | {"monotone": True},
            UNIFORM
            | TIMES
            | {"time_intensity_mean": "normal(2.5, 1)", "item_covariance": "inverse_wishart(1, 1)"},
        ),
        (
            "mj-dina",
            JOINT | {"published": True, "channels": ["times", "fixations"]},
            POOLED
            | TIMES
            | {
                "time_intensity_mean": "normal(3, 1)",
                "visual_intensity_mean": "normal(2, 1)",
                "fixation_shape": "inverse_gamma(1, 1)",
                "item_covariance": "inverse_wishart(4, 1)",
            },
        ),
    ],
)
def test_migration_pins_every_prior(name, options, expected):
    model = load_model(name, **options)
    assert {key: prior.rounded for key, prior in model.priors.items()} == expected


def test_a_migrated_model_keeps_its_behaviour_in_a_refit():
    data = simulated("jrt-dina").data.take(np.arange(100))
    data.times[:5] *= 1000
    assert load_model("dina").resolve(data, "nuts").profiles.name == "saturated"
    model = load_model("jrt-dina", **JOINT)
    assert model.screen(data).columns == {}
    refitted = model.resolve(data, "nuts")
    assert refitted.screen(data).data is data
    assert refitted.priors["time_intensity_mean"].mean == pytest.approx(np.log(data.times).mean())
