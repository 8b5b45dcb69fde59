"""`edgebayes bench`."""

import json
from pathlib import Path
from typing import Any

import click

from edgebayes.api import bench as api
from edgebayes.cli import options


@click.command(short_help="Measure a model's size, latency and memory on this device.")
@click.argument(
    "files", type=options.PATH, nargs=-1, required=True, metavar="MODEL.tflite|RESULT.json..."
)
@click.option(
    "--samples",
    type=options.SAMPLES,
    multiple=True,
    default=api.DEFAULT_SAMPLES,
    show_default=True,
    help="Monte Carlo samples per photo; repeat it for several.",
)
@click.option(
    "--threads",
    type=int,
    multiple=True,
    default=(1,),
    show_default=True,
    help="Cores to use; repeat it for several.",
)
@click.option(
    "--seconds",
    type=float,
    default=api.DEFAULT_SECONDS,
    show_default=True,
    help="Time to spend on each row, which gets at least five runs.",
)
@click.option("--out", type=options.FOLDER, help="Folder for a page with the table and a chart.")
@options.as_json
def bench(files: tuple[Path, ...], as_json: bool, **settings: Any) -> None:
    """Measure size, load time, latency and memory here, beside results from other devices.

    \b
        edgebayes bench model.tflite --json > pi4.json
        edgebayes bench model.tflite pi4.json --out comparison
    """
    result = api.bench(*files, **settings)
    click.echo(json.dumps({"devices": result.devices}) if as_json else result)
