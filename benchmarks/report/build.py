"""The files that `evaluate` writes: JSON, a table of photos, and one self-contained page."""

import json
import logging
import time
from collections.abc import Iterator, Sequence
from dataclasses import astuple, fields
from typing import Any

from benchmarks.evaluation.observation import BASELINE
from benchmarks.evaluation.scored_set import ScoredSet
from benchmarks.evaluation.scorer import Scorer
from benchmarks.report.pages import TEMPLATES
from benchmarks.report.tasks import REPORTS, shown
from edge_runtime.data.dataset import Example
from edge_runtime.data.tables import write_table
from edge_runtime.ownership import Outputs

JSON_NAME, TABLE_NAME, PAGE_NAME = FILE_NAMES = "evaluation.json", "photos.csv", "report.html"
PROGRESS_SECONDS = 15

log = logging.getLogger("edgebayes")


def write_report(
    outputs: Outputs, model_name: str, scorer: Scorer[Any], scored: ScoredSet
) -> dict[str, Any]:
    """Score the photos, write the report's files, and return the content of evaluation.json."""
    summary = {
        "model": model_name,
        "task": scorer.model.task,
        "data": scored.name,
        "shared_with_training": scored.overlap.count,
        "overlap": {
            "complete": scored.overlap.complete,
            "warnings": overlap_warnings(scored),
            "photos": scored.left_out,
        },
        "photos": len(scored.examples),
    }
    for warning in overlap_warnings(scored):
        log.warning(warning)
    outputs.folder.mkdir(parents=True, exist_ok=True)  # Fails now rather than after the work.
    if scored.examples:
        report = REPORTS[scorer.model.task]
        scores = scorer.score(_with_progress(scored.examples), scored.patients)
        summary |= scores.summary
        figures = report.figures(scorer, scored.examples, scores)
        page = TEMPLATES.get_template(report.template).render(
            **summary, **figures, metadata=scorer.model.metadata
        )
        _write_rows(outputs, scores.rows)
    else:
        page = TEMPLATES.get_template("evaluation.html").render(**summary)
        outputs.remove(TABLE_NAME)
    outputs.write(JSON_NAME, json.dumps(summary, indent=2) + "\n")
    outputs.write(PAGE_NAME, page)
    return summary


def overlap_warnings(scored: ScoredSet) -> list[str]:
    """Return what a reader of the scores must know about overlap with training."""
    warnings = []
    if count := len(scored.left_out):
        warnings.append(
            f"{count} of these {count + len(scored.examples)} photos trained or calibrated the "
            "model, or show such a photo's patient. They are left out of the scores"
        )
    if scored.overlap.note:
        warnings.append(scored.overlap.note)
    return warnings


def headline(summary: dict[str, Any]) -> str:
    """Return the summary in one line."""
    if not summary["photos"]:
        return (
            f"Nothing was scored: all {summary['shared_with_training']} photos overlap with "
            "training. Give photos of other patients"
        )
    note = " (model trained on synthetic photos)" if summary["synthetic_model"] else ""
    scores = REPORTS[summary["task"]].headline(summary)
    reviewed = shown(summary["review"]["needs_review"], ".0%")
    return f"{summary['photos']} photos{note}: {scores}; {reviewed} need review"


def _write_rows(outputs: Outputs, rows: Sequence[Any]) -> None:
    """Write photos.csv. The baseline's columns start with its key in evaluation.json."""
    header = [field.name.replace("baseline", BASELINE) for field in fields(rows[0])]
    with outputs.writing(TABLE_NAME) as path:
        write_table(path, [header, *map(astuple, rows)])


def _with_progress(examples: Sequence[Example]) -> Iterator[Example]:
    reported = time.monotonic()
    for done, example in enumerate(examples):
        if time.monotonic() - reported > PROGRESS_SECONDS:
            log.info("Scored %d of %d photos", done, len(examples))
            reported = time.monotonic()
        yield example
