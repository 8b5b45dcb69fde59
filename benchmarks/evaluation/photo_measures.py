"""Measures that rank whole photos. `weights` (R, N) says how often each resample holds each."""

from typing import Any

import numpy as np

from benchmarks.evaluation.intervals import Among, Patients
from benchmarks.evaluation.pixel_measures import Array, histogram_auroc, ratio

POOR_DICE = 0.5
LEAST_CONFIDENT_SHARE = 0.2


def auroc(scores: Array, positive: Among, weights: np.ndarray) -> Array:
    """Return, for each resample, the chance that a positive photo scores above a negative one."""
    order = np.argsort(scores)
    starts = np.unique(scores[order], return_index=True)[1]
    positives, negatives = (
        np.add.reduceat((weights * kind)[:, order], starts, axis=1, dtype=float)
        for kind in (positive, ~positive)
    )
    return histogram_auroc(positives, negatives)


def ranking_measures(confidence: Array, dice: Array, patients: Patients) -> dict[str, Any]:
    """Return how well `confidence` orders the photos by their true Dice."""
    resamples = (np.repeat(np.arange(len(dice)), row) for row in patients.weights)
    spearman, aurc = np.transpose([_ranking(confidence[each], dice[each]) for each in resamples])
    caught = patients.rate(_least_confident(confidence), dice < POOR_DICE)
    return {"spearman": spearman, "aurc": aurc, "poor_in_least_confident_fifth": caught}


def risk_curve(confidence: Array, dice: Array) -> Array:
    """Return one minus the mean Dice of the 1, 2, ... N most confident photos.

    Photos of equal confidence share their mean, so their order cannot matter.
    """
    _, tie, count = np.unique(-confidence, return_inverse=True, return_counts=True)
    ordered = np.repeat(np.bincount(tie, dice) / count, count)
    return 1 - ordered.cumsum() / np.arange(1, len(dice) + 1)


def _ranking(confidence: Array, dice: Array) -> tuple[float, float]:
    a, b = (_ranks(values) - (len(dice) - 1) / 2 for values in (confidence, dice))
    spearman = ratio(a @ b, np.sqrt((a @ a) * (b @ b)))
    return float(spearman), float(risk_curve(confidence, dice).mean())


def _least_confident(confidence: Array) -> Array:
    """Return 1 for the least confident fifth and 0 for the rest. Ties at the edge share a place."""
    _, tie, count = np.unique(confidence, return_inverse=True, return_counts=True)
    room = round(LEAST_CONFIDENT_SHARE * len(confidence)) - (count.cumsum() - count)
    return (room / count).clip(0, 1)[tie]


def _ranks(values: Array) -> Array:
    _, tie, count = np.unique(values, return_inverse=True, return_counts=True)
    return (count.cumsum() - (count + 1) / 2)[tie]
