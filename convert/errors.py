"""The error for a conversion that does not pass."""

from edge_runtime import EdgeBayesError


class CheckFailed(EdgeBayesError):
    """The converted model is not fit to be written. The message says what to try."""
