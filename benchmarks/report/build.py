"""The files that `evaluate` writes: JSON, a table of photos, and one self-contained page."""

import sys
from dataclasses import astuple, fields
from pathlib import Path
from typing import Any

import click

from benchmarks.evaluation.classification import evaluate_labels, unknown_labels
from benchmarks.evaluation.scored_set import load_test_set
from benchmarks.evaluation.segmentation import evaluate
from benchmarks.report.charts import REGIONS, label_charts, report_charts
from benchmarks.report.gallery import label_gallery, make_gallery
from benchmarks.report.pages import TEMPLATES
from edge_runtime import Classifier, Segmenter
from edge_runtime.classifier import DEFAULT_COVERAGE
from edge_runtime.data.options import DEFAULT_OPTIONS, DataOptions
from edge_runtime.data.tables import write_table
from edge_runtime.errors import refuse
from edge_runtime.files import write_json, write_text
from edge_runtime.model import SampleCount
from edge_runtime.segmenter import DEFAULT_RECALL

JSON_NAME, TABLE_NAME, PAGE_NAME = "evaluation.json", "photos.csv", "report.html"


def report_on(
    model: Segmenter | Classifier,
    name: str,
    data: Path,
    out: Path,
    trained_on: Path | None = None,
    *,
    samples: SampleCount,
    seed: int,
    data_options: DataOptions = DEFAULT_OPTIONS,
    recall: float = DEFAULT_RECALL,
    coverage: float = DEFAULT_COVERAGE,
) -> dict[str, Any]:
    """Evaluate on `data`'s test/, or else its val/, or else itself. Returns the summary."""
    model.checked(samples)
    found = load_test_set(data, model.metadata, data_options, trained_on)
    examples, patients = found.examples, found.patients
    refuse(unknown_labels(model, examples) if isinstance(model, Classifier) else [])
    out.mkdir(parents=True, exist_ok=True)  # Fails now rather than after the work.
    settings: dict[str, Any] = {"samples": samples, "seed": seed}
    parts: dict[str, Any]
    with click.progressbar(examples, label="Scoring", file=sys.stderr) as progress:
        if isinstance(model, Classifier):
            scored = evaluate_labels(model, progress, patients, coverage=coverage, **settings)
            gallery = label_gallery(examples, scored.rows)
            parts = {"charts": label_charts(scored.summary), "gallery": gallery}
        else:
            scored = evaluate(model, progress, patients, recall=recall, **settings)
            rows = make_gallery(examples, scored.rows, lambda e: model.predict(e.photo, **settings))
            parts = {"charts": report_charts(scored.summary["curves"]), "gallery": rows}
    source = {"data": str(found.folder), "shared_with_training": found.shared_with_training}
    summary = {"model": name, "task": model.task, **source, **scored.summary}
    template = TEMPLATES.get_template(f"{model.task}.html")
    page = template.render(**summary, **parts, metadata=model.metadata, regions=REGIONS)
    write_json(out / JSON_NAME, summary)
    write_text(out / PAGE_NAME, page)
    header = [field.name for field in fields(scored.rows[0])]
    write_table(out / TABLE_NAME, [header, *map(astuple, scored.rows)])
    return summary


def headline(summary: dict[str, Any]) -> str:
    def shown(measure: dict[str, Any], form: str = ".3f") -> str:
        return "undefined" if measure["value"] is None else format(measure["value"], form)

    if network := summary.get("network"):
        scores = (
            f"accuracy {shown(network['accuracy'])}, "
            f"balanced {shown(network['balanced_accuracy'])}, "
            f"calibration error {shown(network['calibration_error'])}"
        )
    else:
        pooled, each = (
            summary["sampled"]["all"]["pooled_dice"],
            summary["sampled"]["photos"]["dice"],
        )
        scores = f"Dice {shown(pooled)} pooled and {shown(each)} per photo"
    note = " (model trained on synthetic photos)" * summary["synthetic_model"]
    reviewed = shown(summary["review"]["needs_review"], ".0%")
    return f"{summary['photos']} photos{note}: {scores}; {reviewed} need review"
