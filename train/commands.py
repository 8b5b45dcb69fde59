"""`edgebayes check`, `edgebayes train`, `edgebayes crossval` and `edgebayes demo`."""

import shlex
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from convert.startup import start_tensorflow
from edge_runtime import options
from edge_runtime.dataset import task_of
from edge_runtime.errors import refuse
from edge_runtime.formats.truth import Marking
from edge_runtime.layout import find_split, keep_apart
from edge_runtime.model_file import CLASSIFICATION
from train import options as training
from train.recipe import EFFICIENTNETS, MODELS, PLACEMENTS, PRIOR_WEIGHT, SIZES, make_recipe
from train.study import VARIANTS, Settings, usual_variants

if TYPE_CHECKING:
    from train.survey import Survey

ALL_MODELS = list(dict.fromkeys(name for names in MODELS.values() for name in names))


@click.command()
@click.argument("data", type=options.PATH)
@click.option("--out", type=options.FOLDER, default="out/check", show_default=True)
@training.task
@training.plausible
@options.marking
def check(data: Path, out: Path, task: str | None, matrix: Path | None, marking: Marking) -> None:
    """List all that is wrong with labelled photos, and show how they are read."""
    from train.check import SIZE, report
    from train.survey import survey

    keep_apart(data, out)
    found = survey(data, SIZE, _task(data, task, matrix), matrix, marking)
    for line in report(found, out):
        click.echo(click.format_filename(line))
    if any(found.problems.values()):
        raise SystemExit(1)


@click.command()
@click.argument("data", type=options.PATH)
@click.option("--out", type=options.FOLDER, required=True, metavar="RUN", help="The run folder.")
@click.option("--model", type=click.Choice(ALL_MODELS), default="mobile", show_default=True)
@training.task
@training.size
@training.epochs
@training.minutes
@options.seed
@click.option(
    "--dropout-in",
    type=click.Choice(PLACEMENTS),
    help="A segmenter's paths with dropout.  [default: expansive for mobile, both for the others]",
)
@training.plausible
@click.option(
    "--prior-weight",
    type=click.FloatRange(0),
    callback=options.finite,
    metavar="LAMBDA",
    help=f"Of the penalty on implausible labels.  [default: {PRIOR_WEIGHT:g} with --plausible]",
)
@training.from_scratch
@training.weights
@options.marking
def train(
    data: Path,
    out: Path,
    task: str | None,
    matrix: Path | None,
    marking: Marking,
    prior_weight: float | None,
    weights: Path | None,
    **settings: Any,
) -> None:
    """Train a model on photos with outlines or labels. Repeat the command to resume."""
    if prior_weight and not matrix:
        raise click.UsageError("--prior-weight needs --plausible")
    task = _task(data, task, matrix, settings["model"])
    keep_apart(data, out)
    prior_weight = PRIOR_WEIGHT * bool(matrix) if prior_weight is None else prior_weight
    recipe = make_recipe(task=task, prior_weight=prior_weight, **settings)
    if weights and not recipe.pretrained:
        raise click.UsageError("--weights goes only with pretrained models, without --from-scratch")
    start_tensorflow()
    from train.training import train_run

    found = _checked(data, recipe.size, task, matrix, marking)
    run = train_run(found.training, out, recipe, weights, plausible=found.plausible)
    kind = "synthetic photos" if run.synthetic else "photos"
    click.echo(
        f"{out} is finished: {'accuracy' if run.labels else 'Dice'} {run.best[run.measure]:.3f} "
        f"on {len(run.held_out)} held-out {kind}, "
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
@options.marking
def crossval(
    data: Path,
    out: Path,
    fold: int | None,
    variants: tuple[str, ...],
    scheduler: str | None,
    weights: Path | None,
    task: str | None,
    matrix: Path | None,
    marking: Marking,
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
    from train.crossval import run_fold, run_on_cluster
    from train.study_tables import write_tables

    paths = data.absolute(), out.absolute(), matrix and matrix.absolute(), weights
    job = partial(run_fold, *paths, marking, settings, variants or usual)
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


def _task(data: Path, task: str | None, matrix: Path | None, model: str = "") -> str:
    if matrix or model in EFFICIENTNETS:
        if task not in (None, CLASSIFICATION):
            raise click.UsageError("--plausible and EfficientNet are for classification only")
        return CLASSIFICATION
    return task or task_of(find_split(data, "train"))


def _checked(data: Path, size: int, task: str, matrix: Path | None, marking: Marking) -> "Survey":
    from train.check import describe_groups
    from train.survey import survey

    found = survey(data, size, task, matrix, marking)
    for line in [*found.before_training(), f"Training on {describe_groups(found.training)}"]:
        click.echo(click.format_filename(line), err=True)
    return found
