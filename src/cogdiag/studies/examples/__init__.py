"""Simulated examples, one for each paper."""
