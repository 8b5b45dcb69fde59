"""The options that say how to read a DATA folder."""

import functools
from collections.abc import Callable
from typing import Any

import click

from edge_runtime.data.options import DataOptions


def with_data_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options that say how to read outlines. The command gets them as `data_options`."""

    @click.option(
        "--lesion",
        multiple=True,
        metavar="CLASS",
        help="Where the outlines hold several classes: one that is lesion. Repeat it for several.",
    )
    @click.option(
        "--ignore",
        multiple=True,
        metavar="CLASS",
        help="A class whose pixels do not count, or none.  [default: the format's unlabelled one]",
    )
    @click.option(
        "--unannotated-healthy", is_flag=True, help="Take a photo with no annotation as healthy."
    )
    @functools.wraps(command)
    def reading(
        lesion: tuple[str, ...], ignore: tuple[str, ...], unannotated_healthy: bool, **others: Any
    ) -> None:
        command(data_options=DataOptions(lesion, ignore, unannotated_healthy), **others)

    return reading
