"""The default classifier: MobileNetV2, which runs once, and a DropConnect head to sample."""

from typing import Any

import keras
from keras import layers

from train.models.blocks import WHOLE, Design
from train.models.encoder import Encoder
from train.models.pretrained import Pretrained
from train.recipe import Recipe

DESIGN = Design(hidden=WHOLE, pruned=False, first_trained_stage=2, pace=0.5, skip_rate=0.2)
LABEL_SMOOTHING = 0.05


def build_mobile_classifier(
    recipe: Recipe, classes: int, pretrained: Pretrained | None
) -> tuple[keras.Model, dict[str, Any]]:
    """The model, and the step scales of its pretrained variables.

    Pixels (N, H, W, 3) of 0 to 255 in, logits (N, classes) out.
    """
    image = keras.Input((None, None, 3))
    encoder = Encoder(DESIGN, pretrained.blocks() if pretrained else None)
    x = encoder.top(encoder(image, 0)[-1], pretrained.top() if pretrained else None)
    x = layers.GlobalAveragePooling2D(keepdims=True)(x)
    # The large epsilon keeps channels that are nearly dead from being blown up.
    x = layers.BatchNormalization(momentum=0.95, epsilon=0.01, scale=False)(x)
    logits = drop_connect(x, classes, recipe.dropout_rate)
    return keras.Model(image, logits, name=recipe.model), encoder.step_scales(recipe.learning_rate)


def drop_connect(x: Any, classes: int, rate: float) -> Any:
    """A dense layer from (N, 1, 1, F), each of whose weights is dropped on its own.

    Dropping a weight is dropping its product with its input. So stock layers can do it, and the
    products are worked out once for all samples.
    """
    features = x.shape[-1]
    # The sum is a mean of scaled products, since every interpreter has a fast int8 mean.
    x = layers.Rescaling(features)(x)
    # A layer a label: TFLite's converter hangs on a depthwise convolution of over 4,832 outputs.
    rows = [
        layers.DepthwiseConv2D(1, use_bias=False, depthwise_initializer="zeros")(x)
        for _ in range(classes)
    ]
    products = layers.Reshape((classes, features))(layers.Concatenate()(rows))
    return layers.GlobalAveragePooling1D("channels_first")(layers.Dropout(rate)(products))
