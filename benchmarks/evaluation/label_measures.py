"""Measures of a classifier's probabilities, which have the shape (photos, labels)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.evaluation.intervals import Patients, mean_rate
from benchmarks.evaluation.photo_measures import auroc
from benchmarks.evaluation.pixel_counts import RELIABILITY_BINS
from benchmarks.evaluation.pixel_measures import Array, ratio

Classes = NDArray[np.intp]


def label_measures(probabilities: Array, classes: Classes, patients: Patients) -> dict[str, Any]:
    """Return the measures. Balanced accuracy and AUROC are means over the labels that occur."""
    truth, weights = np.eye(probabilities.shape[1])[classes], patients.weights
    right, counts = probabilities.argmax(axis=1) == classes, weights @ truth
    present = np.unique(classes)
    aurocs = np.stack([auroc(probabilities[:, k], classes == k, weights) for k in present])
    brier = patients.mean(np.square(probabilities - truth).sum(axis=1))
    # The reference is the Brier score of always giving the labels' shares.
    reference = 1 - np.square(ratio(counts, counts.sum(axis=1, keepdims=True))).sum(axis=1)
    count, confidence, hits = _bins(probabilities, classes, weights)
    return {
        "accuracy": patients.rate(right),
        "balanced_accuracy": mean_rate([patients.rate(right, classes == k) for k in present]),
        "auroc": ratio(np.nansum(aurocs, axis=0), np.isfinite(aurocs).sum(axis=0)),
        "scaled_brier": 1 - ratio(brier, reference),
        "calibration_error": ratio(np.abs(confidence - hits).sum(axis=1), count.sum(axis=1)),
    }


def reliability(probabilities: Array, classes: Classes) -> dict[str, Array]:
    """Return each confidence bin's share of the photos, mean confidence and accuracy."""
    count, confidence, hits = _bins(probabilities, classes, np.ones(len(classes)))
    return {
        "share": ratio(count, count.sum()),
        "confidence": ratio(confidence, count),
        "accuracy": ratio(hits, count),
    }


def confusion(predicted: Classes, classes: Classes, labels: int) -> list[list[int]]:
    """Return the confusion matrix, with a row for each true label."""
    counts = np.bincount(classes * labels + predicted, minlength=labels**2)
    return counts.reshape(labels, labels).tolist()


def _bins(probabilities: Array, classes: Classes, weights: np.ndarray) -> list[Array]:
    """Return, for bins of the top probability, the count, its sum and the number right."""
    top, right = probabilities.max(axis=1), probabilities.argmax(axis=1) == classes
    places = np.minimum((top * RELIABILITY_BINS).astype(int), RELIABILITY_BINS - 1)
    member = np.eye(RELIABILITY_BINS)[places]
    return [weights @ (member * values[:, None]) for values in (np.ones(len(top)), top, right)]
