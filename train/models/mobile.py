"""Separable UNets made for sampling: a deep encoder that runs once, and a thin decoder."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import layers, ops

from train.models.blocks import WHOLE, EncoderDesign, list_blocks
from train.models.blueprint import NORM_MOMENTUM, Blueprint
from train.models.encoder import Encoder, for_raw_pixels
from train.models.pruning import prune
from train.models.unet import logit_layer

MOBILE = EncoderDesign(
    # Early blocks cost the time and late ones the bytes. Kernels take 16 channels at once.
    hidden=((16,), (32,), (64,) * 3, (96, 128, 128, 128), (192, 224, 224), (288, 512, 512)),
    fused_stem=True,
    rounded_when_frozen=True,
    first_trained_stage=2,
)
# The later blocks would double the file.
WIDE = EncoderDesign(hidden=(*WHOLE[:5], WHOLE[5][:1]), first_trained_stage=3)
# The decoders' widths at strides 32, 16, 8 and 4.
MOBILE_DECODER, WIDE_DECODER = (64, 32, 24, 8), (96, 64, 48, 24)
DETAIL_WIDTH = 16


def build_mobile(blueprint: Blueprint) -> keras.Model:
    """Build the pruned network, which works out the finest detail once, outside the samples."""
    weights = None
    if blueprint.pretrained:
        whole = for_raw_pixels(blueprint.pretrained.blocks())
        weights = prune(list_blocks(MOBILE.hidden), whole, blueprint.batches)
    image, encoder = keras.Input((None, None, 3)), Encoder(MOBILE, weights, folded=blueprint.folded)
    finest, fine, *coarse = encoder(image, blueprint.contracting_rate)
    detail = _joined(
        _pointwise(finest, DETAIL_WIDTH, "detail_4"),
        _doubled(_pointwise(fine, DETAIL_WIDTH, "detail_8")),
    )
    features = [_depthwise(detail, "detail"), fine, *coarse]
    return _with_logits(image, _decode(features, MOBILE_DECODER, blueprint), blueprint)


def build_wide(blueprint: Blueprint) -> keras.Model:
    """Build the unpruned network, which works out the finest detail in every sample."""
    count = len(list_blocks(WIDE.hidden))
    weights = blueprint.pretrained.blocks()[:count] if blueprint.pretrained else None
    image, encoder = keras.Input((None, None, 3)), Encoder(WIDE, weights, folded=blueprint.folded)
    x = _decode(encoder(image, blueprint.contracting_rate), WIDE_DECODER, blueprint)
    x = layers.ReLU()(_pointwise(_depthwise(x, "detail"), DETAIL_WIDTH, "detail_4"))
    return _with_logits(image, x, blueprint)


def _decode(features: Sequence[Any], widths: Sequence[int], blueprint: Blueprint) -> Any:
    """Bring the features at strides 4, 8, 16 and 32 together at stride 4."""
    x = layers.ReLU()(_pointwise(features[-1], widths[0], "bottom"))
    for level, (skip, width) in enumerate(zip(features[-2::-1], widths[1:], strict=True)):
        name = f"up_{level}"
        if blueprint.expansive_rate:
            x = layers.SpatialDropout2D(blueprint.expansive_rate, name=f"{name}_dropout")(x)
        # Convolve before enlarging, and add the skip: its projection is then outside the samples.
        x = _doubled(_pointwise(_depthwise(x, name), width, name))
        x = _joined(x, _pointwise(skip, width, f"{name}_skip"))
    return x


def _with_logits(image: Any, x: Any, blueprint: Blueprint) -> keras.Model:
    """End in logits (N, H/2, W/2, 1). Four for each cell double the resolution at little cost."""
    return keras.Model(image, ops.nn.depth_to_space(logit_layer(4)(x), 2), name=blueprint.name)


def _joined(*parts: Any) -> Any:
    return layers.ReLU()(layers.Add()(list(parts)))


def _doubled(x: Any) -> Any:
    return layers.UpSampling2D(interpolation="bilinear")(x)


def _depthwise(x: Any, name: str) -> Any:
    return layers.DepthwiseConv2D(3, padding="same", use_bias=False, name=f"{name}_depthwise")(x)


def _pointwise(x: Any, width: int, name: str) -> Any:
    x = layers.Conv2D(width, 1, use_bias=False, name=name)(x)
    return layers.BatchNormalization(momentum=NORM_MOMENTUM, name=f"{name}_norm")(x)
