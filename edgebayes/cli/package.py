"""`edgebayes package`."""

from typing import Any

import click

from edgebayes.api import package as api
from edgebayes.cli import options


@click.command(short_help="Make a standalone .tflite, a web page or an Android project.")
@click.argument("model", type=options.PATH, metavar="MODEL.tflite")
@click.option("--for", "target", type=click.Choice(api.TARGETS), required=True)
@click.option("--out", type=options.PATH, required=True, help="A .tflite file, or a new folder.")
@options.classifier
@click.option(
    "--samples",
    type=click.IntRange(*api.SAMPLE_RANGE),
    help="Monte Carlo samples per photo.  [default: 50, or 16 for a slow model]",
)
@options.recall
@options.coverage
def package(**arguments: Any) -> None:
    """Package a model file for devices that do not run Python.

    A standalone .tflite draws its samples and reaches its verdict inside the graph. The web page
    and the Android project each run such a file, offline.

    \b
        edgebayes package model.tflite --for web --out page
    """
    click.echo(api.package(**arguments))
