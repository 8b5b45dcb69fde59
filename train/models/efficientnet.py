"""EfficientNet B0 to B5 as the second paper trains them, laid out to take timm's weights."""

import math
from typing import Any

import keras
from keras import layers

from train.models.pretrained import IMAGENET_DEVIATION, IMAGENET_MEAN, NORM_EPSILON, Pretrained
from train.models.unet import NORM_MOMENTUM

# By how much each model widens and deepens B0.
SCALING = {
    "efficientnet-b0": (1.0, 1.0),
    "efficientnet-b1": (1.0, 1.1),
    "efficientnet-b2": (1.1, 1.2),
    "efficientnet-b3": (1.2, 1.4),
    "efficientnet-b4": (1.4, 1.8),
    "efficientnet-b5": (1.6, 2.2),
}
# B0's stages: blocks, output channels, kernel size, stride, expansion.
STAGES = (
    (1, 16, 3, 1, 1),
    (2, 24, 3, 2, 6),
    (2, 40, 5, 2, 6),
    (3, 80, 3, 2, 6),
    (3, 112, 5, 1, 6),
    (4, 192, 5, 2, 6),
    (1, 320, 3, 1, 6),
)
STEM, TOP = 32, 1280


def build_efficientnet(
    name: str, classes: int, rate: float, pretrained: Pretrained | None
) -> keras.Model:
    """Pixels (N, H, W, 3) of 0 to 255 in, logits (N, classes) out.

    Drop-connect is EfficientNet's own: it drops whole residual branches, at a rate that rises with
    depth towards `rate`.
    """
    width, depth = SCALING[name]
    builder = _Builder(pretrained)
    image = keras.Input((None, None, 3))
    scale, offset = 1 / 255 / IMAGENET_DEVIATION, -IMAGENET_MEAN / IMAGENET_DEVIATION
    x = layers.Rescaling(scale.tolist(), offset.tolist())(image)
    x = _swish(builder.convolve(x, "conv_stem", "bn1", _widened(STEM, width), 3, 2))
    counts = [math.ceil(depth * stage[0]) for stage in STAGES]
    for stage, (_, channels, size, stride, expansion) in enumerate(STAGES):
        for index in range(counts[stage]):
            shape = _widened(channels, width), size, 1 if index else stride, expansion
            y = builder.block(x, f"blocks.{stage}.{index}", *shape)
            if index:
                drop = rate * (sum(counts[:stage]) + index) / sum(counts)
                y = layers.Add()([x, layers.Dropout(drop, noise_shape=(None, 1, 1, 1))(y)])
            x = y
    x = _swish(builder.convolve(x, "conv_head", "bn2", _widened(TOP, width)))
    x = layers.Dropout(rate)(layers.GlobalAveragePooling2D()(x))
    return keras.Model(image, layers.Dense(classes, kernel_initializer="zeros")(x), name=name)


class _Builder:
    def __init__(self, pretrained: Pretrained | None) -> None:
        self._pretrained = pretrained

    def block(self, x: Any, name: str, width: int, size: int, stride: int, expansion: int) -> Any:
        given, norms = x.shape[-1], (f"{name}.bn{number}" for number in (1, 2, 3))
        if expansion > 1:
            x = _swish(self.convolve(x, f"{name}.conv_pw", next(norms), given * expansion))
        x = _swish(self.convolve(x, f"{name}.conv_dw", next(norms), None, size, stride))
        gate = layers.GlobalAveragePooling2D(keepdims=True)(x)
        gate = _swish(self.convolve(gate, f"{name}.se.conv_reduce", None, round(given / 4)))
        gate = self.convolve(gate, f"{name}.se.conv_expand", None, x.shape[-1])
        x = layers.Multiply()([x, layers.Activation("sigmoid")(gate)])
        return self.convolve(x, f"{name}.conv_pw{'l' * (expansion > 1)}", next(norms), width)

    def convolve(
        self, x: Any, name: str, norm: str | None, width: int | None, size: int = 1, stride: int = 1
    ) -> Any:
        """Depthwise if `width` is None. With a bias if there is no `norm`."""
        given = x.shape[-1]
        if stride == 2:  # timm pads all sides alike, where Keras's "same" does not.
            x = layers.ZeroPadding2D(size // 2)(x)
        options = {"strides": stride, "padding": "valid" if stride == 2 else "same"}
        options |= {"kernel_size": size, "use_bias": not norm}
        layer = layers.Conv2D(width, **options) if width else layers.DepthwiseConv2D(**options)
        x = layer(x)
        if self._pretrained:
            shape = (width, given, size, size) if width else (given, 1, size, size)
            bias = [] if norm else [self._pretrained.tensor(f"{name}.bias", shape[:1])]
            layer.set_weights([self._pretrained.kernel(name, shape), *bias])
        if not norm:
            return x
        normalization = layers.BatchNormalization(momentum=NORM_MOMENTUM, epsilon=NORM_EPSILON)
        x = normalization(x)
        if self._pretrained:
            normalization.set_weights(self._pretrained.norm(norm, x.shape[-1]))
        return x


def _swish(x: Any) -> Any:
    return layers.Activation("silu")(x)


def _widened(channels: int, factor: float) -> int:
    """To the nearest multiple of 8 that loses no more than a tenth."""
    rounded = int(channels * factor + 4) // 8 * 8
    return rounded + 8 * (rounded < 0.9 * channels * factor)
