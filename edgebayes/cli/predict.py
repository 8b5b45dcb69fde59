"""`edgebayes predict`."""

import json
from pathlib import Path
from typing import Any

import click

from edge_runtime.batch import predict_files
from edge_runtime.classifier import Classifier
from edge_runtime.errors import EdgeBayesError
from edge_runtime.screener import Screener, open_model
from edgebayes.cli import options


@click.command()
@click.argument("model", type=options.PATH)
@click.argument("photos", type=options.PATH, nargs=-1, required=True, metavar="PHOTO|FOLDER...")
@click.option("--out", type=options.FOLDER, required=True, help="Folder for the results.")
@options.classifier
@click.option("--site", metavar="NAME", help="Where on the body the photos were taken.")
@options.samples
@options.seed
@options.recall
@options.coverage
@options.threads
@options.as_json
def predict(
    model: Path,
    photos: tuple[Path, ...],
    out: Path,
    classifier: Path | None,
    threads: int,
    as_json: bool,
    **settings: Any,
) -> None:
    """Outline lesions or name their type, with uncertainty.

    Each photo gets a heat map, its masks and a line in results.jsonl. Folders are searched with
    their subfolders. A photo that cannot be read is named, and the rest are done.

    \b
    Example:
        edgebayes predict model.tflite photos --out results
    """
    failed = False
    # Cores do more with a photo each than with a share of one.
    workers = threads if any(path.is_dir() for path in photos) else min(threads, len(photos))
    models = [open_model(model, threads=threads // workers)]
    if classifier:
        models.append(Classifier(classifier, threads=threads // workers))
    screener = Screener(*models)
    for outcome in predict_files(screener, photos, out, workers, **settings):
        if isinstance(outcome, EdgeBayesError):
            failed = True
            click.echo(click.format_filename(f"Error: {outcome}"), err=True)
        elif as_json:
            click.echo(json.dumps(outcome.record))
        else:
            click.echo(click.format_filename(str(outcome)))
    if failed:
        raise SystemExit(1)
