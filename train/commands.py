"""`edgebayes train`, `edgebayes crossval` and `edgebayes demo`."""

import shlex
from functools import partial
from pathlib import Path
from typing import Any

import click

from convert.startup import start_tensorflow
from edge_runtime import options
from edge_runtime.dataset import refuse
from train import options as training
from train.recipe import MODELS, PLACEMENTS, make_recipe
from train.study import VARIANTS, Settings


@click.command()
@click.argument("data", type=options.PATH)
@click.option("--out", type=options.FOLDER, required=True, metavar="RUN", help="The run folder.")
@click.option("--model", type=click.Choice(MODELS), default="mobile", show_default=True)
@training.size
@training.epochs
@training.minutes
@options.seed
@click.option(
    "--dropout-in",
    type=click.Choice(PLACEMENTS),
    help="The paths with dropout.  [default: expansive for mobile, both for the others]",
)
@training.from_scratch
@training.weights
def train(data: Path, out: Path, weights: Path | None, **settings: Any) -> None:
    """Train a model on photos and masks. Repeat the command to resume."""
    recipe = make_recipe(**settings)
    if weights and not recipe.pretrained:
        raise click.UsageError("--weights goes only with the mobile models, without --from-scratch")
    start_tensorflow()
    from train.photo_set import load_photo_set
    from train.training import train_run

    run = train_run(load_photo_set(data, recipe.size), out, recipe, weights)
    kind = "synthetic photos" if run.synthetic else "photos"
    click.echo(
        f"{out} is finished: Dice {run.best['dice']:.3f} on {len(run.held_out)} held-out {kind}, "
        f"at epoch {run.best['epoch']:.0f} of {run.history[-1]['epoch']:.0f}.\n"
        f"Next: edgebayes convert {shlex.quote(str(out))} --out model.tflite"
    )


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
    default=tuple(VARIANTS),
    help="Do only this variant; repeat it for several.",
)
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
def crossval(
    data: Path,
    out: Path,
    fold: int | None,
    variants: tuple[str, ...],
    scheduler: str | None,
    weights: Path | None,
    **given: Any,
) -> None:
    """Compare models by cross-validation. Repeat the command to resume."""
    settings = Settings(**given)
    if fold is not None and fold >= settings.folds:
        raise click.BadParameter(f"must be from 0 to {settings.folds - 1}", param_hint="--fold")
    start_tensorflow()
    from train.crossval import run_fold, run_on_cluster
    from train.study_tables import write_tables

    job = partial(run_fold, data.absolute(), out.absolute(), settings, variants, weights)
    folds = range(settings.folds) if fold is None else [fold]
    failures = []
    for finished, failed in run_on_cluster(scheduler, job, folds) if scheduler else map(job, folds):
        click.echo(f"Fold {finished} is finished", err=True)
        tables = write_tables(out, settings)
        failures += failed
    click.echo(tables, nl=False)
    refuse(failures)


@click.command()
@click.option("--out", type=options.FOLDER, default="out/demo", show_default=True)
def demo(out: Path) -> None:
    """Train, convert and predict on synthetic photos."""
    start_tensorflow()
    from train.demo import run_demo

    for line in run_demo(out):
        click.echo(line)
