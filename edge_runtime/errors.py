"""The one error type for problems that a user can put right."""


class EdgeBayesError(Exception):
    """Bad input or a failed check. The message names the file and the cause."""


def cause_of(error: Exception) -> str:
    """Why `error` happened, without the file name that an OSError repeats."""
    return getattr(error, "strerror", None) or str(error) or type(error).__name__
