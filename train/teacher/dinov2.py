"""DINOv2-small, a vision transformer, as Keras layers with its published weights."""

import math
from typing import Any

import keras
import numpy as np
from keras import layers, ops

from train.models.blocks import Array
from train.models.pretrained import IMAGENET_OFFSET, IMAGENET_SCALE, Pretrained, Source

SOURCE = Source("facebook/dinov2-small", "teacher", "--teacher-weights", "leave out --unlabelled")
PATCH, WIDTH, HEADS, DEPTH = 14, 384, 6, 12
PUBLISHED_GRID = 37  # The position embeddings are for this many patches a side.

Linear = tuple[Array, Array]
"""A dense layer's matrix (out, in) and bias."""


def dinov2(image: Any, pretrained: Pretrained, first_trained_block: int) -> list[Any]:
    """Return each block's normalized tokens (N, 1 + patches, WIDTH); the class token is first.

    `image` holds square photos of 0 to 255, whose side is a multiple of PATCH.
    """
    x, outputs = _embed(image, pretrained), []
    for index in range(DEPTH):
        x = _block(x, pretrained, f"encoder.layer.{index}", trainable=index >= first_trained_block)
        outputs.append(_Standardize()(x))
    return outputs


def _embed(image: Any, pretrained: Pretrained) -> Any:
    grid, name = image.shape[1] // PATCH, "embeddings.patch_embeddings.projection"
    projection = layers.Conv2D(WIDTH, PATCH, PATCH, trainable=False)
    x = projection(layers.Rescaling(IMAGENET_SCALE.tolist(), IMAGENET_OFFSET.tolist())(image))
    kernel = pretrained.kernel(name, (WIDTH, 3, PATCH, PATCH))
    projection.set_weights([kernel, pretrained.tensor(f"{name}.bias", (WIDTH,))])

    shape = (1, 1 + PUBLISHED_GRID**2, WIDTH)
    first, patches = np.split(pretrained.tensor("embeddings.position_embeddings", shape), [1], 1)
    patches = ops.image.resize(patches.reshape(PUBLISHED_GRID, -1, WIDTH), (grid, grid), "bicubic")
    class_token = first + pretrained.tensor("embeddings.cls_token", (1, 1, WIDTH))
    positions = np.hstack([class_token, np.reshape(patches, (1, -1, WIDTH))])
    return ops.pad(layers.Reshape((-1, WIDTH))(x), ((0, 0), (1, 0), (0, 0))) + positions


def _block(x: Any, pretrained: Pretrained, name: str, *, trainable: bool) -> Any:
    """Apply a block, with its normalizations' and LayerScale's factors folded into its matrices."""

    def vector(part: str, length: int = WIDTH) -> Array:
        return pretrained.tensor(f"{name}.{part}", (length,))

    def linear(part: str, made: int = WIDTH, given: int = WIDTH) -> Linear:
        return pretrained.tensor(f"{name}.{part}.weight", (made, given)), vector(
            f"{part}.bias", made
        )

    def dense(x: Any, matrix: Array, bias: Array) -> Any:
        layer = layers.Dense(len(bias), trainable=trainable)
        x = layer(x)
        layer.set_weights([matrix.T, bias])
        return x

    def entering(x: Any, norm: str, matrix: Array, bias: Array) -> Any:
        shifted = bias + matrix @ vector(f"{norm}.bias")
        return dense(_Standardize()(x), matrix * vector(f"{norm}.weight"), shifted)

    def leaving(x: Any, scale: str, matrix: Array, bias: Array) -> Any:
        factors = vector(f"{scale}.lambda1")
        return dense(x, matrix * factors[:, None], bias * factors)

    query, key, value = (linear(f"attention.attention.{p}") for p in ("query", "key", "value"))
    scaled_query = [part / math.sqrt(WIDTH // HEADS) for part in query]
    y = entering(x, "norm1", *map(np.concatenate, zip(scaled_query, key, value, strict=True)))
    x += leaving(_Attention()(y), "layer_scale1", *linear("attention.output.dense"))
    y = ops.gelu(entering(x, "norm2", *linear("mlp.fc1", made=4 * WIDTH)), approximate=False)
    return x + leaving(y, "layer_scale2", *linear("mlp.fc2", given=4 * WIDTH))


class _Standardize(keras.Layer):
    """Layer normalization without its weights."""

    def call(self, x: Any) -> Any:
        centred = x - ops.mean(x, -1, keepdims=True)
        return centred * ops.rsqrt(ops.mean(centred * centred, -1, keepdims=True) + 1e-6)


class _Attention(keras.Layer):
    """Multi-head attention, from each token's scaled queries, keys and values side by side."""

    def call(self, x: Any) -> Any:
        tokens = x.shape[1]
        parts = ops.reshape(x, (-1, tokens, 3, HEADS, WIDTH // HEADS))
        query, key, value = ops.unstack(ops.transpose(parts, (2, 0, 3, 1, 4)))
        weights = ops.softmax(query @ ops.swapaxes(key, -1, -2))
        return ops.reshape(ops.swapaxes(weights @ value, 1, 2), (-1, tokens, WIDTH))
