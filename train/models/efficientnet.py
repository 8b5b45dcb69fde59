"""Keras's EfficientNet B0 to B5, with the second paper's dropout and timm's weights."""

import re
from typing import Any

import keras
from keras import layers

from train.models.blueprint import HEAD, NORM_MOMENTUM, Blueprint
from train.models.pretrained import IMAGENET_OFFSET, IMAGENET_SCALE, NORM_EPSILON, Pretrained

KERAS_DROP_CONNECT = 0.2  # The rate that keras.applications rises towards.
# timm's names for Keras's layers. A block of the first stage has no expansion.
OUTER = {"stem_conv": "conv_stem", "stem_bn": "bn1", "top_conv": "conv_head", "top_bn": "bn2"}
COMMON = {"dwconv": "conv_dw", "se_reduce": "se.conv_reduce", "se_expand": "se.conv_expand"}
FIRST_STAGE = COMMON | {"bn": "bn1", "project_conv": "conv_pw", "project_bn": "bn2"}
LATER_STAGES = COMMON | {
    "expand_conv": "conv_pw",
    "expand_bn": "bn1",
    "bn": "bn2",
    "project_conv": "conv_pwl",
    "project_bn": "bn3",
}


def build_efficientnet(blueprint: Blueprint) -> keras.Model:
    """Build the network, whose drop-connect drops whole residual branches.

    Its rate rises with depth towards the blueprint's.
    """

    def as_in_timm(layer: keras.Layer) -> keras.Layer:
        config = layer.get_config()
        if isinstance(layer, layers.Normalization):
            scale = (255 * IMAGENET_SCALE).tolist()  # Keras has already divided by 255.
            return layers.Rescaling(scale, IMAGENET_OFFSET.tolist())
        if isinstance(layer, layers.ZeroPadding2D):
            config["padding"] = layer.padding[0][1]  # timm pads all sides alike.
        elif isinstance(layer, layers.BatchNormalization):
            config |= {"momentum": NORM_MOMENTUM, "epsilon": NORM_EPSILON}
        elif isinstance(layer, layers.Dropout):
            config["rate"] *= blueprint.dropout_rate / KERAS_DROP_CONNECT
        return type(layer).from_config(config)

    application = getattr(keras.applications, f"EfficientNet{blueprint.name[-2:].upper()}")
    stock = application(include_top=False, weights=None, input_shape=(None, None, 3), pooling="avg")
    backbone = keras.models.clone_model(stock, clone_function=as_in_timm)
    if blueprint.pretrained:
        for layer in backbone.layers:
            if layer.weights:
                layer.set_weights(_weights(layer, blueprint.pretrained))
    x = layers.Dropout(blueprint.dropout_rate, name=f"{HEAD}_dropout")(backbone.output)
    logits = layers.Dense(blueprint.labels, kernel_initializer="zeros", name=HEAD)(x)
    return keras.Model(backbone.input, logits, name=blueprint.name)


def _weights(layer: keras.Layer, pretrained: Pretrained) -> list[Any]:
    name = _timm_name(layer.name)
    if isinstance(layer, layers.BatchNormalization):
        return pretrained.norm(name, layer.gamma.shape[0])
    height, width, given, made = layer.kernel.shape
    channels = (given, 1) if isinstance(layer, layers.DepthwiseConv2D) else (made, given)
    bias = [pretrained.tensor(f"{name}.bias", (made,))] if layer.use_bias else []
    return [pretrained.kernel(name, (*channels, height, width)), *bias]


def _timm_name(name: str) -> str:
    if not (block := re.fullmatch(r"block(\d)([a-z])_(\w+)", name)):
        return OUTER[name]
    stage, index = int(block[1]) - 1, ord(block[2]) - ord("a")
    return f"blocks.{stage}.{index}.{(LATER_STAGES if stage else FIRST_STAGE)[block[3]]}"
