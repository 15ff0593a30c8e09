"""The exceptions that cogdiag raises on purpose."""


class CogdiagError(Exception):
    """Base of every error that cogdiag raises on purpose."""


class InputError(CogdiagError, ValueError):
    """A file, a table or an option is wrong. The message names the culprit and the remedy."""
