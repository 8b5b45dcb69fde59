"""The errors for problems that a user can put right."""

from collections.abc import Sequence

PROBLEMS_SHOWN = 20


class EdgeBayesError(Exception):
    """Bad input or a failed check. The message names the file and the cause."""

    all_problems: Sequence[str] = ()
    """Every problem, where the message shows only the first of them."""


class OptionError(ValueError):
    """An option is out of range, or does not go with another. Commands show it as a usage error."""


def cause_of(error: BaseException) -> str:
    """Return why `error` happened, without the file name that an OSError repeats."""
    return getattr(error, "strerror", None) or str(error) or type(error).__name__


def refuse(problems: Sequence[str]) -> None:
    """Raise one error for all of `problems`, if there are any."""
    if problems:
        error = EdgeBayesError("\n".join(shortened(problems)))
        error.all_problems = list(problems)
        raise error


def shortened(lines: Sequence[str]) -> list[str]:
    """Return the first lines, and a count of those that are left out."""
    hidden = len(lines) - PROBLEMS_SHOWN
    if hidden <= 0:
        return list(lines)
    return [*lines[:PROBLEMS_SHOWN], f"... and {hidden} more"]
