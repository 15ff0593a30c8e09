"""Whether a test's design can support its model, found out before any fitting."""
