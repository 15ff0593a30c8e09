"""Functions of a fit or of data: checks, comparison, prediction."""
