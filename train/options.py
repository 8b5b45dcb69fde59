"""The options that `train` and `crossval` share."""

from pathlib import Path

import click

from edge_runtime.options import finite
from train.recipe import MAX_SIZE, MIN_SIZE, SIZE_STEP


def _whole_cells(context: click.Context, option: click.Parameter, size: int) -> int:
    if size % SIZE_STEP:
        raise click.BadParameter(f"must be a multiple of {SIZE_STEP}")
    return size


size = click.option(
    "--size",
    type=click.IntRange(MIN_SIZE, MAX_SIZE),
    callback=_whole_cells,
    default=256,
    show_default=True,
    help=f"Side of the network's input, a multiple of {SIZE_STEP}.",
)
epochs = click.option("--epochs", type=click.IntRange(1), help="Passes over the photos.")
minutes = click.option(
    "--minutes",
    type=click.FloatRange(0, min_open=True),
    callback=finite,
    help="Fit a run's whole learning-rate schedule into this time.",
)
from_scratch = click.option(
    "--from-scratch", is_flag=True, help="Do without mobile's pretrained encoder."
)
weights = click.option(
    "--weights",
    type=click.Path(path_type=Path, dir_okay=False, resolve_path=True),
    help="A .safetensors file to read mobile's encoder from, instead of downloading it.",
)
