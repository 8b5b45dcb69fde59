"""A separable UNet made for sampling: a deep encoder that runs once, and a thin decoder."""

from typing import Any

import keras
from keras import layers, ops

from train.encoder import Encoder
from train.pretrained import Pretrained
from train.recipe import Recipe
from train.unet import NORM_MOMENTUM, logit_layer

WIDTHS = (96, 64, 48, 24)  # At strides 32, 16, 8 and 4.
HEAD_WIDTH = 16


def build_mobile(
    recipe: Recipe, pretrained: Pretrained | None
) -> tuple[keras.Model, dict[str, Any]]:
    """The model, and the step scales of its pretrained variables.

    Pixels (N, H, W, 3) of 0 to 255 in, logits (N, H/2, W/2, 1) out.
    """
    image = keras.Input((None, None, 3))
    encoder = Encoder(pretrained)
    features = encoder(image, recipe.dropout_rate if recipe.drops_contracting else 0)
    x = layers.ReLU()(_pointwise(features.pop(), WIDTHS[0]))
    for width in WIDTHS[1:]:
        if recipe.drops_expansive:
            x = layers.SpatialDropout2D(recipe.dropout_rate)(x)
        # Convolve before enlarging, and add the skip: its projection is then outside the samples.
        x = layers.UpSampling2D(interpolation="bilinear")(_separable(x, width))
        x = layers.ReLU()(layers.Add()([x, _pointwise(features.pop(), width)]))
    x = layers.ReLU()(_separable(x, HEAD_WIDTH))
    # Four logits per cell double the resolution at next to no cost.
    logits = ops.nn.depth_to_space(logit_layer(4)(x), 2)
    return keras.Model(image, logits, name=recipe.model), encoder.step_scales


def _separable(x: Any, width: int) -> Any:
    return _pointwise(layers.DepthwiseConv2D(3, padding="same", use_bias=False)(x), width)


def _pointwise(x: Any, width: int) -> Any:
    x = layers.Conv2D(width, 1, use_bias=False)(x)
    return layers.BatchNormalization(momentum=NORM_MOMENTUM)(x)
