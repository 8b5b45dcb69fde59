"""The peer for accuracy: an ordinary U-Net on all of MobileNetV2, with no dropout."""

from typing import Any

import keras
from keras import layers

from train.models.blocks import TOP_WIDTH, WHOLE, Block, list_blocks
from train.models.pretrained import IMAGENET_OFFSET, IMAGENET_SCALE, NORM_EPSILON, Pretrained

DECODER = (256, 128, 64, 32, 16)
NORM_MOMENTUM = 0.9  # PyTorch's default, in Keras's terms.


def build_ordinary_unet(pretrained: Pretrained | None) -> keras.Model:
    """Return a model from pixels (N, H, W, 3) of 0 to 255 to logits (N, H, W, 1).

    The encoder keeps its normalization layers, and every layer is trained.
    """
    image = keras.Input((None, None, 3))
    x = layers.Rescaling(IMAGENET_SCALE.tolist(), IMAGENET_OFFSET.tolist())(image)
    x = _unit(x, layers.Conv2D, (32, 3, 3, 3), pretrained, "conv_stem", "bn1", stride=2)
    x, skips = layers.ReLU(6.0)(x), []
    for block in list_blocks(WHOLE):
        if block.strides[1] == 2:
            skips.append(x)
        y = _inverted_residual(x, block, pretrained)
        x = layers.Add()([x, y]) if block.residual else y
    x = _unit(x, layers.Conv2D, (TOP_WIDTH, x.shape[-1], 1, 1), pretrained, "conv_head", "bn2")
    x = layers.ReLU(6.0, name="encoded")(x)
    for width in DECODER:
        x = layers.UpSampling2D()(x)
        if skips:
            x = layers.Concatenate()([x, skips.pop()])
        for _ in range(2):
            x = layers.Conv2D(width, 3, padding="same", use_bias=False)(x)
            x = layers.ReLU()(layers.BatchNormalization(momentum=NORM_MOMENTUM)(x))
    return keras.Model(image, layers.Conv2D(1, 3, padding="same")(x), name="ordinary_unet")


def _inverted_residual(x: Any, block: Block, pretrained: Pretrained | None) -> Any:
    name, hidden = block.name, block.hidden
    norms = (f"{name}.bn{number}" for number in (1, 2, 3))
    if block.stage:
        shape = hidden, x.shape[-1], 1, 1
        x = _unit(x, layers.Conv2D, shape, pretrained, f"{name}.conv_pw", next(norms))
        x = layers.ReLU(6.0)(x)
    shape, stride = (hidden, 1, 3, 3), block.strides[1]
    x = _unit(x, layers.DepthwiseConv2D, shape, pretrained, f"{name}.conv_dw", next(norms), stride)
    projection = f"{name}.conv_pwl" if block.stage else f"{name}.conv_pw"
    shape = block.width, hidden, 1, 1
    return _unit(layers.ReLU(6.0)(x), layers.Conv2D, shape, pretrained, projection, next(norms))


def _unit(
    x: Any,
    kind: type[keras.Layer],
    shape: tuple[int, int, int, int],
    pretrained: Pretrained | None,
    conv_name: str,
    norm_name: str,
    stride: int = 1,
) -> Any:
    """Convolve and normalize as timm does. `shape` is the kernel's, in PyTorch's layout."""
    width = {"filters": shape[0]} if kind is layers.Conv2D else {}
    if stride == 2:  # timm pads the top and left, where Keras's "same" pads the others.
        x = layers.ZeroPadding2D(((1, 0), (1, 0)))(x)
    padding = "valid" if stride == 2 else "same"
    conv = kind(**width, kernel_size=shape[2], strides=stride, padding=padding, use_bias=False)
    norm = layers.BatchNormalization(momentum=NORM_MOMENTUM, epsilon=NORM_EPSILON)
    x = norm(conv(x))
    if pretrained:
        conv.set_weights([pretrained.kernel(conv_name, shape)])
        norm.set_weights(pretrained.norm(norm_name, shape[0]))
    return x
