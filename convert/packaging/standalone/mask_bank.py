"""Drawing dropout masks inside a graph. TFLite's own random ops keep state, and take no seed."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from edge_runtime.sampling.masks import DropoutLayer, draw_masks

LEAST_ROWS = 251


def bank_values(dropout_layers: Sequence[DropoutLayer], runs: int) -> int:
    return sum(
        _rows(dropout, runs, place) * dropout.shape[-1]
        for place, dropout in enumerate(dropout_layers)
    )


def masks_for(dropout_layers: Sequence[DropoutLayer], runs: int, seed: Any) -> dict[str, Any]:
    """Return masks named `{dropout.name}_{run}`, picked from a bank by `seed`, an int32 (1,).

    A seed walks through each layer's rows with a start and a stride of its own. The number of
    rows is prime, so none is met twice. Seed 0 gives the masks that the runtime gives it.
    """
    masks = {}
    for place, dropout in enumerate(dropout_layers):
        count, each = _rows(dropout, runs, place), math.prod(dropout.shape[:-1])
        drawn = draw_masks(dropout_layers, math.ceil(count / each), seed=0)
        bank = np.stack([each[place] for each in drawn]).reshape(-1, dropout.shape[-1])[:count]
        stride, start = 1 + seed % (count - 1), (seed // (count - 1) + seed % count) % count
        rows = (start + stride * tf.range(runs * each)) % count
        picked = tf.cast(tf.gather(bank.view(np.uint8), rows), tf.float32) * dropout.gain
        for run, mask in enumerate(tf.split(picked, runs)):
            masks[f"{dropout.name}_{run}"] = tf.reshape(mask, dropout.shape)
    return masks


def _rows(dropout: DropoutLayer, runs: int, place: int) -> int:
    """Return another prime for each layer, so that their walks do not repeat together."""
    numbers = itertools.count(max(LEAST_ROWS, runs * math.prod(dropout.shape[:-1])))
    primes = (n for n in numbers if all(n % factor for factor in range(2, math.isqrt(n) + 1)))
    return next(itertools.islice(primes, place, None))
