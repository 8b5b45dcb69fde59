"""The losses, the optimizer and its schedule."""

import math
from typing import Any

import keras
from keras import ops

WARM_UP = 0.05  # The share of the run over which the learning rate rises.


def segmentation_loss(truth: Any, logits: Any) -> Any:
    """Cross-entropy plus Dice, for (N, H, W, 1).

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


def classification_loss(truth: Any, logits: Any, prior_weight: float) -> Any:
    """Cross-entropy plus `prior_weight` times the squared error over the implausible labels.

    `truth` (N, 2C) holds each photo's one-hot label, then 1 for each implausible label.
    """
    labels, implausible = ops.split(truth, 2, axis=-1)
    entropy = ops.categorical_crossentropy(labels, logits, from_logits=True)
    penalty = ops.sum(implausible * ops.square(labels - ops.softmax(logits)), axis=-1)
    return ops.mean(entropy + prior_weight * penalty)


def schedule(progress: float) -> float:
    """The share of the peak learning rate at `progress`, which runs from 0 to 1."""
    return min(1, 0.01 + progress / WARM_UP) * (1 + math.cos(math.pi * progress)) / 2


class ScaledAdam(keras.optimizers.Adam):
    """Adam whose step for a variable is multiplied by `scales[variable.path]`, if that is there."""

    def __init__(self, scales: dict[str, Any]) -> None:
        super().__init__(global_clipnorm=1.0)
        self._scales = scales

    def build(self, variables: list[Any]) -> None:
        super().build(variables)
        self._ordered_scales = [self._scales.get(variable.path, 1.0) for variable in variables]

    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        scale = self._ordered_scales[self._get_variable_index(variable)]
        super().update_step(gradient, variable, learning_rate * scale)
