"""What a command shows on the terminal. These settings are process-wide, so the API has none."""

import faulthandler
import logging
import os
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextlib import redirect_stderr as python_stderr
from contextlib import redirect_stdout as python_stdout
from typing import Any, TextIO

import click

LOGGER = "edgebayes"


class _Echo(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        level = f"{record.levelname.capitalize()}: " if record.levelno >= logging.WARNING else ""
        click.echo(click.format_filename(level + record.getMessage()), err=True)


@contextmanager
def showing_log(verbose: bool) -> Iterator[None]:
    """Show our notes and warnings on standard error, and other libraries' only if `verbose`."""
    ours, handler = logging.getLogger(LOGGER), _Echo()
    if not verbose:
        handler.addFilter(logging.Filter(LOGGER))
    level = ours.level
    ours.setLevel(logging.INFO)
    # TensorFlow and absl add handlers of their own unless the root logger has one.
    logging.root.addHandler(handler)
    try:
        with warnings.catch_warnings():
            if not verbose and not sys.warnoptions:
                warnings.simplefilter("ignore")
            yield
    finally:
        logging.root.removeHandler(handler)
        ours.setLevel(level)


@contextmanager
def hiding_native_output() -> Iterator[None]:
    """Drop what C++ libraries print. What Python prints, tracebacks included, still shows."""
    with ExitStack() as stack:
        # A caller that has replaced a stream, as a test does, does not see its descriptor anyway.
        if sys.__stdout__ and sys.stdout is sys.__stdout__:
            stack.enter_context(_python_only(sys.__stdout__, python_stdout))
        if sys.__stderr__ and sys.stderr is sys.__stderr__:
            stack.enter_context(_python_only(sys.__stderr__, python_stderr))
            if not faulthandler.is_enabled():  # A native crash must not be silent.
                faulthandler.enable(sys.stderr)
                stack.callback(faulthandler.disable)
        yield


@contextmanager
def _python_only(
    stream: TextIO, redirect: Callable[[TextIO], AbstractContextManager[Any]]
) -> Iterator[None]:
    """Move Python's `stream` to a new descriptor, and point the old one at the null device."""
    stream.flush()
    native = stream.fileno()
    # It stays open, since libraries keep the stream that they saw when they were imported.
    moved = os.fdopen(
        os.dup(native), "w", 1, encoding=stream.encoding, errors=stream.errors, closefd=False
    )
    null = os.open(os.devnull, os.O_WRONLY)
    os.dup2(null, native)
    os.close(null)
    try:
        with redirect(moved):
            yield
    finally:
        os.dup2(moved.fileno(), native)
        moved.flush()
