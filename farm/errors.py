"""Failures that reach the user as a message, without a traceback."""


class InputError(ValueError):
    """Bad input. The message names the file or option, the cause and the way out."""


class RunError(RuntimeError):
    """The input was fine, but the run could not finish."""
