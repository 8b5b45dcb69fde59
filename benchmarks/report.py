"""The files that `evaluate` writes: JSON, a table of photos, and one self-contained page."""

import csv
import sys
from collections.abc import Sequence
from dataclasses import astuple, fields, replace
from pathlib import Path
from typing import Any

import click
import jinja2

from benchmarks.charts import REGIONS, report_charts
from benchmarks.evaluation import Evaluation, evaluate
from benchmarks.gallery import make_gallery
from benchmarks.observation import Observation
from benchmarks.scored_set import load_test_set
from edge_runtime import Segmenter
from edge_runtime.dataset import Example
from edge_runtime.files import replacing, write_json

JSON_NAME, TABLE_NAME, PAGE_NAME = "evaluation.json", "photos.csv", "report.html"
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def report_on(
    segmenter: Segmenter,
    name: str,
    data: Path,
    out: Path,
    trained_on: Path | None = None,
    **settings: Any,
) -> dict[str, Any]:
    """Evaluate on `data`'s test/, or else its val/, or else itself. Returns the summary."""
    segmenter.checked(settings["samples"])
    found = load_test_set(data, trained_on)
    out.mkdir(parents=True, exist_ok=True)  # Fails now rather than after the work.
    with click.progressbar(found.examples, label="Scoring", file=sys.stderr) as progress:
        evaluation = evaluate(segmenter, progress, found.patients, **settings)
    source = {"data": str(found.folder), "shared_with_training": found.shared_with_training}
    summary = {"model": name, **source, **evaluation.summary}
    _write(out, replace(evaluation, summary=summary), segmenter, found.examples)
    return summary


def headline(summary: dict[str, Any]) -> str:
    def shown(measure: dict[str, Any], form: str) -> str:
        return "undefined" if measure["value"] is None else format(measure["value"], form)

    sampled, note = summary["sampled"], " (model trained on synthetic photos)"
    return (
        f"{summary['photos']} photos{note * summary['synthetic_model']}: "
        f"Dice {shown(sampled['all']['pooled_dice'], '.3f')} pooled and "
        f"{shown(sampled['photos']['dice'], '.3f')} per photo; "
        f"{shown(summary['review']['needs_review'], '.0%')} need review"
    )


def _write(
    out: Path, evaluation: Evaluation, segmenter: Segmenter, examples: Sequence[Example]
) -> None:
    summary = evaluation.summary
    settings = {key: summary[key] for key in ("samples", "seed")}
    gallery = make_gallery(
        examples, evaluation.rows, lambda e: segmenter.predict(e.photo, **settings)
    )
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("benchmarks"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    page = templates.get_template(PAGE_NAME).render(
        **summary,
        metadata=segmenter.metadata,
        charts=report_charts(summary["curves"]),
        gallery=gallery,
        regions=REGIONS,
    )
    write_json(out / JSON_NAME, summary)
    with replacing(out / PAGE_NAME) as partial:
        partial.write_text(page, encoding="utf-8", errors="replace")
    with (
        replacing(out / TABLE_NAME) as partial,
        partial.open("w", encoding="utf-8-sig", errors="replace", newline="") as file,
    ):
        table = csv.writer(file)
        table.writerow(field.name for field in fields(Observation))
        table.writerows(map(_cell, astuple(row)) for row in evaluation.rows)


def _cell(value: Any) -> Any:
    if isinstance(value, float):
        return "" if value != value else round(value, 6)
    # The apostrophe keeps a spreadsheet from running a file's name as a formula.
    return f"'{value}" if isinstance(value, str) and value.startswith(FORMULA_STARTS) else value
