"""The options that say how to read a DATA folder."""

from collections.abc import Callable

import click

from edge_runtime.data.options import (
    COLUMN_ROLES,
    DRAWN_ON,
    FOLDER_ROLES,
)

OPTIONS = (
    click.option(
        "--lesion",
        multiple=True,
        metavar="CLASS",
        help="Where the outlines hold several classes: one that is lesion. Repeat it for several.",
    ),
    click.option(
        "--ignore",
        multiple=True,
        metavar="CLASS",
        help="A class whose pixels do not count, or none.  [default: the format's unlabelled one]",
    ),
    click.option(
        "--unannotated-healthy", is_flag=True, help="Take a photo with no annotation as healthy."
    ),
    click.option(
        "--drawn-on",
        type=click.Choice(DRAWN_ON),
        help="For photos that EXIF turns: whether they were outlined upright or as stored.",
    ),
    click.option(
        "--accept-drafts", is_flag=True, help="Take model-labelled draft outlines as labels."
    ),
    click.option(
        "--folder",
        multiple=True,
        metavar="ROLE=PATH",
        help=f"Say what a folder in DATA holds: {', '.join(FOLDER_ROLES)}.",
    ),
    click.option(
        "--column",
        multiple=True,
        metavar="ROLE=NAME",
        help=f"Say what a table's column holds: {', '.join(COLUMN_ROLES)}.",
    ),
    click.option(
        "--unused", multiple=True, metavar="NAME", help="A file, folder or column to leave out."
    ),
)


def with_data_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options that say how to read DATA. The command gets them as `DataKeywords`."""
    for option in reversed(OPTIONS):
        command = option(command)
    return command
