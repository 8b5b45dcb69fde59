"""The runtime's statistics and verdicts as TensorFlow ops, for graphs that carry their own.

The tests hold them equal to the runtime. Flags are floats of 0 or 1.
"""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
import tensorflow as tf
from PIL import Image

from edge_runtime import classification, decision, segmentation
from edge_runtime.calibration import Calibration, LabelCalibration, MaskCalibration
from edge_runtime.image import quality
from edge_runtime.image.specks import SPECK_PROBABILITY, find_specks
from edge_runtime.model_file import CLASSIFICATION, SEGMENTATION, Metadata
from edge_runtime.sampling.flips import Flip
from edge_runtime.sampling.moments import LEAST_PROBABILITY
from edge_runtime.sampling.monte_carlo import SHARE_RANGE, THRESHOLD

Signals = dict[str, Any]

FAULTS = (quality.TOO_DARK, quality.TOO_BRIGHT, quality.BLURRED, quality.UNFAMILIAR)
# What each entry of the output `reasons` stands for.
REASONS = {
    SEGMENTATION: (
        *FAULTS,
        decision.TOO_FEW_SAMPLES,
        segmentation.DISAGREEMENT,
        segmentation.MAY_BE_MISSED,
    ),
    CLASSIFICATION: (
        *FAULTS,
        classification.IMPLAUSIBLE,
        decision.TOO_FEW_SAMPLES,
        classification.SEVERAL_TYPES,
    ),
}
LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def flipped(values: Any, flip: Flip) -> Any:
    """Return `values` (N, H, W, C) mirrored by `flip`."""
    for axis, step in enumerate(flip, 1):
        values = tf.reverse(values, [axis]) if step < 0 else values
    return values


def faults(photo: Any, features: Sequence[Any], calibration: Calibration) -> list[Any]:
    """Return a flag for each of FAULTS, of which at most one is set."""
    limits, feature_distribution, grey = (
        calibration.limits,
        calibration.feature_distribution,
        _grey(photo),
    )

    def detail(values: Any, step: int) -> Any:
        slope = values[step:] - values[:-step]
        return tf.sqrt(tf.reduce_mean(tf.square(slope[step:] - slope[:-step])))

    down, across = (
        detail(g, 1) / (detail(g, quality.COARSE_STEP) + quality.FLAT)
        for g in (grey, tf.transpose(grey))
    )
    means = tf.concat([tf.reduce_mean(f, list(range(len(f.shape) - 1))) for f in features], 0)
    standardized = (
        means[-len(feature_distribution.centre) :] - feature_distribution.centre
    ) / feature_distribution.spread
    whitened = tf.reduce_sum(feature_distribution.matrix.astype(np.float32) * standardized, 1)
    return _first(
        _flag(tf.reduce_mean(_above(limits.min_highlights - grey)) >= quality.HIGHLIGHTS),
        _flag(tf.reduce_mean(_above(grey - limits.max_midtone)) > 1 - quality.MIDTONE),
        _flag(tf.minimum(down, across) < limits.min_sharpness),
        _flag(tf.sqrt(tf.reduce_sum(tf.square(whitened))) > limits.max_distance),
    )


