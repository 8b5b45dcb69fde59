"""Saying what to install when a call needs a package that the plain install lacks."""

from collections.abc import Iterator
from contextlib import contextmanager

from edge_runtime.errors import EdgeBayesError

TRAINING = "tensorflow keras flatbuffers huggingface_hub matplotlib safetensors scipy sklearn tqdm"
EXTRAS = dict.fromkeys(TRAINING.split(), "train") | {"distributed": "cluster", "yaml": "yolo"}


class MissingExtraError(EdgeBayesError, ImportError):
    """An optional package is not installed. The message gives the command that installs it."""


@contextmanager
def naming_extras() -> Iterator[None]:
    """Turn the failed import of an optional package into an error with the install command.

    It also works as a decorator: `naming_extras()(function)`.
    """
    try:
        yield
    except ModuleNotFoundError as error:
        package = (error.name or "").partition(".")[0]
        if package not in EXTRAS:
            raise
        raise MissingExtraError(
            f"{package} is not installed, and this needs the {EXTRAS[package]} extra; "
            f'in the edgebayes checkout, run: pip install ".[{EXTRAS[package]}]"'
        ) from error
