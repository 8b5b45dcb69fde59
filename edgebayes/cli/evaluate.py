"""`edgebayes evaluate`."""

import json
from typing import Any

import click

from edgebayes.api import evaluate as api
from edgebayes.cli import options
from edgebayes.cli.options.data import with_data_options


@click.command(short_help="Score a model on labelled photos, and write a report.")
@click.argument("model", type=options.PATH, metavar="MODEL.tflite|RUN")
@click.argument("data", type=options.PATH)
@click.option("--out", type=options.FOLDER, required=True, help="Folder for the report.")
@click.option(
    "--trained-on",
    type=options.PATH,
    metavar="RUN|DATA",
    help="The model's run or training photos, to check for overlap.  [default: those in DATA]",
)
@options.samples
@options.seed
@options.recall
@options.coverage
@options.threads
@options.as_json
@with_data_options
def evaluate(as_json: bool, **arguments: Any) -> None:
    """Score a model's masks or labels, its uncertainty and its verdicts on labelled photos.

    DATA's test/ is scored, or else its val/, or else all of it. Photos that the model learned
    from, and other photos of their patients, are left out.

    \b
        edgebayes evaluate model.tflite photos --out report
        edgebayes evaluate model.tflite other-clinic --trained-on run --out report
    """
    result = api.evaluate(**arguments)
    click.echo(json.dumps(result.summary) if as_json else result)
