"""Definitions that any layer may import."""
