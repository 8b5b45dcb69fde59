"""One photo's pixels as histograms. They add up over photos, so memory stays the same."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from edge_runtime.image.resize import resized_bands
from edge_runtime.output.plot import MAX_DEVIATION
from edge_runtime.sampling.moments import Map
from edge_runtime.sampling.monte_carlo import THRESHOLD

Mask = NDArray[np.bool_]
Zones = NDArray[np.uint8] | Mask
"""For each pixel: 1 near a lesion, IGNORED if nobody labelled it, and otherwise 0."""
Counts = dict[str, NDArray[np.float64]]

# Scores run from 0 to 1. Bin k holds those above THRESHOLDS[k - 1], up to THRESHOLDS[k].
THRESHOLDS = np.concatenate(
    [[0], np.geomspace(1e-6, 0.01, 56, endpoint=False), np.arange(1, 101) / 100]
)
RELIABILITY_BINS = 15
BAND_PIXELS = 1 << 16  # A band's temporaries stay in the processor's cache.
IGNORED = 2
NEAR_PIXELS, NEAR_SIDE = 5, 256

# A float16 has few enough values to look its bin up, which is far quicker than a search.
_HALVES = np.arange(np.float16(1).view(np.uint16) + 1, dtype=np.uint16).view(np.float16)
_BIN_OF_HALF = np.searchsorted(THRESHOLDS.astype(np.float16), _HALVES).astype(np.uint16)


def count_photo(mean: Map, deviation: Map | None, truth: Mask, near: Zones) -> Counts:
    """Enlarge the network's maps to the size of `truth` and count them, a band at a time."""
    height, width = truth.shape
    rows = 2 * max(1, BAND_PIXELS // (2 * width))  # Even, so that no patch is cut.
    bands = [slice(top, top + rows) for top in range(0, height, rows)]
    grids = [mean] if deviation is None else [mean, deviation / np.float32(MAX_DEVIATION)]
    resized = (resized_bands(grid, (width, height), bands) for grid in grids)
    totals: Counts = {}
    for band, probability, *spread in zip(bands, *resized, strict=True):
        scores = {"deviation": spread[0]} if spread else {}
        scores["entropy"] = entropy(probability)
        for name, counts in count_pixels(probability, scores, truth[band], near[band]).items():
            totals[name] = totals.get(name, 0) + counts
    return totals


def count_pixels(probability: Map, scores: dict[str, Map], truth: Mask, near: Zones) -> Counts:
    """Return histograms whose first axis is the region: 0 for the whole photo, 1 for `near`.

    `pixels/SCORE` is (2, bin, truth, prediction) and `patches/SCORE` is (2, bin, accurate).
    `reliability` is (2, bin, 4): pixels, and their sums of probability, truth and squared error.
    """
    predicted = probability > THRESHOLD
    outcome = truth * np.uint8(2) + predicted
    counts = {"reliability": _reliability(probability, truth, near)}
    for name, score in scores.items():
        pixels = _histogram(score_bins(score) * 4 + outcome, near, 4 * len(THRESHOLDS))
        counts[f"pixels/{name}"] = pixels.reshape(2, -1, 2, 2)
        counts[f"patches/{name}"] = count_patches(predicted == truth, score, near)
    return counts


def count_patches(correct: Mask, score: Map, near: Zones) -> NDArray[np.float64]:
    """Count 2x2 patches by (region, bin of their mean score, more than half correct)."""
    accurate = _patch_sums(correct.view(np.uint8)) > 2
    bins = score_bins(_patch_sums(score) / 4)
    rows = np.maximum(near[:-1:2], near[1::2])
    inside = np.maximum(rows[:, :-1:2], rows[:, 1::2])
    return _histogram(bins * 2 + accurate, inside, 2 * len(THRESHOLDS)).reshape(2, -1, 2)


def score_bins(score: Map) -> NDArray[np.uint16]:
    return _BIN_OF_HALF.take(np.abs(score).astype(np.float16).view(np.uint16), mode="clip")


def entropy(probability: Map) -> Map:
    """Return the binary entropy in bits, which runs from 0 to 1."""
    rarer = np.maximum(np.minimum(probability, 1 - probability), 1e-12)
    return -(rarer * np.log2(rarer) + (1 - rarer) * np.log2(1 - rarer))


def near_lesion(truth: Mask) -> Mask:
    """Return the lesion and all within 5 pixels of it, measured with the photo at 256x256."""
    small = Image.fromarray(truth).convert("L").resize((NEAR_SIDE,) * 2, Image.Resampling.NEAREST)
    padded = np.pad(np.asarray(small) > 0, NEAR_PIXELS)
    grown = np.zeros((NEAR_SIDE, NEAR_SIDE), bool)
    for top, left in np.ndindex(2 * NEAR_PIXELS + 1, 2 * NEAR_PIXELS + 1):
        if np.hypot(top - NEAR_PIXELS, left - NEAR_PIXELS) <= NEAR_PIXELS:
            grown |= padded[top : top + NEAR_SIDE, left : left + NEAR_SIDE]
    return np.asarray(Image.fromarray(grown).resize(truth.shape[::-1])) | truth


def _reliability(probability: Map, truth: Mask, near: Zones) -> NDArray[np.float64]:
    bins = np.minimum((probability * RELIABILITY_BINS).astype(np.uint16), RELIABILITY_BINS - 1)
    sums = (None, probability, truth, np.square(probability - truth))
    return np.stack([_histogram(bins, near, RELIABILITY_BINS, each) for each in sums], axis=-1)


def _histogram(
    bins: np.ndarray, near: Zones, length: int, weights: np.ndarray | None = None
) -> NDArray[np.float64]:
    places = (bins + near * np.uint16(length)).ravel()
    # Neighbours mostly share a bin, and adding up a run is far quicker than counting its pixels.
    starts = np.flatnonzero(np.concatenate([[True], places[1:] != places[:-1]])[: len(places)])
    if weights is None:
        sums = np.diff(starts, append=len(places))
    else:
        sums = np.add.reduceat(weights.ravel(), starts, dtype=np.float32)
    far, close, _ = np.bincount(places[starts], sums, 3 * length).reshape(3, -1)
    return np.stack([far + close, close], dtype=np.float64)


def _patch_sums(values: np.ndarray) -> np.ndarray:
    """Return the sum of each 2x2 patch. An odd last row or column is left out."""
    rows = values[:-1:2] + values[1::2]
    return rows[:, :-1:2] + rows[:, 1::2]
