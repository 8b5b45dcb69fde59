"""`edgebayes check`."""

from pathlib import Path
from typing import Any

import click

from edgebayes.api import check as api
from edgebayes.cli import options
from edgebayes.cli.options import training as training_options
from edgebayes.cli.options.data import with_data_options


@click.command(short_help="List what is wrong with labelled photos.")
@click.argument("data", type=options.PATH)
@click.option(
    "--out",
    type=options.FOLDER,
    default=api.DEFAULT_OUT,
    show_default=True,
    help="The folder for the contact sheets and tables.",
)
@training_options.task
@training_options.site_matrix
@with_data_options
def check(data: Path, **keywords: Any) -> None:
    """List all that is wrong with labelled photos, and draw how they are read.

    The exit status is 1 if there is a problem that would stop training or scoring.

    \b
    Example:
      edgebayes check photos --out out/check
    """
    result = api.check(data, **keywords)
    click.echo(click.format_filename(str(result)))
    if not result.ok:
        raise SystemExit(1)
