"""Diagnostic classification: item rules × profile distributions × process channels."""
