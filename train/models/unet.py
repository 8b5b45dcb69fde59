"""The paper's UNet, with standard or depthwise separable convolutions."""

from typing import Any

import keras
from keras import layers

from train.recipe import Recipe

WIDTHS = (24, 48, 96, 192)
BOTTOM_WIDTH = 2 * WIDTHS[-1]
NORM_MOMENTUM = 0.9  # Keras's 0.99 leaves the statistics stale in a run of a few hundred steps.
RARE_LESION = -2.0  # The first logits say that most pixels are healthy.


def build_unet(recipe: Recipe) -> keras.Model:
    """Pixels (N, H, W, 3) of 0 to 255 in, logits (N, H, W, 1) out."""
    convolution = layers.SeparableConv2D if recipe.model == "separable" else layers.Conv2D

    def block(x: Any, width: int) -> Any:
        for _ in range(2):
            x = convolution(width, 3, padding="same", use_bias=False)(x)
            x = layers.ReLU()(layers.BatchNormalization(momentum=NORM_MOMENTUM)(x))
        return x

    image = keras.Input((None, None, 3))
    x = layers.Rescaling(1 / 255)(image)
    skips = []
    for width in WIDTHS:
        skips.append(block(x, width))
        x = layers.MaxPooling2D()(skips[-1])
        if recipe.drops_contracting:
            x = layers.Dropout(recipe.dropout_rate)(x)
    x = block(x, BOTTOM_WIDTH)
    for width, skip in zip(reversed(WIDTHS), reversed(skips), strict=True):
        x = layers.Conv2DTranspose(width, 2, strides=2)(x)
        if recipe.drops_expansive:
            x = layers.Dropout(recipe.dropout_rate)(x)
        x = block(layers.Concatenate()([x, skip]), width)
    return keras.Model(image, logit_layer(1)(x), name=recipe.model)


def logit_layer(count: int) -> keras.Layer:
    return layers.Conv2D(count, 1, bias_initializer=keras.initializers.Constant(RARE_LESION))
