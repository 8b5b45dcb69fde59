"""The paper's Tables 1 to 4, and one for `mobile`, from the folds that are finished."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

import numpy as np

from edge_runtime.files import replacing, write_json
from train.study import VARIANTS, Settings, scores_path

OVERLAP = ("pixel_accuracy", "mean_iou", "weighted_iou", "pooled_dice")
HEADINGS = ("Pixel accuracy", "Mean IoU", "Weighted IoU", "Pooled Dice")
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
}


def write_tables(out: Path, settings: Settings) -> str:
    """Write tables.json and tables.md, and return the latter."""
    scores = {}
    for variant in VARIANTS:
        paths = (scores_path(out, fold, variant) for fold in range(settings.folds))
        scores[variant] = [json.loads(path.read_bytes()) for path in paths if path.exists()]
    tables = {}
    for title, rows in TABLES.items():
        if filled := {label: _row(scores[v], place) for label, v, place in rows if scores[v]}:
            tables[title] = filled
    synthetic = any(fold["synthetic_model"] for folds in scores.values() for fold in folds)
    write_json(
        out / "tables.json",
        {"settings": asdict(settings), "synthetic": synthetic, "tables": tables},
    )
    text = "\n".join(_markdown(tables, settings, synthetic)) + "\n"
    with replacing(out / "tables.md") as partial:
        partial.write_text(text, encoding="utf-8")
    return text


def _row(folds: list[dict[str, Any]], place: tuple[str, ...]) -> dict[str, Any]:
    row: dict[str, Any] = {"folds": len(folds)}
    for measure in OVERLAP:
        found = (reduce(getitem, place, fold)[measure]["value"] for fold in folds)
        values = [value for value in found if value is not None]
        row[measure] = {
            "mean": float(np.mean(values)) if values else None,
            "deviation": float(np.std(values, ddof=1)) if len(values) > 1 else None,
        }
    return row


def _markdown(tables: dict[str, Any], settings: Settings, synthetic: bool) -> Iterator[str]:
    kind = "synthetic photos" if synthetic else "photos"
    yield f"Mean (standard deviation) over folds; {kind} at {settings.size} pixels."
    for title, rows in tables.items():
        yield f"\n### {title}\n\n| | {' | '.join(HEADINGS)} | Folds |\n{'| --- ' * 6}|"
        for label, row in rows.items():
            cells = " | ".join(_cell(**row[measure]) for measure in OVERLAP)
            yield f"| {label} | {cells} | {row['folds']} of {settings.folds} |"


def _cell(mean: float | None, deviation: float | None) -> str:
    if mean is None:
        return "undefined"
    return f"{mean:.3f}" + ("" if deviation is None else f" ({deviation:.3f})")
