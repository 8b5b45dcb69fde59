"""MobileNetV2's blocks, as data: what each model keeps of them, and their weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float32]

WIDTHS = (16, 24, 32, 64, 96, 160, 320)  # Of each stage's output.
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
class Design:
    hidden: tuple[tuple[int, ...], ...]
    """As WHOLE."""
    pruned: bool
    first_trained_stage: int
    """The early stages have the largest maps, so they cost the most to train; they gain least."""
    pace: float = 1.0
    """Scales the steps that pretrained weights take."""
    skip_rate: float = 0.0
    """In training alone, residual blocks are skipped at a rate that rises with depth to this."""
    decoder: tuple[int, ...] = ()
    """The widths at strides 32, 16, 8 and 4."""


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
        """Of the expansion, which in stage 0 is the stem, and of the depthwise convolution."""
        return 1 + (self.stage == 0), 1 + (self.index == 0 and self.stage in HALVING_STAGES)

    @property
    def residual(self) -> bool:
        return self.index > 0


class Filter(NamedTuple):
    """A convolution with its normalization folded in."""

    kernel: Array
    """In Keras's layout: (height, width, in, out), or (height, width, in, 1) if depthwise."""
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
