"""The dropout masks that a seed stands for."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

BLOCK_VALUES = 1 << 16  # Small masks are drawn for many samples at once, up to this many values.
WORD = np.dtype("<u8")

Masks = Sequence[NDArray[np.bool_]]


@dataclass(frozen=True)
class DropoutLayer:
    """One use of dropout in the network."""

    name: str
    """The graph input that takes this layer's mask."""
    rate: float
    shape: tuple[int, ...]
    """A mask's shape: (1, 1, 1, C) drops channels, and (1, H, W, C) drops single values.

    A first axis above 1 holds that many samples, which one run of the graph draws together.
    """

    @property
    def gain(self) -> float:
        """What a kept value is multiplied by."""
        return 1 / (1 - self.rate)


def draw_masks(dropout_layers: Sequence[DropoutLayer], samples: int, seed: int) -> Iterator[Masks]:
    """Yield, for each sample, one independent mask per layer; True keeps a value.

    A longer run with the same seed starts with the same masks. They come from the generator's raw
    words, which numpy keeps the same across versions and platforms.
    """
    words = np.random.PCG64(seed)
    values_per_sample = sum(math.prod(dropout.shape) for dropout in dropout_layers)
    block = max(1, BLOCK_VALUES // max(1, values_per_sample))
    for start in range(0, samples, block):
        drawn = [_keep(words, dropout.rate, (block, *dropout.shape)) for dropout in dropout_layers]
        for index in range(min(block, samples - start)):
            yield [masks[index] for masks in drawn]


def draw_stratified(
    dropout_layers: Sequence[DropoutLayer], samples: int, words: np.random.PCG64
) -> Iterator[Masks]:
    """Yield masks in which each channel is dropped in exactly its share of the samples.

    A share that is no whole number is rounded at random. Large masks stay independent: their
    values average out within one sample.
    """

    def masks(dropout: DropoutLayer) -> Iterable[NDArray[np.bool_]]:
        if samples * math.prod(dropout.shape) > BLOCK_VALUES:
            return (_keep(words, dropout.rate, dropout.shape) for _ in range(samples))
        keys = words.random_raw((samples + 1, *dropout.shape))
        return keys[1:].argsort(axis=0) + keys[0] / 2**64 >= dropout.rate * samples

    return zip(*map(masks, dropout_layers), strict=True)


def runs_for(dropout_layers: Sequence[DropoutLayer], samples: int) -> int:
    """Return how many runs of the graph draw `samples` samples."""
    return math.ceil(samples / dropout_layers[0].shape[0]) if dropout_layers else 1


def balanced_count(dropout_layers: Sequence[DropoutLayer], about: float) -> int:
    """Return the count nearest to `about` that the first layer's rate makes a whole number."""
    rate = dropout_layers[0].rate
    return round(round(about * rate) / rate) or round(about)


def _keep(words: np.random.PCG64, rate: float, shape: tuple[int, ...]) -> NDArray[np.bool_]:
    count = math.prod(shape)
    if rate == 0.5:  # The paper's models need millions of values a sample: one bit each will do.
        raw = words.random_raw(math.ceil(count / 64)).astype(WORD, copy=False)
        return np.unpackbits(raw.view(np.uint8), count=count).view(np.bool_).reshape(shape)
    raw = words.random_raw(math.ceil(count / 4)).astype(WORD, copy=False)
    return (raw.view("<u2")[:count] >= round(rate * 0xFFFF)).reshape(shape)
