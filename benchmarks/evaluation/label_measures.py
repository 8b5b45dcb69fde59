"""Measures of a classifier. `weights` (R, N) says how often each resample holds each photo."""

import numpy as np
from numpy.typing import NDArray

from benchmarks.evaluation.photo_measures import mean
from benchmarks.evaluation.pixel_counts import RELIABILITY_BINS
from benchmarks.evaluation.pixel_measures import Array, ratio

Classes = NDArray[np.intp]


def label_measures(probabilities: Array, classes: Classes, weights: Array) -> dict[str, Array]:
    """Of `probabilities` (N, labels). Balanced accuracy covers the labels that occur."""
    truth = np.eye(probabilities.shape[1])[classes]
    right, counts = probabilities.argmax(axis=1) == classes, weights @ truth
    recalls = ratio(weights @ (truth * right[:, None]), counts)
    brier = mean(np.square(probabilities - truth).sum(axis=1), weights)
    # That of always giving the labels' shares.
    reference = 1 - np.square(ratio(counts, counts.sum(axis=1, keepdims=True))).sum(axis=1)
    count, confidence, hits = _bins(probabilities, classes, weights)
    return {
        "accuracy": mean(right, weights),
        "balanced_accuracy": ratio(np.nansum(recalls, axis=1), (counts > 0).sum(axis=1)),
        "scaled_brier": 1 - ratio(brier, reference),
        "calibration_error": ratio(np.abs(confidence - hits).sum(axis=1), count.sum(axis=1)),
    }


def reliability(probabilities: Array, classes: Classes) -> dict[str, Array]:
    """For each bin of confidence: its share of the photos, their mean confidence and accuracy."""
    count, confidence, hits = _bins(probabilities, classes, np.ones(len(classes)))
    return {
        "share": ratio(count, count.sum()),
        "confidence": ratio(confidence, count),
        "accuracy": ratio(hits, count),
    }


def confusion(predicted: Classes, classes: Classes, labels: int) -> list[list[int]]:
    """A row for each true label."""
    counts = np.bincount(classes * labels + predicted, minlength=labels**2)
    return counts.reshape(labels, labels).tolist()


def _bins(probabilities: Array, classes: Classes, weights: Array) -> list[Array]:
    """By the top probability: the sums of 1, of that probability, and of being right."""
    top, right = probabilities.max(axis=1), probabilities.argmax(axis=1) == classes
    places = np.minimum((top * RELIABILITY_BINS).astype(int), RELIABILITY_BINS - 1)
    member = np.eye(RELIABILITY_BINS)[places]
    return [weights @ (member * values[:, None]) for values in (np.ones(len(top)), top, right)]