def outline_signals(by_flip: dict[Flip, Any], flags: list[Any], metadata: Metadata) -> Signals:
    """Return a segmenter's outputs, from each flip's logits (samples, H, W, 1) and its faults."""
    calibration = cast(MaskCalibration, metadata.calibration)
    count = sum(logits.shape[0] for logits in by_flip.values())

    def average(maps: Sequence[Any]) -> Any:
        sums = (tf.reduce_sum(each, 0, keepdims=True) for each in maps)
        return sum(map(flipped, sums, by_flip)) / count

    sampled = [tf.sigmoid(logits) for logits in by_flip.values()]
    mean, sample_masks = average(sampled), average(list(map(_above, by_flip.values())))
    pairs = zip(sampled, by_flip, strict=True)
    deviation = tf.sqrt(average([tf.square(each - flipped(mean, flip)) for each, flip in pairs]))
    mean = _without_specks(mean, calibration.speck_side)
    mask, peak = _above(mean - THRESHOLD), tf.reduce_max(mean)
    area, inside = tf.maximum(tf.reduce_sum(mask), 1), tf.reduce_sum(mean * mask)
    agreement = 2 * tf.reduce_sum(sample_masks * mask) / (tf.reduce_sum(sample_masks) + area)
    shares = tf.stack([agreement, inside / area, 2 * inside / (tf.reduce_sum(mean) + area)])
    constant, *weights = calibration.dice_weights
    dice = tf.sigmoid(constant + tf.reduce_sum(_logit(shares, *SHARE_RANGE) * weights))
    outlined = _flag(peak > THRESHOLD)
    confidence = outlined * dice + (1 - outlined) * calibration.healthy_share * (1 - peak)
    uncertain = _flag(confidence < calibration.min_confidence)
    too_few = float(count < decision.MIN_SAMPLES)
    logits = _logit(mean, LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
    return {
        "probability": tf.sigmoid(logits / calibration.temperature),
        "uncertainty": deviation,
        **_verdict(confidence, _first(*flags, too_few, uncertain * outlined, uncertain)),
    }


def type_signals(
    logits: Any, site: Any, flags: list[Any], metadata: Metadata, coverage: float
) -> Signals:
    """Return a classifier's outputs, from logits (samples, labels), the site and its faults."""
    calibration, labels = cast(LabelCalibration, metadata.calibration), metadata.labels
    matrix = [[label in row for label in labels] for row in (labels, *metadata.plausible.values())]
    allowed = tf.gather(np.array(matrix, np.float32), site)
    logs = tf.nn.log_softmax(logits / calibration.temperature)
    mean = tf.reduce_mean(tf.exp(logs), 0, keepdims=True)
    # Shifted first, so that the plausible labels cannot all round to zero.
    kept = logs - 1e9 * (1 - allowed)
    weights = tf.reduce_sum(tf.exp(kept - tf.reduce_max(kept)), 0, keepdims=True)
    probabilities = weights / tf.reduce_sum(weights)
    named, seen = (
        tf.one_hot(tf.argmax(p, 1, tf.int32), len(labels)) for p in (probabilities, mean)
    )
    ruled_out = _flag(tf.reduce_sum(mean * (1 - allowed)) > classification.MOST_RULED_OUT)
    unfit, conflict = sum(flags), tf.maximum(1 - tf.reduce_sum(seen * allowed), ruled_out)
    possible = _flag(mean >= (1 - unfit) * calibration.set_threshold(coverage))
    label_set = tf.maximum(possible * allowed, named)
    entropy = -tf.reduce_sum(mean * tf.math.log(mean + 1e-30))
    expected = -tf.reduce_mean(tf.reduce_sum(tf.exp(logs) * logs, 1))
    too_few, several = logits.shape[0] < decision.MIN_SAMPLES, tf.reduce_sum(label_set) > 1
    later_reasons = _first(unfit, float(too_few), _flag(several))[1:]
    confidence = tf.reduce_sum(named * mean)
    return {
        "probabilities": probabilities,
        "photo_probabilities": mean,
        "label_set": label_set,
        "entropy": entropy[None],
        "mutual_information": tf.maximum(entropy - expected, 0)[None],
        **_verdict(confidence, [*flags, conflict * (1 - unfit), *later_reasons]),
    }


def _without_specks(mean: Any, side: int) -> Any:
    if not side:
        return mean
    outlined = tf.reshape(_above(mean - THRESHOLD), mean.shape[1:3])
    specks = tf.reshape(find_specks(outlined, side, tf), mean.shape)
    return tf.minimum(mean, 1 - specks * (1 - SPECK_PROBABILITY))


def _verdict(confidence: Any, reasons: list[Any]) -> Signals:
    flags, unfit = tf.stack(reasons), tf.add_n(reasons[: len(FAULTS)])
    return {
        "confidence": (confidence * (1 - unfit))[None],
        "needs_review": tf.reduce_max(flags, keepdims=True),
        "unfit": unfit[None],
        "reasons": flags,
    }


def _grey(photo: Any) -> Any:
    """Return the grey image that `measure_quality` gets from Pillow, rounding included."""
    grey = tf.floor(tf.nn.conv2d(photo, LUMA.reshape(1, 1, 3, 1), 1, "VALID") + 0.5)
    side = photo.shape[1]
    if side > quality.SIDE and side % quality.SIDE == 0:
        step = side // quality.SIDE
        grey = tf.floor(tf.nn.avg_pool2d(grey, step, step, "VALID") + 0.5)
    grey = tf.reshape(grey, grey.shape[1:3])
    if grey.shape[0] > quality.SIDE:
        identity = Image.fromarray(np.eye(side, dtype=np.float32))
        boxes = np.asarray(identity.resize((quality.SIDE, side), Image.Resampling.BOX))
        for _ in range(2):
            grey = tf.transpose(tf.floor(grey @ boxes + 0.5))
    return grey


def _first(*flags: Any) -> list[Any]:
    """Return the flags with only the first that is set left so."""
    kept: list[Any] = []
    for flag in flags:
        kept.append(flag * (1 - sum(kept)))
    return kept


def _flag(condition: Any) -> Any:
    return tf.cast(condition, tf.float32)


def _above(values: Any) -> Any:
    """Return `_flag(values > 0)` in ops that XNNPACK takes, for large maps."""
    return tf.clip_by_value(values * 1e12, 0, 1)


def _logit(probability: Any, least: float, most: float) -> Any:
    clipped = tf.clip_by_value(probability, least, most)
    return tf.math.log(clipped / (1 - clipped))
