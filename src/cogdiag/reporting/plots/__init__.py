"""Plots, as matplotlib figures of one panel each. They leave pyplot and its settings alone."""

from cogdiag.reporting.plots.checks import (
    conditional_reliability,
    information,
    item_fit,
    predictive_p_values,
    prior_items,
    prior_predictive,
    total_scores,
)
from cogdiag.reporting.plots.comparison import model_ranking
from cogdiag.reporting.plots.curves import characteristic_curves, person_item_map, surface
from cogdiag.reporting.plots.linking import link_items, link_ranking, link_surface
from cogdiag.reporting.plots.parameters import estimates, rule_difficulties, traces
from cogdiag.reporting.plots.persons import mastery, mastery_by_strategy, profiles_by_strategy
from cogdiag.reporting.plots.process import ability_against, by_item
from cogdiag.reporting.plots.study import (
    rank_uniformity,
    study_coverage,
    study_error,
    study_persons,
)

__all__ = [
    "ability_against",
    "by_item",
    "characteristic_curves",
    "conditional_reliability",
    "estimates",
    "information",
    "item_fit",
    "link_items",
    "link_ranking",
    "link_surface",
    "mastery",
    "mastery_by_strategy",
    "model_ranking",
    "person_item_map",
    "predictive_p_values",
    "prior_items",
    "prior_predictive",
    "profiles_by_strategy",
    "rank_uniformity",
    "rule_difficulties",
    "study_coverage",
    "study_error",
    "study_persons",
    "surface",
    "total_scores",
    "traces",
]
