"""MobileNetV2 as Keras layers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from keras import layers

from convert.graph.bias_correction import filter_axes, rounded
from train.models.blocks import TOP_WIDTH, Block, BlockWeights, Design, Filter, list_blocks
from train.models.unet import NORM_MOMENTUM

FIRST_DROPPED_STAGE = 3
SKIP = "skip_block_"
# At the peak of the schedule, a pretrained filter steps by this share of its own size. Folding
# leaves filters of very different sizes, which one common step would ruin or never move.
RELATIVE_STEP, BIAS_STEP = 3.6e-3, 1.2e-3
PIXEL_SCALE, PIXEL_OFFSET = 1 / 127.5, -1


class Encoder:
    """Builds the layers. Pretrained ones have normalization folded in, which trains far faster."""

    def __init__(self, design: Design, weights: Sequence[BlockWeights] | None) -> None:
        self._design, self._blocks = design, list_blocks(design.hidden)
        self._takes_raw_pixels = bool(weights) and design.pruned
        self._filters: list[list[Any]] = [[None] * 3 for _ in self._blocks]
        if weights:
            self._filters = [list(filters) for filters in weights]
            if design.pruned:
                self._filters[1][0] = _composed(weights[0].project, weights[1].expand)
        self._steps: dict[str, Any] = {}

    def step_scales(self, learning_rate: float) -> dict[str, Any]:
        """For each pretrained variable that trains, what the learning rate is multiplied by."""
        return {
            path: self._design.pace * step / learning_rate for path, step in self._steps.items()
        }

    def __call__(self, image: Any, dropout_rate: float) -> list[Any]:
        """Features at strides 4, 8, 16 and 32, of pixels that run from 0 to 255."""
        x = image if self._takes_raw_pixels else layers.Rescaling(PIXEL_SCALE, PIXEL_OFFSET)(image)
        features = []
        for depth, (block, filters) in enumerate(zip(self._blocks, self._filters, strict=True)):
            if block.strides[1] == 2 and block.stage > 1:
                features.append(x)
                if dropout_rate and block.stage >= FIRST_DROPPED_STAGE:
                    x = layers.SpatialDropout2D(dropout_rate)(x)
            y = self._block(x, block, filters)
            if block.residual and block.stage >= self._design.first_trained_stage:
                y = _skipped(y, self._design.skip_rate * depth / len(self._blocks), depth)
            x = layers.Add()([x, y]) if block.residual else y
        return [*features, x]

    def top(self, x: Any, weights: Filter | None) -> Any:
        """The wide convolution that follows the last block."""
        layer = layers.Conv2D(TOP_WIDTH, 1, use_bias=weights is not None, name="top")
        return layers.ReLU(6.0)(self._normalized(layer, x, weights, trainable=True))

    def _block(self, x: Any, block: Block, filters: list[Any]) -> Any:
        def convolve(x: Any, part: int, width: int | None, size: int = 1, stride: int = 1) -> Any:
            if stride == 2:  # timm pads the top and left, where Keras's "same" pads the others.
                x = layers.ZeroPadding2D(((1, 0), (1, 0)))(x)
            options = {
                "kernel_size": size,
                "strides": stride,
                "padding": "valid" if stride == 2 else "same",
                "use_bias": filters[part] is not None,
                "name": f"{block.name}.{BlockWeights._fields[part]}".replace(".", "_"),
            }
            layer = layers.Conv2D(width, **options) if width else layers.DepthwiseConv2D(**options)
            trainable = block.stage >= self._design.first_trained_stage
            return self._normalized(layer, x, filters[part], trainable=trainable)

        first = block.stage == 0
        x = layers.ReLU(6.0)(convolve(x, 0, block.hidden, 3 if first else 1, block.strides[0]))
        x = layers.ReLU(6.0)(convolve(x, 1, None, 3, block.strides[1]))
        # Nothing stands between the first projection and the next expansion, so they can be one.
        return x if first and self._design.pruned else convolve(x, 2, block.width)

    def _normalized(self, layer: Any, x: Any, weights: Filter | None, *, trainable: bool) -> Any:
        x = layer(x)
        if weights is None:
            return layers.BatchNormalization(momentum=NORM_MOMENTUM)(x)
        layer.trainable = trainable
        layer.set_weights(weights)
        if trainable:
            sizes = np.sqrt(np.square(weights.kernel).mean(filter_axes(layer), keepdims=True))
            self._steps[layer.kernel.path] = RELATIVE_STEP * sizes
            self._steps[layer.bias.path] = BIAS_STEP
        elif self._design.pruned:
            # The later layers then learn from the very values that int8 will hold.
            layer.kernel.assign(rounded(layer))
        return x


def _skipped(x: Any, rate: float, depth: int) -> Any:
    return layers.Dropout(rate, (None, 1, 1, 1), name=f"{SKIP}{depth}")(x) if rate else x


def stop_skipping(model: Any) -> None:
    """Conversion samples all dropout, and the encoder must run only once."""
    for layer in model.layers:
        if layer.name.startswith(SKIP):
            layer.rate = 0.0


def for_raw_pixels(weights: Sequence[BlockWeights]) -> list[BlockWeights]:
    """With the pixels' scaling made part of the stem, which saves two passes over the photo."""
    kernel, bias = weights[0].expand
    stem = Filter(kernel * PIXEL_SCALE, bias + PIXEL_OFFSET * kernel.sum(axis=(0, 1, 2)))
    return [weights[0]._replace(expand=stem), *weights[1:]]


def _composed(first: Filter, second: Filter) -> Filter:
    """Two pointwise convolutions as one."""
    return Filter(first.kernel @ second.kernel, first.bias @ second.kernel[0, 0] + second.bias)
