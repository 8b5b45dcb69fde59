"""Measures from the histograms of `pixel_counts`. Leading axes pass through; 0/0 gives NaN."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


def ratio(numerator: Array, denominator: Array) -> Array:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.true_divide(numerator, denominator)


def overlap_measures(confusion: Array) -> dict[str, Array]:
    """Return the measures of (..., truth, prediction). IoU is averaged over both classes."""
    hits = np.diagonal(confusion, axis1=-2, axis2=-1)
    true, predicted = confusion.sum(-1), confusion.sum(-2)
    union = true + predicted - hits
    iou = np.nan_to_num(ratio(hits, union))
    return {
        "pixel_accuracy": ratio(hits.sum(-1), true.sum(-1)),
        "mean_iou": ratio(iou.sum(-1), (union > 0).sum(-1)),
        "weighted_iou": ratio((iou * true).sum(-1), true.sum(-1)),
        "pooled_dice": ratio(2 * hits[..., 1], true[..., 1] + predicted[..., 1]),
    }


def removal_curves(pixels: Array) -> dict[str, Array]:
    """Return the measures of (..., bin, 2, 2) without the pixels above each threshold."""
    kept = pixels.cumsum(-3)
    count = kept.sum((-2, -1))
    return {"remaining": ratio(count, count[..., -1:]), **overlap_measures(kept)}


def surest_share(pixels: Array, share: float) -> Array:
    """Return the confusion matrix of the lowest-scoring `share` of pixels, sharing out ties."""
    count = pixels.sum((-2, -1))
    room = share * count.sum(-1, keepdims=True) - (count.cumsum(-1) - count)
    taken = np.nan_to_num(ratio(room.clip(0, count), count))
    return (pixels * taken[..., None, None]).sum(-3)


def error_auroc(pixels: Array) -> Array:
    """Return the chance that a wrong pixel scores above a right one."""
    wrong, right = pixels[..., 0, 1] + pixels[..., 1, 0], pixels[..., 0, 0] + pixels[..., 1, 1]
    return histogram_auroc(wrong, right)


def histogram_auroc(positives: Array, negatives: Array) -> Array:
    """Return the AUROC from counts in bins of rising score. A tie counts as half."""
    beaten = negatives.cumsum(-1) - negatives / 2
    return ratio((positives * beaten).sum(-1), positives.sum(-1) * negatives.sum(-1))


def patch_curves(patches: Array) -> dict[str, Array]:
    """Return Mukhoti and Gal's three measures of (..., bin, accurate) at each threshold."""
    certain = patches.cumsum(-2)
    total = certain[..., -1:, :]
    inaccurate_uncertain = total[..., 0] - certain[..., 0]
    return {
        "accurate_given_certain": ratio(certain[..., 1], certain.sum(-1)),
        "uncertain_given_inaccurate": ratio(inaccurate_uncertain, total[..., 0]),
        "pavpu": ratio(certain[..., 1] + inaccurate_uncertain, total.sum(-1)),
    }


def calibration_measures(reliability: Array) -> dict[str, Array]:
    count, probability, truth, squared_error = np.moveaxis(reliability, -1, 0)
    return {
        "calibration_error": ratio(np.abs(probability - truth).sum(-1), count.sum(-1)),
        "brier": ratio(squared_error.sum(-1), count.sum(-1)),
    }


def reliability_curve(reliability: Array) -> dict[str, Array]:
    count, probability, truth, _ = np.moveaxis(reliability, -1, 0)
    return {"probability": ratio(probability, count), "frequency": ratio(truth, count)}
