"""`edgebayes demo`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from convert.startup import start_tensorflow
from edgebayes.cli import options

if TYPE_CHECKING:
    pass


@click.command()
@click.option("--out", type=options.FOLDER, default="out/demo", show_default=True)
def demo(out: Path) -> None:
    """Train, convert and predict on synthetic photos."""
    start_tensorflow()
    from edgebayes.api.demo import run_demo

    for line in run_demo(out):
        click.echo(line)
