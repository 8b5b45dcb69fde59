"""`edgebayes evaluate`."""

import json
import tempfile
from pathlib import Path
from typing import Any

import click

from convert.run_folder import Run, read_finished_run
from convert.startup import start_tensorflow
from edge_runtime import Classifier, Segmenter
from edge_runtime.model import SINGLE
from edge_runtime.quiet import quietly
from edge_runtime.screener import open_model
from edgebayes.cli import options
from edgebayes.cli.data_options import with_data_options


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
@with_data_options
def evaluate(
    model: Path, data: Path, out: Path, threads: int, as_json: bool, **settings: Any
) -> None:
    """Score masks or labels, uncertainty and verdicts on labelled photos."""
    from benchmarks.report.build import PAGE_NAME, headline, report_on

    run = read_finished_run(model) if model.is_dir() else None
    single = settings["samples"] == SINGLE
    with quietly():
        opened = (
            _open_run(model, run, threads, single) if run else open_model(model, threads=threads)
        )
    trained_on = Path(run.data) if run else None
    summary = report_on(opened, model.resolve().name, data, out, trained_on, **settings)
    if shared := summary["shared_with_training"]:
        warning = f"{shared} of these photos trained or calibrated the model, or show such patients"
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
