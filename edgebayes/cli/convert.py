"""`edgebayes convert`."""

from pathlib import Path
from typing import Any

import click

from convert.run_folder import read_finished_run
from convert.startup import start_tensorflow
from edge_runtime import Segmenter
from edge_runtime.data.options import DataOptions
from edge_runtime.model_file import PRECISIONS, Metadata
from edgebayes.cli import options
from edgebayes.cli.data_options import with_data_options

SHOWN = ("mask", "label", "mean", "deviation")
OWN = "For MODEL.keras: "


@click.command()
@click.argument("source", type=options.PATH, metavar="RUN|MODEL.keras")
@click.option(
    "--out", type=click.Path(path_type=Path, dir_okay=False), required=True, metavar="MODEL.tflite"
)
@click.option("--precision", type=click.Choice(PRECISIONS), default="int8", show_default=True)
@click.option(
    "--data",
    type=options.PATH,
    help=f"The run's photos, if they have moved. {OWN}photos that it was not trained on.",
)
@click.option(
    "--input-range",
    type=(float, float),
    metavar="LOW HIGH",
    help=f"{OWN}what black and white become.  [default: 0 255]",
)
@click.option("--mean", type=(float,) * 3, metavar="R G B", help=f"{OWN}then subtracted.")
@click.option("--std", type=(float,) * 3, metavar="R G B", help=f"{OWN}then divided by.")
@click.option("--size", type=click.IntRange(16, 1024), help=f"{OWN}its input's side, if not fixed.")
@click.option(
    "--label",
    "labels",
    multiple=True,
    help=f"{OWN}repeat it for each output, in order.  [default: alphabetical]",
)
@click.option("--plausible", type=options.PATH, metavar="SITES.csv", help=f"{OWN}a site matrix.")
@with_data_options
def convert(source: Path, out: Path, precision: str, data: Path | None, **own: Any) -> None:
    """Turn a trained run, or your own Keras model, into one verified .tflite file."""
    _must_be_tflite(out)
    own = {name: value for name, value in own.items() if value and value != DataOptions()}
    doing = f"Converting {source} to {precision}, checking and calibrating it"
    if source.is_file() or source.suffix == ".keras":
        if not data:
            raise click.UsageError("a Keras model needs --data, with photos it was not trained on")
        start_tensorflow()
        from convert.keras_model import convert_model

        click.echo(doing, err=True)
        try:
            metadata = convert_model(source, data, out, precision=precision, **own)
        except ValueError as error:
            raise click.UsageError(str(error)) from error
    else:
        if own:
            raise click.UsageError("a run folder takes only --out, --precision and --data")
        run = read_finished_run(source)
        start_tensorflow()
        from convert.export import export_run

        click.echo(doing, err=True)
        metadata = export_run(source, run, out, precision, data)
    click.echo(_converted(out, metadata))


def _converted(out: Path, metadata: Metadata) -> str:
    measured = metadata.conversion
    errors = (
        f"{key} {measured[f'{key}_error']:.1%}" for key in SHOWN if f"{key}_error" in measured
    )
    lines = [
        f"Wrote {out} ({out.stat().st_size / 1e6:.2f} MB). Error against Keras: {', '.join(errors)}"
    ]
    if "input_range" in metadata.training:
        score = "Dice" if metadata.task == Segmenter.task else "accuracy"
        lines.append(
            f"Its {score} on these photos is {metadata.training[f'held_out_{score.lower()}']:.3f}. "
            "If you expected more, check --input-range, --mean, --std and --label"
        )
    if overlap := metadata.training.get("overlapping_photos"):
        lines.append(f"Left out {overlap} photos that repeat a patient or a picture of train/")
    if slow := measured.get("slow_ops"):
        lines.append(f"XNNPACK does not take its {', '.join(slow)}, which slows it down")
    return "\n".join(lines)


def _must_be_tflite(out: Path) -> None:
    if out.suffix.lower() != ".tflite":
        raise click.BadParameter("must end in .tflite", param_hint="--out")
