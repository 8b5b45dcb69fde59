"""`edgebayes crossval`."""

from typing import Any

import click

from edge_runtime.errors import refuse
from edge_runtime.model_file import CLASSIFICATION
from edgebayes.api import crossval as api
from edgebayes.cli import options
from edgebayes.cli.options import training as training_options
from edgebayes.cli.options.data import with_data_options
from train.crossval.plan import VARIANTS
from train.models.registry import DEFAULT_MODEL, model_names


@click.command()
@click.argument("data", type=options.PATH)
@click.option("--out", type=options.FOLDER, required=True, help="Folder for the study.")
@click.option("--folds", default=10, show_default=True, help="Folds to divide the patients into.")
@click.option("--fold", type=int, help="Do only this fold, counted from 0.")
@click.option(
    "--variant",
    type=click.Choice(list(VARIANTS)),
    multiple=True,
    help="Do only this variant; repeat it for several.",
)
@click.option(
    "--model",
    type=click.Choice(model_names(CLASSIFICATION)),
    default=DEFAULT_MODEL,
    show_default=True,
    help="The classifier that the prior-N variants train.",
)
@training_options.task
@training_options.site_matrix
@click.option("--scheduler", metavar="ADDRESS", help="A Dask scheduler to run the folds on.")
@training_options.size
@training_options.epochs
@training_options.minutes
@click.option("--samples", default=100, show_default=True, help="Monte Carlo samples per photo.")
@options.seed
@training_options.from_scratch
@training_options.weights
@with_data_options
def crossval(**given: Any) -> None:
    """Compare models by cross-validation.

    It prints the papers' tables. Repeat the command to resume a study. For example:

    \b
        edgebayes crossval photos --out study --folds 5 --variant full --variant mobile
    """
    result = api.crossval(**given)
    click.echo(result)
    refuse(result.failures)
