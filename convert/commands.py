"""`edgebayes convert`, `edgebayes package`, and `edgebayes evaluate`, which can take a run."""

import json
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from convert.run_folder import Run, read_finished_run
from convert.startup import start_tensorflow
from edge_runtime import Classifier, EdgeBayesError, Segmenter, options
from edge_runtime.files import filling, replacing
from edge_runtime.formats.truth import Marking
from edge_runtime.model import SINGLE
from edge_runtime.model_file import PRECISIONS, Metadata, read_model
from edge_runtime.quiet import quietly
from edge_runtime.screening import open_model
from edge_runtime.verdict import MIN_SAMPLES

SHOWN = ("mask", "label", "mean", "deviation")
MOST_PACKAGED_SAMPLES = 128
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
@options.marking
def convert(source: Path, out: Path, precision: str, data: Path | None, **own: Any) -> None:
    """Turn a trained run, or your own Keras model, into one verified .tflite file."""
    _must_be_tflite(out)
    own = {name: value for name, value in own.items() if value and value != Marking()}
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
    from convert.packaging import android, web
    from convert.packaging.standalone import make_standalone

    with replacing(out) if target == "standalone" else filling(out) as partial:
        models = [make_standalone(path, **settings) for path in paths]
        if target == "standalone":
            partial.write_bytes(models[0].content)
        else:
            (web.write_page if target == "web" else android.write_project)(partial, models)
    for made in models:
        drawn, size = made.manifest["samples"], len(made.content) / 1e6
        click.echo(f"Wrote {out}: {made.manifest['task']}, {drawn} samples, {size:.2f} MB")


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
@options.marking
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
        warning = f"{shared} of these photos trained or calibrated the model, or show such patients"
        click.echo(f"Warning: {warning}; the scores are too good", err=True)
    click.echo(
        json.dumps(summary) if as_json else f"{headline(summary)}\nReport: {out / PAGE_NAME}"
    )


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


def _is_model(path: Path) -> bool:
    with suppress(EdgeBayesError):
        return bool(read_model(path))
    return False


def _open_run(folder: Path, run: Run, threads: int, student: bool) -> Segmenter | Classifier:
    start_tensorflow()
    from convert.export import export_run

    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "model.tflite")
        export_run(folder, run, path, "float32", data=None, student=student)
        return open_model(path, threads=threads)
