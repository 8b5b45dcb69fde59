"""`edgebayes crossval`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from convert.startup import start_tensorflow
from edge_runtime.data.dataset import task_of
from edge_runtime.data.layout import find_split, keep_apart
from edge_runtime.data.options import DataOptions
from edge_runtime.errors import refuse
from edge_runtime.model_file import CLASSIFICATION
from edgebayes.cli import options
from edgebayes.cli import training_options as training
from edgebayes.cli.data_options import with_data_options
from train.crossval.plan import VARIANTS, Settings, usual_variants
from train.recipe import EFFICIENTNETS, MODELS, SIZES

if TYPE_CHECKING:
    pass


@click.command()
@click.argument("data", type=options.PATH)
@click.option("--out", type=options.FOLDER, required=True, help="Folder for the study.")
@click.option("--folds", type=click.IntRange(2), default=10, show_default=True)
@click.option("--fold", type=click.IntRange(0), help="Do only this fold, counted from 0.")
@click.option(
    "--variant",
    "variants",
    type=click.Choice(list(VARIANTS)),
    multiple=True,
    help="Do only this variant; repeat it for several.",
)
@click.option(
    "--model",
    type=click.Choice(MODELS[CLASSIFICATION]),
    default="mobile",
    show_default=True,
    help="The classifier that the prior-N variants train.",
)
@training.task
@training.plausible
@click.option("--scheduler", metavar="ADDRESS", help="A Dask scheduler to run the folds on.")
@training.size
@training.epochs
@training.minutes
@click.option(
    "--samples", type=options.COUNT, default=100, show_default=True, help="Draws per photo."
)
@options.seed
@training.from_scratch
@training.weights
@with_data_options
def crossval(
    data: Path,
    out: Path,
    fold: int | None,
    variants: tuple[str, ...],
    scheduler: str | None,
    weights: Path | None,
    task: str | None,
    matrix: Path | None,
    data_options: DataOptions,
    size: int | None,
    **given: Any,
) -> None:
    """Compare models by cross-validation. Repeat the command to resume."""
    task = _task(data, task, matrix, given["model"])
    keep_apart(data, out)
    settings = Settings(task=task, size=size or SIZES[task], **given)
    usual = usual_variants(task, prior=bool(matrix))
    if others := sorted(set(variants) - set(usual)):
        raise click.UsageError(f"{others[0]} does not fit here; choose from {', '.join(usual)}")
    if fold is not None and fold >= settings.folds:
        raise click.BadParameter(f"must be from 0 to {settings.folds - 1}", param_hint="--fold")
    start_tensorflow()
    from train.crossval.folds import run_fold, run_on_cluster
    from train.crossval.tables import write_tables

    paths = data.absolute(), out.absolute(), matrix and matrix.absolute(), weights
    job = partial(run_fold, *paths, data_options, settings, variants or usual)
    folds = range(settings.folds) if fold is None else [fold]
    failures = []
    for finished, failed in run_on_cluster(scheduler, job, folds) if scheduler else map(job, folds):
        click.echo(f"Fold {finished} is finished", err=True)
        tables = write_tables(out, settings)
        failures += failed
    click.echo(tables, nl=False)
    refuse(failures)


def _task(data: Path, task: str | None, matrix: Path | None, model: str = "") -> str:
    if matrix or model in EFFICIENTNETS:
        if task not in (None, CLASSIFICATION):
            raise click.UsageError("--plausible and EfficientNet are for classification only")
        return CLASSIFICATION
    return task or task_of(find_split(data, "train"))
