"""Scoring a model's masks against labelled photos, at the photos' own size."""

from pathlib import Path
from typing import Any

from benchmarks.metrics import Overlap
from edge_runtime import Segmenter
from edge_runtime.dataset import find_split, list_examples


def score(segmenter: Segmenter, data: Path, *, samples: int, seed: int = 0) -> dict[str, Any]:
    """Dice on `data`'s test/ folder, or else its val/ folder, or else `data` itself."""
    folder = find_split(data, "test", "val")
    overlap = Overlap()
    for example in list_examples(folder):
        result = segmenter.predict(example.photo, samples=samples, seed=seed)
        overlap.add(result.mask, example.truth(result.photo.size))
    return {
        "data": str(folder),
        "photos": len(overlap.true),
        "samples": result.samples,
        "seed": seed,
        "pooled_dice": overlap.pooled_dice,
        "photo_dice": overlap.photo_dice,
        "healthy_photos": overlap.true.count(0),
        "false_alarms": overlap.false_alarms,
        "synthetic_model": bool(segmenter.metadata.training.get("synthetic")),
    }
