"""MobileNetV2, up to its first block at stride 32. The rest holds most of its weights."""

from typing import Any

import numpy as np
from keras import layers

from train.pretrained import Pretrained
from train.unet import NORM_MOMENTUM

# Width, blocks and stride of each stage after the first.
STAGES = ((24, 2, 2), (32, 3, 2), (64, 4, 2), (96, 3, 1), (160, 1, 2))
EXPANSION = 6
# The early stages have the largest maps, so they cost the most to train; they also gain least.
FIRST_TRAINED_STAGE = 3
# A pretrained filter steps by this multiple of its own size, times the learning rate. Folding
# leaves filters of very different sizes, which one common step would ruin or never move.
RELATIVE_STEP, BIAS_STEP = 0.6, 0.2


class Encoder:
    """Builds the layers. Pretrained ones have normalization folded in, which trains far faster."""

    def __init__(self, pretrained: Pretrained | None) -> None:
        self._pretrained = pretrained
        self._stage = 0
        self.step_scales: dict[str, Any] = {}

    def __call__(self, image: Any, dropout_rate: float) -> list[Any]:
        """Features at strides 4, 8, 16 and 32, of pixels that run from 0 to 255."""
        x = layers.Rescaling(1 / 127.5, -1)(image)
        x = self._convolve(x, "conv_stem", "bn1", 32, size=3, stride=2)
        x = self._convolve(x, "blocks.0.0.conv_dw", "blocks.0.0.bn1", None, size=3)
        x = self._convolve(x, "blocks.0.0.conv_pw", "blocks.0.0.bn2", 16, linear=True)
        features = []
        for stage, (width, blocks, stride) in enumerate(STAGES, 1):
            self._stage = stage
            if stride == 2 and stage > 1:
                features.append(x)
                if dropout_rate and stage >= FIRST_TRAINED_STAGE:
                    x = layers.SpatialDropout2D(dropout_rate)(x)
            x = self._block(x, f"blocks.{stage}.0", width, stride)
            for block in range(1, blocks):
                x = layers.Add()([x, self._block(x, f"blocks.{stage}.{block}", width, 1)])
        return [*features, x]

    def _block(self, x: Any, name: str, width: int, stride: int) -> Any:
        x = self._convolve(x, f"{name}.conv_pw", f"{name}.bn1", EXPANSION * x.shape[-1])
        x = self._convolve(x, f"{name}.conv_dw", f"{name}.bn2", None, size=3, stride=stride)
        return self._convolve(x, f"{name}.conv_pwl", f"{name}.bn3", width, linear=True)

    def _convolve(
        self,
        x: Any,
        conv: str,
        norm: str,
        width: int | None,
        *,
        size: int = 1,
        stride: int = 1,
        linear: bool = False,
    ) -> Any:
        """Depthwise if `width` is None. `conv` and `norm` are timm's names for the weights."""
        shape = (width, x.shape[-1], size, size) if width else (x.shape[-1], 1, size, size)
        if stride == 2:  # timm pads the top and left, where Keras's "same" pads the other sides.
            x = layers.ZeroPadding2D(((1, 0), (1, 0)))(x)
        options = {
            "kernel_size": size,
            "strides": stride,
            "padding": "valid" if stride == 2 else "same",
            "use_bias": bool(self._pretrained),
            "name": conv.replace(".", "_"),
        }
        layer = layers.Conv2D(width, **options) if width else layers.DepthwiseConv2D(**options)
        x = layer(x)
        if self._pretrained:
            kernel, bias = self._pretrained.folded(conv, norm, shape)
            kernel = kernel.transpose((2, 3, 1, 0) if width else (2, 3, 0, 1))
            layer.set_weights([kernel, bias])
            layer.trainable = self._stage >= FIRST_TRAINED_STAGE
            sizes = np.sqrt(np.square(kernel).mean((0, 1, 2) if width else (0, 1), keepdims=True))
            self.step_scales[layer.kernel.path] = RELATIVE_STEP * sizes
            self.step_scales[layer.bias.path] = BIAS_STEP
        else:
            x = layers.BatchNormalization(momentum=NORM_MOMENTUM)(x)
        return x if linear else layers.ReLU(6.0)(x)
