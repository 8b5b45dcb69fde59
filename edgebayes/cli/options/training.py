"""The options that `check`, `train` and `crossval` share. The library checks their values."""

import click

from edgebayes.cli.options import PATH
from train.recipe import MAX_SIZE, MIN_SIZE, SIZE_STEP, TASKS

size = click.option(
    "--size",
    type=int,
    help=f"Side of the network's input: a multiple of {SIZE_STEP} from {MIN_SIZE} to {MAX_SIZE}.  "
    f"[default: {', '.join(f'{each.size} for {task}' for task, each in TASKS.items())}]",
)
epochs = click.option("--epochs", type=int, help="Passes over the photos.")
minutes = click.option(
    "--minutes", type=float, help="Fit a run's whole learning-rate schedule into this time."
)
from_scratch = click.option(
    "--from-scratch", is_flag=True, help="Start from random weights, not pretrained ones."
)
weights = click.option(
    "--weights",
    type=PATH,
    metavar="FILE",
    help="A copy of the encoder's pretrained weights, in place of the download.",
)
task = click.option(
    "--task",
    type=click.Choice(list(TASKS)),
    help="What to learn, where DATA has both outlines and labels.  [default: by what DATA holds]",
)
site_matrix = click.option(
    "--plausible",
    type=PATH,
    metavar="SITES.csv",
    help="Which labels can occur at which site. `check` writes a template.",
)
