"""The item rules by name. A new one is a module here and an entry below."""

from cogdiag.models.classification.rules import dina, dino, gdina

RULES = {module.RULE.name: module.RULE for module in (dina, dino, gdina)}
