"""`edgebayes train`."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from convert.startup import start_tensorflow
from edge_runtime.data.dataset import task_of
from edge_runtime.data.layout import find_split, keep_apart
from edge_runtime.data.options import DataOptions
from edge_runtime.model_file import CLASSIFICATION
from edgebayes.cli import options
from edgebayes.cli import training_options as training
from edgebayes.cli.data_options import with_data_options
from train.recipe import EFFICIENTNETS, MODELS, PLACEMENTS, PRIOR_WEIGHT, make_recipe

if TYPE_CHECKING:
    from train.data.audit import DataAudit

ALL_MODELS = list(dict.fromkeys(name for names in MODELS.values() for name in names))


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
@with_data_options
def train(
    data: Path,
    out: Path,
    task: str | None,
    matrix: Path | None,
    data_options: DataOptions,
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
    from train.trainer import train_run

    found = _checked(data, recipe.size, task, matrix, data_options)
    run = train_run(found.training, out, recipe, weights, plausible=found.plausible)
    kind = "synthetic photos" if run.synthetic else "photos"
    click.echo(
        f"{out} is finished: {'accuracy' if run.labels else 'Dice'} {run.best[run.measure]:.3f} "
        f"on {len(run.held_out)} held-out {kind}, "
        f"at epoch {run.best['epoch']:.0f} of {run.history[-1]['epoch']:.0f}.\n"
        f"Next: edgebayes convert {shlex.quote(str(out))} --out model.tflite"
    )


def _task(data: Path, task: str | None, matrix: Path | None, model: str = "") -> str:
    if matrix or model in EFFICIENTNETS:
        if task not in (None, CLASSIFICATION):
            raise click.UsageError("--plausible and EfficientNet are for classification only")
        return CLASSIFICATION
    return task or task_of(find_split(data, "train"))


def _checked(
    data: Path, size: int, task: str, matrix: Path | None, data_options: DataOptions
) -> "DataAudit":
    from train.data.audit import audit_data
    from train.data.check import describe_groups

    found = audit_data(data, size, task, matrix, data_options)
    for line in [*found.before_training(), f"Training on {describe_groups(found.training)}"]:
        click.echo(click.format_filename(line), err=True)
    return found
