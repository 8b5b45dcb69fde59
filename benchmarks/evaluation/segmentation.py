"""Scoring a segmenter on labelled photos at their own size, with bootstrap intervals by patient."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from benchmarks.evaluation import photo_measures, pixel_measures
from benchmarks.evaluation.bootstrap import (
    Columns,
    Evaluation,
    columns_of,
    interval,
    listed,
    map_arrays,
    resample_patients,
)
from benchmarks.evaluation.observation import observe
from benchmarks.evaluation.photo_measures import mean
from benchmarks.evaluation.pixel_counts import THRESHOLDS, Counts
from benchmarks.evaluation.pixel_measures import Array, ratio
from edge_runtime import Segmenter
from edge_runtime.data.dataset import Example
from edge_runtime.model import SampleCount

KEPT_SHARE = 0.9
REGIONS = ("all", "near_lesion")


def evaluate(
    segmenter: Segmenter,
    examples: Iterable[Example],
    patients: Sequence[object],
    *,
    samples: SampleCount,
    seed: int,
    recall: float,
) -> Evaluation:
    """`patients` labels each example, equally for the photos of one patient."""
    weights, patient_count = resample_patients(patients, seed)
    rows = []
    totals: dict[str, Counts] = defaultdict(dict)
    for example, weight in zip(examples, weights.T, strict=True):
        row, counts = observe(segmenter, example, samples=samples, seed=seed, recall=recall)
        rows.append(row)
        for method, histograms in counts.items():
            for name, histogram in histograms.items():
                weighted = np.multiply.outer(weight, histogram)
                totals[method][name] = np.add(weighted, totals[method].get(name, 0), out=weighted)

    columns = columns_of(rows)
    own = {"sampled": "", "free": "free_"}
    measures = {
        method: _pixel_measures(totals[method]) | _photo_measures(columns, prefix, weights)
        for method, prefix in own.items()
    }
    ruled = columns["free_ruled_confidence"], columns["free_dice"]
    measures["free"]["photos_same_rules"] = photo_measures.ranking_measures(*ruled, weights)
    curves = {method: _curves(totals[method], columns, prefix) for method, prefix in own.items()}
    summary = {
        "photos": len(rows),
        "healthy_photos": int((columns["true_pixels"] == 0).sum()),
        "patients": patient_count,
        "samples": segmenter.checked(samples),
        "mean_samples": float(columns["samples"].mean()),
        "seed": seed,
        "recall": recall,
        "synthetic_model": segmenter.metadata.synthetic,
        **map_arrays(interval, measures | _safeguards(columns, weights)),
        "curves": map_arrays(listed, {"thresholds": THRESHOLDS, **curves}),
    }
    return Evaluation(rows, summary)


def _scores(totals: Counts) -> list[str]:
    return [name.removeprefix("pixels/") for name in totals if name.startswith("pixels/")]


def _pixel_measures(totals: Counts) -> dict[str, Any]:
    by_region = {}
    for index, region in enumerate(REGIONS):
        pixels = {score: totals[f"pixels/{score}"][:, index] for score in _scores(totals)}
        by_region[region] = {
            **pixel_measures.overlap_measures(pixels["entropy"].sum(1)),
            **pixel_measures.calibration_measures(totals["reliability"][:, index]),
        } | {
            score: {
                "error_auroc": pixel_measures.error_auroc(counts),
                "at_90": pixel_measures.overlap_measures(
                    pixel_measures.surest_share(counts, KEPT_SHARE)
                ),
            }
            for score, counts in pixels.items()
        }
    return by_region


def _photo_measures(columns: Columns, prefix: str, weights: Array) -> dict[str, Any]:
    dice, diseased = columns[f"{prefix}dice"], columns["true_pixels"] > 0
    return {
        "photos": {
            "dice": mean(dice, weights),
            "sensitivity": mean(dice > 0, weights, diseased),
            "false_alarms": mean(columns[f"{prefix}predicted_pixels"] > 0, weights, ~diseased),
            **photo_measures.ranking_measures(columns[f"{prefix}confidence"], dice, weights),
        }
    }


def _safeguards(columns: Columns, weights: Array) -> dict[str, Any]:
    diseased, promised = columns["true_pixels"] > 0, np.isfinite(columns["margin_pixels"])
    shares = [name for name in columns if name.startswith(("needs_review", "unfit"))]
    unnoticed = (columns["dice"] == 0) & ~columns["needs_review"]
    wider, plain = (
        mean(columns[f"{name}_pixels"], weights, promised) for name in ("margin", "predicted")
    )
    return {
        "review": {name: mean(columns[name], weights) for name in shares}
        | {"missed_without_review": mean(unnoticed, weights, diseased)},
        "margin": {
            "recall": mean(columns["margin_recall"], weights, diseased & promised),
            "added_area": ratio(wider, plain) - 1,
        },
    }


def _curves(totals: Counts, columns: Columns, prefix: str) -> dict[str, Any]:
    risk = photo_measures.risk_curve(columns[f"{prefix}confidence"], columns[f"{prefix}dice"])
    kept = np.unique(np.linspace(1, len(risk), 200).round().astype(int))
    curves: dict[str, Any] = {"photos": {"coverage": kept / len(risk), "risk": risk[kept - 1]}}
    for index, region in enumerate(REGIONS):
        curves[region] = {
            score: pixel_measures.removal_curves(totals[f"pixels/{score}"][0, index])
            | pixel_measures.patch_curves(totals[f"patches/{score}"][0, index])
            for score in _scores(totals)
        } | {"reliability": pixel_measures.reliability_curve(totals["reliability"][0, index])}
    return curves
