"""The options that `check`, `train` and `crossval` share."""

from pathlib import Path

import click

from edgebayes.cli.options import PATH, finite
from train.recipe import MAX_SIZE, MIN_SIZE, MODELS, SIZE_STEP, SIZES


def _whole_cells(context: click.Context, option: click.Parameter, size: int | None) -> int | None:
    if size and size % SIZE_STEP:
        raise click.BadParameter(f"must be a multiple of {SIZE_STEP}")
    return size


size = click.option(
    "--size",
    type=click.IntRange(MIN_SIZE, MAX_SIZE),
    callback=_whole_cells,
    help=f"Side of the network's input, a multiple of {SIZE_STEP}.  [default: "
    + ", ".join(f"{side} for {task}" for task, side in SIZES.items())
    + "]",
)
epochs = click.option("--epochs", type=click.IntRange(1), help="Passes over the photos.")
minutes = click.option(
    "--minutes",
    type=click.FloatRange(0, min_open=True),
    callback=finite,
    help="Fit a run's whole learning-rate schedule into this time.",
)
from_scratch = click.option("--from-scratch", is_flag=True, help="Do without pretrained weights.")
weights = click.option(
    "--weights",
    type=click.Path(path_type=Path, dir_okay=False, resolve_path=True),
    help="A .safetensors file to read the pretrained weights from, instead of downloading them.",
)
task = click.option(
    "--task",
    type=click.Choice(list(MODELS)),
    help="What to learn, where DATA has both outlines and labels.  [default: by what DATA holds]",
)
plausible = click.option(
    "--plausible",
    "matrix",
    type=PATH,
    metavar="SITES.csv",
    help="Which labels can occur at which site. `check` writes a template.",
)
