"""`edgebayes predict`."""

import json
from pathlib import Path
from typing import Any

import click

from edge_runtime.classifier import Classifier
from edge_runtime.errors import EdgeBayesError
from edge_runtime.output.batch import predict_files
from edge_runtime.output.result_folder import main_picture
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
    """Outline the lesions in photos or name their type, with the uncertainty."""
    failed = False
    # Cores do more with a photo each than with a share of one.
    workers = threads if any(path.is_dir() for path in photos) else min(threads, len(photos))
    models = [open_model(model, threads=threads // workers)]
    models += [Classifier(classifier, threads=threads // workers)] if classifier else []
    screener = Screener(*models)
    for record in predict_files(screener, photos, out, workers, **settings):
        if isinstance(record, EdgeBayesError):
            failed = True
            click.echo(f"Error: {record}", err=True)
        else:
            click.echo(json.dumps(record) if as_json else _summary(record, out))
    if failed:
        raise SystemExit(1)


def _summary(record: dict[str, Any], out: Path) -> str:
    findings = []
    if "lesions" in record:
        count, share = len(record["lesions"]), record["lesion_fraction"]
        lesions = f"{count} lesion{'s' * (count > 1)} on {share:.2%} of the photo"
        findings.append(lesions if count else "no lesion outlined")
    if "label" in record:
        findings.append("type " + " or ".join(record["label_set"]))
    found = f"{', '.join(findings)}, confidence {record['confidence']:.2f}"
    if record["needs_review"]:
        # What was found on an unfit photo is not worth repeating.
        found = f"NEEDS REVIEW: {'; '.join(record['reasons'])}" + f"; {found}" * (
            not record["unfit"]
        )
    if record.get("margin_note"):
        found += f"; {record['margin_note']}"
    note = " (model trained on synthetic photos)" if record["synthetic_model"] else ""
    return click.format_filename(
        f"{record['photo']}: {found}{note} -> {out / main_picture(record)}"
    )
