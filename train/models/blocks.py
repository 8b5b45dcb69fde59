"""MobileNetV2's blocks, as data: what each model keeps of them, and their weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float32]

WIDTHS = (16, 24, 32, 64, 96, 160, 320)  # The channels that each stage puts out.
TOP_WIDTH = 1280
HALVING_STAGES = (1, 2, 3, 5)
# The hidden channels of each block, stage by stage. Stage 0's come from the stem.
WHOLE = (
    (32,),
    (96, 144),
    (144, 192, 192),
    (192, 384, 384, 384),
    (384, 576, 576),
    (576, 960, 960),
    (960,),
)


@dataclass(frozen=True, kw_only=True)
class EncoderDesign:
    hidden: tuple[tuple[int, ...], ...]
    """The hidden channels of each block, in the form of WHOLE."""
    first_trained_stage: int
    """The early stages have the largest maps, so they cost the most to train; they gain least."""
    fused_stem: bool = False
    """Whether the pixels' scaling and the first projection are merged into their neighbours."""
    rounded_when_frozen: bool = False
    """Whether frozen filters take int8's values at once, so that later layers adapt to them."""
    stochastic_depth: float = 0.0
    """In training alone, residual blocks are skipped at a rate that rises with depth to this."""


@dataclass(frozen=True)
class Block:
    stage: int
    index: int
    hidden: int

    @property
    def name(self) -> str:
        return f"blocks.{self.stage}.{self.index}"

    @property
    def width(self) -> int:
        return WIDTHS[self.stage]

    @property
    def strides(self) -> tuple[int, int]:
        """The strides of the expansion (in stage 0, the stem) and of the depthwise convolution."""
        return 1 + (self.stage == 0), 1 + (self.index == 0 and self.stage in HALVING_STAGES)

    @property
    def residual(self) -> bool:
        return self.index > 0


class Filter(NamedTuple):
    """A convolution with its normalization folded in."""

    kernel: Array
    """Its shape is (height, width, in, out), or (height, width, in, 1) if it is depthwise."""
    bias: Array


class BlockWeights(NamedTuple):
    expand: Filter
    depthwise: Filter
    project: Filter


def list_blocks(hidden: Sequence[Sequence[int]]) -> list[Block]:
    return [
        Block(stage, index, channels)
        for stage, counts in enumerate(hidden)
        for index, channels in enumerate(counts)
    ]
