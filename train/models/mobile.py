"""Separable UNets made for sampling: a deep encoder that runs once, and a thin decoder."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import keras
from keras import layers, ops

from convert.run_folder import WIDE
from train.data.batches import Batch
from train.models.blocks import WHOLE, Design, list_blocks
from train.models.encoder import Encoder, for_raw_pixels
from train.models.pretrained import Pretrained
from train.models.pruning import PIXELS, prune
from train.models.unet import NORM_MOMENTUM, logit_layer
from train.recipe import Recipe

DESIGNS = {
    "mobile": Design(
        # Early blocks cost the time and late ones the bytes. Kernels take 16 channels at once.
        hidden=((16,), (32,), (64,) * 3, (96, 128, 128, 128), (192, 224, 224), (288, 512, 512)),
        pruned=True,
        first_trained_stage=2,
        decoder=(64, 32, 24, 8),
    ),
    WIDE: Design(
        hidden=(*WHOLE[:5], WHOLE[5][:1]),  # The later blocks would double the file.
        pruned=False,
        first_trained_stage=3,
        decoder=(96, 64, 48, 24),
    ),
}
DETAIL_WIDTH = 16


def build_mobile(
    recipe: Recipe, pretrained: Pretrained | None, batches: Iterator[Batch]
) -> tuple[keras.Model, dict[str, Any]]:
    """The model, and the step scales of its pretrained variables. `batches` guide the pruning.

    Pixels (N, H, W, 3) of 0 to 255 in, logits (N, H/2, W/2, 1) out.
    """
    design = DESIGNS[recipe.model]
    blocks = list_blocks(design.hidden)
    weights = pretrained.blocks()[: None if design.pruned else len(blocks)] if pretrained else None
    if weights and design.pruned:
        count = math.ceil(PIXELS / (recipe.batch * recipe.crop**2))
        weights = prune(blocks, for_raw_pixels(weights), list(itertools.islice(batches, count)))
    image = keras.Input((None, None, 3))
    encoder = Encoder(design, weights)
    features = encoder(image, recipe.dropout_rate if recipe.drops_contracting else 0)
    x = _decode(features, design, recipe.dropout_rate if recipe.drops_expansive else 0)
    # Four logits per cell double the resolution at next to no cost.
    logits = ops.nn.depth_to_space(logit_layer(4)(x), 2)
    return keras.Model(image, logits, name=recipe.model), encoder.step_scales(recipe.learning_rate)


def _decode(features: list[Any], design: Design, dropout_rate: float) -> Any:
    """The wide decoder works out the finest detail in every sample; the other, once a photo."""
    widths, wide = design.decoder, not design.pruned
    finest, fine, coarse, x = features
    if not wide:
        parts = [_pointwise(finest, DETAIL_WIDTH), _doubled(_pointwise(fine, DETAIL_WIDTH))]
        finest = _depthwise(_joined(parts))
    x = layers.ReLU()(_pointwise(x, widths[0]))
    for skip, width in zip((coarse, fine, finest), widths[1:], strict=True):
        if dropout_rate:
            x = layers.SpatialDropout2D(dropout_rate)(x)
        # Convolve before enlarging, and add the skip: its projection is then outside the samples.
        x = _joined([_doubled(_pointwise(_depthwise(x), width)), _pointwise(skip, width)])
    return layers.ReLU()(_pointwise(_depthwise(x), DETAIL_WIDTH)) if wide else x


def _joined(parts: list[Any]) -> Any:
    return layers.ReLU()(layers.Add()(parts))


def _doubled(x: Any) -> Any:
    return layers.UpSampling2D(interpolation="bilinear")(x)


def _depthwise(x: Any) -> Any:
    return layers.DepthwiseConv2D(3, padding="same", use_bias=False)(x)


def _pointwise(x: Any, width: int) -> Any:
    x = layers.Conv2D(width, 1, use_bias=False)(x)
    return layers.BatchNormalization(momentum=NORM_MOMENTUM)(x)
