"""Options of classification fits in saved format 1, which did not store default priors.

The priors are literals, so that no change of a default can alter a saved fit's model.
"""

from statistics import fmean
from typing import Any

from cogdiag.models.classification.rules import RULES

_PROFILE_PRIORS = {
    "saturated": {"class_weight": "dirichlet(1)"},
    "independent": {"mastery_rate": "beta(1, 1)"},
    "higher-order": {"attribute_slope": "half_normal(2)", "attribute_difficulty": "normal(0, 2)"},
}
_ACCURACY_MEAN_PRIORS = {
    "item_intercept_mean": "normal(-1.096, 1.4142135623731)",
    "item_interaction_mean": "normal(2.219, 1)",
}
_CHANNEL_PRIORS = {
    "times": {"time_variance": "inverse_gamma(1, 1)"},
    "fixations": {"fixation_shape": "inverse_gamma(1, 1)"},
}
_PUBLISHED_MEANS = {"times": ("time_intensity_mean", 3), "fixations": ("visual_intensity_mean", 2)}
_PERSON_PRIORS = {"person_scale": "gamma(1, 1)", "person_loading": "normal(0, 1)"}


def migrate_format_1_options(options: dict[str, Any]) -> dict[str, Any]:
    """Return options that rebuild the model of a format-1 fit, without process screening.

    Args:
        options: The options as format 1 stores them, after `registry.from_plain`.
    """
    channels, has_two_groups = options["channels"], RULES[options["rule"]].two_groups
    if channels and has_two_groups and not options["monotone"]:
        priors = dict(_ACCURACY_MEAN_PRIORS)
    else:
        names = ("guessing", "slip") if has_two_groups else ("guessing", "slip", "success")
        priors = dict.fromkeys(names, "beta(1, 1)")
    priors |= _PROFILE_PRIORS[options["profiles"]]
    data_dependent = []
    for channel in channels:
        name, published_mean = _PUBLISHED_MEANS[channel]
        mean = float(published_mean)
        if not options["published"] and name not in options["priors"]:
            mean = fmean(options["item_levels"].get(channel, [mean]))
            data_dependent.append(name)
        priors |= _CHANNEL_PRIORS[channel] | {name: f"normal({mean:.15g}, 1)"}
    if channels:
        dimension = sum(name.endswith("_mean") for name in priors)
        priors |= _PERSON_PRIORS | {"item_covariance": f"inverse_wishart({dimension}, 1)"}
    return options | {
        "priors": priors | options["priors"],
        "data_dependent": data_dependent,
        "screen_process": False,
    }
