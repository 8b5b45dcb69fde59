"""The teacher's network: DINOv2 with a small head for the task."""

import math
from collections.abc import Callable
from typing import Any

import keras
from keras import layers, ops

from edge_runtime.model_file import CLASSIFICATION, SEGMENTATION
from train.models.pretrained import Pretrained
from train.models.unet import logit_layer
from train.teacher.dinov2 import PATCH, dinov2

MAX_SIDE = 16 * PATCH
FIRST_TRAINED_BLOCK = 6
READ_BLOCKS = (5, 8, 11)
TOKEN_DROPOUT = 0.1


def build_teacher(
    task: str, size: int, labels: int, pretrained: Pretrained
) -> tuple[keras.Model, list[Any]]:
    """Return a teacher for photos of `size` pixels, and the variables that are DINOv2's."""
    side = min(MAX_SIDE, size // PATCH * PATCH)
    image = keras.Input((side, side, 3))
    blocks = dinov2(image, pretrained, FIRST_TRAINED_BLOCK)
    tokens = layers.Concatenate()([blocks[index] for index in READ_BLOCKS])
    teacher = keras.Model(image, HEADS[task](tokens, labels), name="teacher")
    return teacher, keras.Model(image, tokens).trainable_variables


def _mask_head(tokens: Any, labels: int) -> Any:
    """Give four logits a side for each patch."""
    grid = math.isqrt(tokens.shape[1] - 1)
    x = layers.Dropout(TOKEN_DROPOUT)(layers.Reshape((grid, grid, -1))(tokens[:, 1:]))
    x = layers.Dense(128, activation="gelu")(x)
    x = layers.Conv2D(64, 3, padding="same", activation="gelu")(x)
    x = layers.UpSampling2D(interpolation="bilinear")(x)
    x = layers.Conv2D(32, 3, padding="same", activation="gelu")(x)
    return ops.nn.depth_to_space(logit_layer(4)(x), 2)


def _label_head(tokens: Any, labels: int) -> Any:
    x = layers.Concatenate()([tokens[:, 0], ops.mean(tokens[:, 1:], axis=1)])
    # Over thousands of inputs, Adam's steps would add up to wild swings of the logits.
    x = layers.Dropout(TOKEN_DROPOUT)(layers.Rescaling(0.1)(x))
    return layers.Dense(labels, kernel_initializer="zeros")(x)


HEADS: dict[str, Callable[[Any, int], Any]] = {
    SEGMENTATION: _mask_head,
    CLASSIFICATION: _label_head,
}
