"""`edgebayes convert`, and `edgebayes evaluate`, which converts a run before it scores it."""

import json
import tempfile
from pathlib import Path
from typing import Any

import click

from convert.run_folder import Run, read_finished_run
from convert.startup import start_tensorflow
from edge_runtime import Classifier, Segmenter, options
from edge_runtime.model import SINGLE
from edge_runtime.model_file import PRECISIONS
from edge_runtime.quiet import quietly
from edge_runtime.screening import open_model

SHOWN = ("mask", "label", "mean", "deviation")


@click.command()
@click.argument("folder", type=options.PATH, metavar="RUN")
@click.option(
    "--out", type=click.Path(path_type=Path, dir_okay=False), required=True, metavar="MODEL.tflite"
)
@click.option("--precision", type=click.Choice(PRECISIONS), default="int8", show_default=True)
@click.option("--data", type=options.PATH, help="The run's photos, if they have moved.")
def convert(folder: Path, out: Path, precision: str, data: Path | None) -> None:
    """Turn a trained run into one verified .tflite file."""
    if out.suffix.lower() != ".tflite":
        raise click.BadParameter("must end in .tflite", param_hint="--out")
    run = read_finished_run(folder)
    start_tensorflow()
    from convert.export import export_run

    click.echo(f"Converting {folder} to {precision}, checking and calibrating it", err=True)
    measured = export_run(folder, run, out, precision, data).conversion
    click.echo(
        f"Wrote {out} ({out.stat().st_size / 1e6:.2f} MB). Error against Keras: "
        + ", ".join(
            f"{key} {measured[f'{key}_error']:.1%}" for key in SHOWN if f"{key}_error" in measured
        )
    )


@click.command()
@click.argument("model", type=options.PATH, metavar="MODEL.tflite|RUN")
@click.argument("data", type=options.PATH)
@click.option("--out", type=options.FOLDER, required=True, help="Folder for the report.")
@options.samples
@options.seed
@options.recall
@options.coverage
@options.threads
@options.as_json
def evaluate(
    model: Path, data: Path, out: Path, threads: int, as_json: bool, **settings: Any
) -> None:
    """Score masks or labels, uncertainty and verdicts on labelled photos."""
    from benchmarks.report import PAGE_NAME, headline, report_on

    run = read_finished_run(model) if model.is_dir() else None
    single = settings["samples"] == SINGLE
    with quietly():
        opened = (
            _open_run(model, run, threads, single) if run else open_model(model, threads=threads)
        )
    trained_on = Path(run.data) if run else None
    summary = report_on(opened, model.resolve().name, data, out, trained_on, **settings)
    if shared := summary["shared_with_training"]:
        warning = f"{shared} of these photos are training photos, or show their patients"
        click.echo(f"Warning: {warning}; the scores are too good", err=True)
    click.echo(
        json.dumps(summary) if as_json else f"{headline(summary)}\nReport: {out / PAGE_NAME}"
    )


def _open_run(folder: Path, run: Run, threads: int, student: bool) -> Segmenter | Classifier:
    start_tensorflow()
    from convert.export import export_run

    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "model.tflite")
        export_run(folder, run, path, "float32", data=None, student=student)
        return open_model(path, threads=threads)
