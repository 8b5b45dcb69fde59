"""The error for a conversion that does not pass."""

from edge_runtime import EdgeBayesError


class CheckFailed(EdgeBayesError):
    """The converted model must not be written. The message says what to try."""
