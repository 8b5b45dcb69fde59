"""MobileNetV2 as Keras layers."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import layers

from convert.graph.bias_correction import filter_axes, rounded
from train.models.blocks import TOP_WIDTH, Block, BlockWeights, EncoderDesign, Filter, list_blocks
from train.models.blueprint import NORM_MOMENTUM

FIRST_DROPPED_STAGE = 3
STOCHASTIC_DEPTH, TOP = "stochastic_depth_", "top"
# At the peak of the schedule, a pretrained filter steps by this share of its own size. Folding
# leaves filters of very different sizes, which one common step would ruin or never move.
RELATIVE_STEP, BIAS_STEP = 3.6e-3, 1.2e-3
PIXEL_SCALE, PIXEL_OFFSET = 1 / 127.5, -1


class Encoder:
    """Builds the layers. `folded` ones have no normalization layers, and so train far faster."""

    def __init__(
        self, design: EncoderDesign, weights: Sequence[BlockWeights] | None, *, folded: bool
    ) -> None:
        self._design, self._blocks, self._folded = design, list_blocks(design.hidden), folded
        self._filters: list[list[Any]] = [[None] * 3 for _ in self._blocks]
        if weights:
            self._filters = [list(filters) for filters in weights]
            if design.fused_stem:
                self._filters[1][0] = _composed(weights[0].project, weights[1].expand)

    def __call__(self, image: Any, dropout_rate: float) -> list[Any]:
        """Return the features at strides 4, 8, 16 and 32, of pixels that run from 0 to 255."""
        x, features = image, []
        if not (self._folded and self._design.fused_stem):
            x = layers.Rescaling(PIXEL_SCALE, PIXEL_OFFSET)(x)
        for depth, (block, filters) in enumerate(zip(self._blocks, self._filters, strict=True)):
            if block.strides[1] == 2 and block.stage > 1:
                features.append(x)
                if dropout_rate and block.stage >= FIRST_DROPPED_STAGE:
                    x = layers.SpatialDropout2D(dropout_rate, name=f"dropout_{block.stage}")(x)
            y = self._block(x, block, filters)
            rate = self._design.stochastic_depth * depth / len(self._blocks)
            if rate and block.residual and block.stage >= self._design.first_trained_stage:
                y = layers.Dropout(rate, (None, 1, 1, 1), name=f"{STOCHASTIC_DEPTH}{depth}")(y)
            x = layers.Add()([x, y]) if block.residual else y
        return [*features, x]

    def top(self, x: Any, weights: Filter | None) -> Any:
        """Apply the wide convolution that follows the last block."""
        layer = layers.Conv2D(TOP_WIDTH, 1, use_bias=self._folded, name=TOP)
        return layers.ReLU(6.0)(self._normalized(layer, x, weights, trainable=True))

    def _block(self, x: Any, block: Block, filters: list[Any]) -> Any:
        def convolve(x: Any, part: int, width: int | None, size: int = 1, stride: int = 1) -> Any:
            if stride == 2:  # timm pads the top and left, where Keras's "same" pads the others.
                x = layers.ZeroPadding2D(((1, 0), (1, 0)))(x)
            options = {
                "kernel_size": size,
                "strides": stride,
                "padding": "valid" if stride == 2 else "same",
                "use_bias": self._folded,
                "name": f"{block.name}.{BlockWeights._fields[part]}".replace(".", "_"),
            }
            layer = layers.Conv2D(width, **options) if width else layers.DepthwiseConv2D(**options)
            trainable = block.stage >= self._design.first_trained_stage
            return self._normalized(layer, x, filters[part], trainable=trainable)

        first = block.stage == 0
        x = layers.ReLU(6.0)(convolve(x, 0, block.hidden, 3 if first else 1, block.strides[0]))
        x = layers.ReLU(6.0)(convolve(x, 1, None, 3, block.strides[1]))
        # Nothing stands between the first projection and the next expansion, so they can be one.
        return x if first and self._design.fused_stem else convolve(x, 2, block.width)

    def _normalized(self, layer: Any, x: Any, weights: Filter | None, *, trainable: bool) -> Any:
        x = layer(x)
        if not self._folded:
            return layers.BatchNormalization(momentum=NORM_MOMENTUM, name=f"{layer.name}_norm")(x)
        layer.trainable = trainable
        if weights:
            layer.set_weights(weights)
        if self._design.rounded_when_frozen and not trainable:
            layer.kernel.assign(rounded(layer))
        return x


def peak_steps(model: keras.Model) -> dict[str, Any]:
    """Return, by path, how far each trained variable of a folded encoder should step."""
    steps: dict[str, Any] = {}
    for layer in model.layers:
        in_encoder = layer.name == TOP or layer.name.startswith("blocks_")
        if in_encoder and layer.trainable and getattr(layer, "use_bias", False):
            sizes = np.sqrt(np.square(layer.kernel).mean(filter_axes(layer), keepdims=True))
            steps |= {layer.kernel.path: RELATIVE_STEP * sizes, layer.bias.path: BIAS_STEP}
    return steps


def stop_stochastic_depth(model: keras.Model) -> None:
    """Switch it off for good: conversion samples all dropout, and the encoder must run once."""
    for layer in model.layers:
        if layer.name.startswith(STOCHASTIC_DEPTH):
            layer.rate = 0.0


def for_raw_pixels(weights: Sequence[BlockWeights]) -> list[BlockWeights]:
    """Make the pixels' scaling part of the stem, which saves two passes over the photo."""
    kernel, bias = weights[0].expand
    stem = Filter(kernel * PIXEL_SCALE, bias + PIXEL_OFFSET * kernel.sum(axis=(0, 1, 2)))
    return [weights[0]._replace(expand=stem), *weights[1:]]


def _composed(first: Filter, second: Filter) -> Filter:
    """Return the one pointwise convolution that does the work of two."""
    return Filter(first.kernel @ second.kernel, first.bias @ second.kernel[0, 0] + second.bias)
