"""`edgebayes train` and `edgebayes demo`."""

import math
import shlex
from pathlib import Path

import click

from convert.startup import start_tensorflow
from edge_runtime import options
from train.recipe import MAX_SIZE, MIN_SIZE, MODELS, PLACEMENTS, SIZE_STEP, make_recipe


@click.command()
@click.argument("data", type=options.PATH)
@click.option("--out", type=options.FOLDER, required=True, metavar="RUN", help="The run folder.")
@click.option("--model", type=click.Choice(MODELS), default="mobile", show_default=True)
@click.option(
    "--size",
    type=click.IntRange(MIN_SIZE, MAX_SIZE),
    default=256,
    show_default=True,
    help=f"Side of the network's input, a multiple of {SIZE_STEP}.",
)
@click.option("--epochs", type=click.IntRange(1), help="Passes over the photos.")
@click.option(
    "--minutes",
    type=click.FloatRange(0, min_open=True),
    help="Fit the whole learning-rate schedule into this time.",
)
@options.seed
@click.option(
    "--dropout-in",
    type=click.Choice(PLACEMENTS),
    help="The paths with dropout.  [default: expansive for mobile, both for the others]",
)
@click.option("--from-scratch", is_flag=True, help="Do without mobile's pretrained encoder.")
@click.option(
    "--weights",
    type=click.Path(path_type=Path, dir_okay=False),
    help="A .safetensors file to read mobile's encoder from, instead of downloading it.",
)
def train(
    data: Path,
    out: Path,
    model: str,
    size: int,
    epochs: int | None,
    minutes: float | None,
    seed: int,
    dropout_in: str | None,
    from_scratch: bool,
    weights: Path | None,
) -> None:
    """Train a model on photos and masks. Repeat the command to resume."""
    if size % SIZE_STEP:
        raise click.BadParameter(f"must be a multiple of {SIZE_STEP}", param_hint="--size")
    if minutes and not math.isfinite(minutes):
        raise click.BadParameter("must be a finite number", param_hint="--minutes")
    recipe = make_recipe(
        model,
        size=size,
        dropout_in=dropout_in,
        from_scratch=from_scratch,
        epochs=epochs,
        minutes=minutes,
        seed=seed,
    )
    if weights and not recipe.pretrained:
        raise click.UsageError("--weights goes only with --model mobile, without --from-scratch")
    start_tensorflow()
    from train.training import train_run

    run = train_run(data, out, recipe, weights)
    kind = "synthetic photos" if run.synthetic else "photos"
    click.echo(
        f"{out} is finished: Dice {run.best['dice']:.3f} on {len(run.held_out)} held-out {kind}, "
        f"at epoch {run.best['epoch']:.0f} of {run.history[-1]['epoch']:.0f}.\n"
        f"Next: edgebayes convert {shlex.quote(str(out))} --out model.tflite"
    )


@click.command()
@click.option("--out", type=options.FOLDER, default="out/demo", show_default=True)
def demo(out: Path) -> None:
    """Train, convert and predict on synthetic photos."""
    start_tensorflow()
    from train.demo import run_demo

    for line in run_demo(out):
        click.echo(line)
