"""`edgebayes train`."""

from typing import Any

import click

from edgebayes.api import train as api
from edgebayes.cli import options, training_options
from edgebayes.cli.data_options import with_data_options
from train.models.registry import DEFAULT_MODEL, model_names
from train.recipe import PLACEMENTS, PRIOR_WEIGHT


@click.command()
@click.argument("data", type=options.PATH)
@click.option("--out", type=options.FOLDER, required=True, metavar="RUN", help="The run folder.")
@click.option("--model", type=click.Choice(model_names()), default=DEFAULT_MODEL, show_default=True)
@training_options.task
@training_options.size
@training_options.epochs
@training_options.minutes
@options.seed
@click.option(
    "--dropout-in",
    type=click.Choice(PLACEMENTS),
    help="A segmenter's paths with dropout.  [default: expansive for mobile, both for the others]",
)
@training_options.site_matrix
@click.option(
    "--prior-weight",
    type=float,
    metavar="LAMBDA",
    help=f"Weight of the penalty on implausible labels.  [default: {PRIOR_WEIGHT:g}]",
)
@training_options.from_scratch
@training_options.weights
@with_data_options
def train(**given: Any) -> None:
    """Train a model on photos with outlines or labels.

    Repeat the command to resume a run that was stopped. For example:

    \b
        edgebayes train photos --out run
    """
    click.echo(api.train(**given))
