"""`edgebayes predict` and `edgebayes inspect`."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from edge_runtime import options
from edge_runtime.batch import predict_files
from edge_runtime.errors import EdgeBayesError
from edge_runtime.model_file import read_model
from edge_runtime.quiet import quietly
from edge_runtime.segmenter import Samples, Segmenter


@click.command()
@click.argument("model", type=options.PATH)
@click.argument("photos", type=options.PATH, nargs=-1, required=True, metavar="PHOTO|FOLDER...")
@click.option("--out", type=options.FOLDER, required=True, help="Folder for the results.")
@options.samples
@options.seed
@options.recall
@options.threads
@options.as_json
def predict(
    model: Path,
    photos: tuple[Path, ...],
    out: Path,
    samples: Samples,
    seed: int,
    recall: float,
    threads: int,
    as_json: bool,
) -> None:
    """Outline the lesions in photos and map the uncertainty."""
    failed = False
    # Cores do more with a photo each than with a share of one.
    workers = threads if any(path.is_dir() for path in photos) else min(threads, len(photos))
    with quietly():
        segmenter = Segmenter(model, threads=threads // workers)
    settings = {"samples": samples, "seed": seed, "recall": recall}
    for record in predict_files(segmenter, photos, out, workers, **settings):
        if isinstance(record, EdgeBayesError):
            failed = True
            click.echo(f"Error: {record}", err=True)
        else:
            click.echo(json.dumps(record) if as_json else _summary(record, out))
    if failed:
        raise SystemExit(1)


@click.command()
@click.argument("model", type=options.PATH)
@options.as_json
def inspect(model: Path, as_json: bool) -> None:
    """Show a model's settings, recipe and conversion error."""
    content = {"bytes": model.stat().st_size, **asdict(read_model(model)[1])}
    for table in ("familiarity", "missed_shares"):  # Thousands of numbers, for the runtime alone.
        del content["calibration"][table]
    click.echo(json.dumps(content) if as_json else "\n".join(_outline(content)))


def _summary(record: dict[str, Any], out: Path) -> str:
    count, share = len(record["lesions"]), record["lesion_fraction"]
    found = (
        f"{count} lesion{'s' * (count > 1)} on {share:.2%} of the photo"
        if count
        else "no lesion outlined"
    )
    found += f", confidence {record['confidence']:.2f}"
    if record["needs_review"]:
        # What was outlined on an unfit photo is not worth repeating.
        found = f"NEEDS REVIEW: {'; '.join(record['reasons'])}" + f"; {found}" * (
            not record["unfit"]
        )
    if record["margin_note"]:
        found += f"; {record['margin_note']}"
    note = " (model trained on synthetic photos)" if record["synthetic_model"] else ""
    return click.format_filename(f"{record['photo']}: {found}{note} -> {out / record['heat_map']}")


def _outline(content: dict[str, Any], indent: str = "") -> Iterator[str]:
    for key, value in content.items():
        if key == "sites":
            yield f"dropout sites: {len(value)}"
            yield from (f"  {s['name']}: rate {s['rate']}, shape {list(s['shape'])}" for s in value)
        elif isinstance(value, dict):
            yield f"{indent}{key}:"
            yield from _outline(value, indent + "  ")
        else:
            yield f"{indent}{key}: {', '.join(value) if isinstance(value, tuple) else value}"
