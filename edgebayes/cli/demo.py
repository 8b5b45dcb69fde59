"""`edgebayes demo`."""

from pathlib import Path

import click

from edgebayes.cli import options


@click.command()
@click.option(
    "--out", type=options.FOLDER, default="out/demo", show_default=True, help="Folder to work in."
)
def demo(out: Path) -> None:
    """Train, convert and predict on synthetic photos.

    It takes a minute or two, and downloads nothing. For example:

    \b
        edgebayes demo --out demo
    """
    from edgebayes.demo import run_demo

    for line in run_demo(out):
        click.echo(line)
