"""The losses of the two tasks."""

from typing import Any

from keras import ops


def segmentation_loss(truth: Any, logits: Any) -> Any:
    """Return cross-entropy plus the Dice loss, for logits (N, H, W, 1).

    Dice over the batch serves large lesions and healthy photos. Dice per photo keeps small
    lesions from being outvoted. A second channel in `truth` is each pixel's weight.
    """
    truth, weights = truth[..., :1], truth[..., 1:] if truth.shape[-1] == 2 else 1.0
    probability = weights * ops.sigmoid(logits)
    shared = 2 * ops.sum(probability * truth, axis=(1, 2, 3))
    total = ops.sum(probability + weights * truth, axis=(1, 2, 3))
    pooled = (ops.sum(shared) + 1) / (ops.sum(total) + 1)
    per_photo = ops.mean((shared + 10) / (total + 10))
    entropy = ops.mean(weights * ops.binary_crossentropy(truth, logits, from_logits=True))
    return entropy + 1 - (pooled + per_photo) / 2


def classification_loss(truth: Any, logits: Any, prior_weight: float, smoothing: float = 0) -> Any:
    """Return cross-entropy plus `prior_weight` times the implausible labels' squared error.

    `truth` (N, 2C) holds each photo's one-hot label, then 1 for each implausible label.
    `smoothing` is the share of the cross-entropy's target that is spread over all labels.
    """
    labels, implausible = ops.split(truth, 2, axis=-1)
    target = (1 - smoothing) * labels + smoothing / labels.shape[-1]
    entropy = ops.categorical_crossentropy(target, logits, from_logits=True)
    penalty = ops.sum(implausible * ops.square(labels - ops.softmax(logits)), axis=-1)
    return ops.mean(entropy + prior_weight * penalty)
