"""Fitting a model, the frozen result, its tables and its saved form."""
