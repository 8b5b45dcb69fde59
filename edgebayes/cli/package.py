"""`edgebayes package`."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from convert.startup import start_tensorflow
from edge_runtime import Classifier, EdgeBayesError, Segmenter
from edge_runtime.decision import MIN_SAMPLES
from edge_runtime.files import filling, replacing
from edge_runtime.model_file import read_model
from edgebayes.cli import options

MOST_PACKAGED_SAMPLES = 128


@click.command()
@click.argument("model", type=options.PATH, metavar="MODEL.tflite")
@click.option("--for", "target", type=click.Choice(["standalone", "web", "android"]), required=True)
@click.option("--out", type=options.PATH, required=True, help="A .tflite file, or a new folder.")
@options.classifier
@click.option(
    "--samples",
    type=click.IntRange(MIN_SAMPLES, MOST_PACKAGED_SAMPLES),
    help="Draws per photo.  [default: 50, or 16 for a slow model]",
)
@options.recall
@options.coverage
def package(model: Path, target: str, out: Path, classifier: Path | None, **settings: Any) -> None:
    """Make a self-contained .tflite, a web page or an Android project."""
    paths = [model, *filter(None, [classifier])]
    tasks = [read_model(path)[1].task for path in paths]
    if classifier and (target == "standalone" or tasks != [Segmenter.task, Classifier.task]):
        raise click.UsageError("--classifier adds a classifier to a segmenter, for web or android")
    if target == "standalone":
        _must_be_tflite(out)
        if _is_model(out):
            raise EdgeBayesError(
                f"{out}: is a converted model, and would be lost; choose another --out"
            )
    start_tensorflow()
    from convert.packaging.android import build as android
    from convert.packaging.standalone.build import make_standalone
    from convert.packaging.web import build as web

    with replacing(out) if target == "standalone" else filling(out) as partial:
        models = [make_standalone(path, **settings) for path in paths]
        if target == "standalone":
            partial.write_bytes(models[0].content)
        else:
            (web.write_page if target == "web" else android.write_project)(partial, models)
    for made in models:
        drawn, size = made.manifest["samples"], len(made.content) / 1e6
        click.echo(f"Wrote {out}: {made.manifest['task']}, {drawn} samples, {size:.2f} MB")


def _must_be_tflite(out: Path) -> None:
    if out.suffix.lower() != ".tflite":
        raise click.BadParameter("must end in .tflite", param_hint="--out")


def _is_model(path: Path) -> bool:
    with suppress(EdgeBayesError):
        return bool(read_model(path))
    return False
