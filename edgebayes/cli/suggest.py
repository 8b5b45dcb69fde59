"""`edgebayes suggest`."""

from typing import Any

import click

from edge_runtime.data.formats.drafts import WRITERS
from edge_runtime.errors import refuse
from edgebayes.api import suggest as api
from edgebayes.cli import options


@click.command()
@click.argument("model", type=options.PATH, metavar="MODEL.tflite")
@click.argument("folder", type=options.PATH)
@click.option("--out", type=options.FOLDER, required=True, help="A new folder for the photos.")
@click.option("--count", default=api.DEFAULT_COUNT, show_default=True, help="Photos to choose.")
@click.option(
    "--format",
    type=click.Choice(list(WRITERS)),
    default="coco",
    show_default=True,
    help="The drafts' format: coco for CVAT and Label Studio, or labelme.",
)
def suggest(**given: Any) -> None:
    """Choose the unlabelled photos to label next.

    They are the uncertain and varied ones, and come with model-labelled draft outlines for a
    person to correct. For example:

    \b
        edgebayes suggest model.tflite more-photos --out to-label
    """
    result = api.suggest(**given)
    click.echo(result)
    refuse(result.failures)
