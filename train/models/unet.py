"""The paper's UNet, with standard or depthwise separable convolutions."""

from typing import Any

import keras
from keras import layers

from train.models.blueprint import NORM_MOMENTUM, Blueprint

WIDTHS = (24, 48, 96, 192)
BOTTOM_WIDTH = 2 * WIDTHS[-1]
RARE_LESION = -2.0  # The first logits say that most pixels are healthy.


def build_full(blueprint: Blueprint) -> keras.Model:
    return _unet(blueprint, layers.Conv2D)


def build_separable(blueprint: Blueprint) -> keras.Model:
    return _unet(blueprint, layers.SeparableConv2D)


def logit_layer(count: int) -> keras.Layer:
    bias = keras.initializers.Constant(RARE_LESION)
    return layers.Conv2D(count, 1, bias_initializer=bias, name="logits")


def _unet(blueprint: Blueprint, convolution: type[keras.Layer]) -> keras.Model:
    """Build a network whose logits (N, H, W, 1) have the photo's own resolution."""

    def block(x: Any, width: int, name: str) -> Any:
        for part in (f"{name}_a", f"{name}_b"):
            x = convolution(width, 3, padding="same", use_bias=False, name=part)(x)
            x = layers.BatchNormalization(momentum=NORM_MOMENTUM, name=f"{part}_norm")(x)
            x = layers.ReLU()(x)
        return x

    image = keras.Input((None, None, 3))
    x = layers.Rescaling(1 / 255)(image)
    skips = []
    for width in WIDTHS:
        skips.append(block(x, width, f"down_{width}"))
        x = layers.MaxPooling2D()(skips[-1])
        if blueprint.contracting_rate:
            x = layers.Dropout(blueprint.contracting_rate, name=f"down_{width}_dropout")(x)
    x = block(x, BOTTOM_WIDTH, "bottom")
    for width, skip in zip(reversed(WIDTHS), reversed(skips), strict=True):
        x = layers.Conv2DTranspose(width, 2, strides=2, name=f"up_{width}")(x)
        if blueprint.expansive_rate:
            x = layers.Dropout(blueprint.expansive_rate, name=f"up_{width}_dropout")(x)
        x = block(layers.Concatenate()([x, skip]), width, f"up_{width}")
    return keras.Model(image, logit_layer(1)(x), name=blueprint.name)
