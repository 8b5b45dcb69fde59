"""The statistics of samples: the moments of a stream of maps, and probabilities from logits."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

Map = NDArray[np.float32]

LEAST_PROBABILITY = 1e-7
BLOCK = 128  # Sums stay in fast float32 for this many maps, then move to float64.


def moments(maps: Iterable[Map]) -> tuple[Map, Map, int]:
    """Return the mean, the population standard deviation and the count. Overwrites the maps."""
    stream = iter(maps)
    # Summing differences from the first map keeps a small spread from cancelling away.
    origin = next(stream).copy()
    recent = np.zeros((2, *origin.shape), np.float32)
    totals = np.zeros(recent.shape, np.float64)
    differences, squares = recent
    count = 1
    for values in stream:
        values -= origin
        differences += values
        values *= values
        squares += values
        count += 1
        if count % BLOCK == 0:
            totals += recent
            recent.fill(0)
    shift, square = (totals + recent) / count
    deviation = np.sqrt(np.maximum(square - shift * shift, 0))
    return (origin + shift).astype(np.float32), deviation.astype(np.float32), count


def sigmoid(logits: Map) -> Map:
    with np.errstate(over="ignore"):  # Infinity gives the right answer, 0.
        values = np.exp(-logits)
    values += 1
    return np.divide(1, values)


def logit(probability: Map) -> Map:
    """Return the inverse of `sigmoid`, kept finite at 0 and 1."""
    clipped = probability.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
    return np.log(clipped / (1 - clipped))


def softmax(logits: np.ndarray, temperature: float = 1.0) -> NDArray[np.float64]:
    """Return probabilities over the last axis. None is 0, as a site may rule out all others."""
    shifted = (logits - logits.max(axis=-1, keepdims=True)).astype(np.float64) / temperature
    values = np.exp(np.maximum(shifted, -700))
    return values / values.sum(axis=-1, keepdims=True)


def entropy(probabilities: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the entropy in nats of what `softmax` gives, over the last axis."""
    return -(probabilities * np.log(probabilities)).sum(axis=-1)
