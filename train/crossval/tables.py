"""The papers' tables, and one for `mobile`, from the folds that are finished."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

import numpy as np

from edge_runtime.model_file import CLASSIFICATION, SEGMENTATION
from edge_runtime.ownership import Outputs
from train.crossval.plan import PRIORS, VARIANTS, Settings, scores_path

JSON_NAME, MARKDOWN_NAME = "tables.json", "tables.md"
HEADINGS = {
    SEGMENTATION: {
        "pixel_accuracy": "Pixel accuracy",
        "mean_iou": "Mean IoU",
        "weighted_iou": "Weighted IoU",
        "pooled_dice": "Pooled Dice",
    },
    CLASSIFICATION: {
        "implausible": "Implausible predictions",
        "implausible_mutual_information": "Their mutual information",
        "scaled_brier": "Scaled Brier score",
        "calibration_error": "Calibration error",
        "accuracy": "Accuracy",
    },
}
ALL_PIXELS, SUREST = ("sampled", "all"), ("sampled", "all", "deviation", "at_90")
# Under each title, the rows: a label, a variant, and where its measures are in evaluation.json.
TABLES: dict[str, list[tuple[str, str, tuple[str, ...]]]] = {
    "Table 1. Dropout against none": [
        ("MC dropout", "full", ALL_PIXELS),
        ("No dropout", "full-none", ALL_PIXELS),
    ],
    "Table 2. Removing uncertain pixels": [
        ("All pixels", "full", ALL_PIXELS),
        ("The surest 90%", "full", SUREST),
    ],
    "Table 3. Placement of dropout": [
        ("Both paths", "full", ALL_PIXELS),
        ("Contracting path", "full-contracting", ALL_PIXELS),
        ("Expansive path", "full-expansive", ALL_PIXELS),
    ],
    "Table 4. Kind of convolution": [
        ("Standard", "full", ALL_PIXELS),
        ("Separable", "separable", ALL_PIXELS),
    ],
    "The mobile model": [("float32", "mobile", ALL_PIXELS), ("int8", "mobile-int8", ALL_PIXELS)],
    "Table 1. The weight of the site prior": [
        (f"lambda {variant.prior_weight:g}", name, ("network",)) for name, variant in PRIORS.items()
    ],
}


def require_free_tables(out: Path) -> None:
    Outputs(out, "crossval").require_free(JSON_NAME, MARKDOWN_NAME)


def write_tables(out: Path, settings: Settings) -> tuple[dict[str, Any], str]:
    """Write the tables as JSON and as Markdown, and return both."""
    scores = {}
    for variant in VARIANTS:
        paths = (scores_path(out, fold, variant) for fold in range(settings.folds))
        scores[variant] = [json.loads(path.read_bytes()) for path in paths if path.exists()]
    tables = {}
    for title, rows in TABLES.items():
        if filled := {
            label: _row(scores[v], place, settings.task) for label, v, place in rows if scores[v]
        }:
            tables[title] = filled
    synthetic = any(fold["synthetic_model"] for folds in scores.values() for fold in folds)
    content = {"settings": asdict(settings), "synthetic": synthetic, "tables": tables}
    text = "\n".join(_markdown(tables, settings, synthetic)) + "\n"
    outputs = Outputs(out, "crossval")
    outputs.write(JSON_NAME, json.dumps(content, indent=2) + "\n")
    outputs.write(MARKDOWN_NAME, text)
    return tables, text


def _row(folds: list[dict[str, Any]], place: tuple[str, ...], task: str) -> dict[str, Any]:
    row: dict[str, Any] = {"folds": len(folds)}
    parts = [reduce(getitem, place, fold) for fold in folds]
    for measure in HEADINGS[task]:
        if measure == "implausible":
            counts = {key: sum(part[key] for part in parts) for key in (measure, "photos")}
            row[measure] = counts if folds[0]["rules_out"] else {"mean": None, "deviation": None}
            continue
        found = (part[measure]["value"] for part in parts)
        values = [value for value in found if value is not None]
        row[measure] = {
            "mean": float(np.mean(values)) if values else None,
            "deviation": float(np.std(values, ddof=1)) if len(values) > 1 else None,
        }
    return row


def _markdown(tables: dict[str, Any], settings: Settings, synthetic: bool) -> Iterator[str]:
    kind = "synthetic photos" if synthetic else "photos"
    yield f"Mean (standard deviation) over folds; {kind} at {settings.size} pixels."
    headings = HEADINGS[settings.task]
    for title, rows in tables.items():
        yield f"\n### {title}\n\n| | {' | '.join(headings.values())} | Folds |"
        yield "| --- " * (len(headings) + 2) + "|"
        for label, row in rows.items():
            cells = " | ".join(_cell(row[measure]) for measure in headings)
            yield f"| {label} | {cells} | {row['folds']} of {settings.folds} |"


def _cell(entry: dict[str, Any]) -> str:
    if "photos" in entry:
        return "{implausible} of {photos}".format(**entry)
    mean, deviation = entry["mean"], entry["deviation"]
    if mean is None:
        return "undefined"
    return f"{mean:.3f}" + ("" if deviation is None else f" ({deviation:.3f})")
