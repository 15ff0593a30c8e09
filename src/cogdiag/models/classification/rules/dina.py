"""DINA: an item takes every attribute that it requires."""

from cogdiag.models.classification.rules.base import ItemRule

RULE = ItemRule(
    name="dina",
    equation="logit P(right) = intercept + interaction × [all required attributes mastered]",
    group=lambda mastered: mastered.all(1),
    two_groups=True,
)
