"""Condensation rules: regressions of success at a composite item on its subtask scores."""
