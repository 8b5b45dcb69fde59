"""`edgebayes train`."""

from typing import Any

import click

from edgebayes.api import train as api
from edgebayes.cli import options
from edgebayes.cli.options import training as training_options
from edgebayes.cli.options.data import with_data_options
from train.models.registry import DEFAULT_MODEL, model_names
from train.recipe import PLACEMENTS, PRIOR_WEIGHT


@click.command()
@click.argument("data", type=options.PATH)
@click.option("--out", type=options.FOLDER, required=True, metavar="RUN", help="The run folder.")
@click.option(
    "--unlabelled",
    type=options.PATH,
    multiple=True,
    metavar="FOLDER",
    help="Photos without labels, which a teacher labels for training. Repeat it for several.",
)
@click.option(
    "--from", "from_", type=options.PATH, metavar="RUN", help="An earlier run to continue from."
)
@click.option(
    "--holdout",
    type=float,
    metavar="SHARE",
    help="The share of the patients that select and calibrate the model.  [default: 0.15]",
)
@click.option("--model", type=click.Choice(model_names()), help=f"[default: {DEFAULT_MODEL}]")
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
@click.option(
    "--teacher-weights", type=options.PATH, metavar="FILE", help="The same for the teacher."
)
@with_data_options
def train(**given: Any) -> None:
    """Train a model on photos with outlines or labels.

    Repeat the command to resume a run that was stopped. For example:

    \b
        edgebayes train photos --unlabelled more-photos --out run
    """
    click.echo(api.train(**given))
