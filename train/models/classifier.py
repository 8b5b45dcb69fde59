"""The default classifier: MobileNetV2, which runs once, and a DropConnect head to sample."""

from typing import Any

import keras
from keras import layers

from train.models.blocks import WHOLE, EncoderDesign
from train.models.blueprint import HEAD, Blueprint
from train.models.encoder import Encoder

DESIGN = EncoderDesign(hidden=WHOLE, first_trained_stage=2, stochastic_depth=0.2)


def build_classifier(blueprint: Blueprint) -> keras.Model:
    image, pretrained = keras.Input((None, None, 3)), blueprint.pretrained
    encoder = Encoder(DESIGN, pretrained.blocks() if pretrained else None, folded=blueprint.folded)
    x = encoder.top(encoder(image, 0)[-1], pretrained.top() if pretrained else None)
    x = layers.GlobalAveragePooling2D(keepdims=True)(x)
    # The large epsilon keeps channels that are nearly dead from being blown up.
    x = layers.BatchNormalization(momentum=0.95, epsilon=0.01, scale=False, name="pooled_norm")(x)
    logits = drop_connect(x, blueprint.labels, blueprint.dropout_rate)
    return keras.Model(image, logits, name=blueprint.name)


def drop_connect(x: Any, classes: int, rate: float) -> Any:
    """Apply a dense layer to (N, 1, 1, F), dropping each of its weights on its own.

    Dropping a weight is dropping its product with its input. So stock layers can do it, and the
    products are worked out once for all samples.
    """
    features = x.shape[-1]
    # The sum is a mean of scaled products, since every interpreter has a fast int8 mean.
    x = layers.Rescaling(features)(x)
    # Each label has its own layer: the converter hangs on a depthwise one of over 4,832 outputs.
    options = {"use_bias": False, "depthwise_initializer": "zeros"}
    rows = [layers.DepthwiseConv2D(1, name=f"{HEAD}_{n}", **options)(x) for n in range(classes)]
    products = layers.Reshape((classes, features))(layers.Concatenate()(rows))
    products = layers.Dropout(rate, name=f"{HEAD}_dropout")(products)
    return layers.GlobalAveragePooling1D("channels_first")(products)
