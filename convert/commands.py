"""`edgebayes convert`."""

from pathlib import Path

import click

from convert.run_folder import read_finished_run
from convert.startup import start_tensorflow
from edge_runtime import options
from edge_runtime.model_file import PRECISIONS


@click.command()
@click.argument("folder", type=options.PATH, metavar="RUN")
@click.option(
    "--out", type=click.Path(path_type=Path, dir_okay=False), required=True, metavar="MODEL.tflite"
)
@click.option("--precision", type=click.Choice(PRECISIONS), default="int8", show_default=True)
@click.option("--data", type=options.PATH, help="Labelled photos, if the run's own have moved.")
def convert(folder: Path, out: Path, precision: str, data: Path | None) -> None:
    """Turn a trained run into one verified .tflite file."""
    if out.suffix.lower() != ".tflite":
        raise click.BadParameter("must end in .tflite", param_hint="--out")
    run = read_finished_run(folder)
    start_tensorflow()
    from convert.export import export_run

    click.echo(f"Converting {folder} to {precision} and checking it against Keras", err=True)
    measured = export_run(folder, run, out, precision, data).conversion
    click.echo(
        f"Wrote {out} ({out.stat().st_size / 1e6:.2f} MB). Error against Keras: "
        + ", ".join(
            f"{key} {measured[f'{key}_error']:.1%}" for key in ("mask", "mean", "deviation")
        )
    )
