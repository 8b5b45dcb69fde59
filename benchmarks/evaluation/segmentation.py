"""Scoring a segmenter on labelled photos at their own size."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.evaluation import photo_measures, pixel_measures
from benchmarks.evaluation.intervals import Patients, curves_as_json, measures_as_json
from benchmarks.evaluation.observation import BASELINE, SAMPLED, observe
from benchmarks.evaluation.pixel_counts import THRESHOLDS, Counts
from benchmarks.evaluation.pixel_measures import ratio
from benchmarks.evaluation.scorer import (
    Columns,
    ReadPhoto,
    Scorer,
    Scores,
    columns_of,
    review_rates,
)
from edge_runtime import EdgeBayesError, Segmenter
from edge_runtime.data.contradictions import (
    label_conflicts,
    lesion_label,
    looks_inverted,
    mostly_inverted,
)
from edge_runtime.data.dataset import Example
from edge_runtime.data.options import DataOptions

KEPT_SHARE = 0.9
REGIONS = ("all", "near_lesion")
COLUMN_PREFIXES = {SAMPLED: "", BASELINE: "baseline_"}


class SegmentationScorer(Scorer[Segmenter]):
    """Scores masks and their uncertainty, beside the deterministic baseline of the same model."""

    def problems(
        self, folder: Path, photos: Sequence[ReadPhoto], options: DataOptions
    ) -> Iterator[str]:
        lesions = inverted = 0
        labelled = []
        for example, size, sha256 in photos:
            try:
                truth = example.truth(size)
            except EdgeBayesError as error:
                yield str(error)
                continue
            has_lesion = bool(truth.lesion.any())
            labelled.append((example.photo, sha256, lesion_label(has_lesion)))
            lesions += has_lesion
            inverted += bool(looks_inverted(truth.lesion, truth.ignored))
        yield from label_conflicts(labelled)
        yield from mostly_inverted(folder, inverted, lesions, options)

    def score(self, examples: Iterable[Example], patients: Sequence[Hashable]) -> Scores:
        resampled, rows = Patients.resample(patients, self.seed), []
        totals: dict[str, Counts] = defaultdict(dict)
        for example, weight in zip(examples, resampled.weights.T, strict=True):
            row, counts = observe(
                self.model, example, samples=self.samples, seed=self.seed, recall=self.recall
            )
            rows.append(row)
            for method, histograms in counts.items():
                for name, histogram in histograms.items():
                    weighted = np.multiply.outer(weight, histogram)
                    weighted += totals[method].get(name, 0)
                    totals[method][name] = weighted

        columns, measures, curves = columns_of(rows), {}, {}
        for method, prefix in COLUMN_PREFIXES.items():
            photos = _photo_measures(columns, prefix, resampled)
            measures[method] = _pixel_measures(totals[method]) | {"photos": photos}
            curves[method] = _curves(totals[method], columns, prefix)
        measures[BASELINE]["photos_same_rules"] = photo_measures.ranking_measures(
            columns["baseline_ruled_confidence"], columns["baseline_dice"], resampled
        )
        summary = {
            **self._settings(columns, resampled),
            "healthy_photos": int((columns["true_pixels"] == 0).sum()),
            "recall": self.recall,
            **measures_as_json(measures | _safeguards(columns, resampled)),
            "curves": curves_as_json({"thresholds": THRESHOLDS, **curves}),
        }
        return Scores(rows, summary)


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


def _photo_measures(columns: Columns, prefix: str, patients: Patients) -> dict[str, Any]:
    dice, lesion = columns[f"{prefix}dice"], columns["true_pixels"] > 0
    top_probability = columns[f"{prefix}top_probability"]
    return {
        "dice": patients.mean(dice),
        "lesion_dice": patients.mean(dice, lesion),
        "lesion_auroc": photo_measures.auroc(top_probability, lesion, patients.weights),
        "sensitivity": patients.rate(dice > 0, lesion),
        "false_alarms": patients.rate(columns[f"{prefix}predicted_pixels"] > 0, ~lesion),
        **photo_measures.ranking_measures(columns[f"{prefix}confidence"], dice, patients),
    }


def _safeguards(columns: Columns, patients: Patients) -> dict[str, Any]:
    lesion, promised = columns["true_pixels"] > 0, np.isfinite(columns["margin_pixels"])
    unnoticed = (columns["dice"] == 0) & ~columns["needs_review"]
    wider, plain = (
        patients.mean(columns[f"{name}_pixels"], promised) for name in ("margin", "predicted")
    )
    recall = columns["margin_recall"]
    return {
        "review": review_rates(columns, patients)
        | {"missed_without_review": patients.rate(unnoticed, lesion)},
        "margin": {
            "recall": patients.mean(recall, lesion & promised),
            "recall_by_patient": patients.mean_by_patient(recall, lesion & promised),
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
