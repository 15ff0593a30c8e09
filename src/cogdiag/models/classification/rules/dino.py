"""DINO: any one required attribute suffices."""

from cogdiag.models.classification.rules.base import ItemRule

RULE = ItemRule(
    name="dino",
    equation="logit P(right) = intercept + interaction × [any required attribute mastered]",
    group=lambda mastered: mastered.any(1),
    two_groups=True,
)
