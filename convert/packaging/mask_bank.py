"""Drawing dropout masks inside a graph. TFLite's own random ops keep state, and take no seed."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from edge_runtime.dropout import Site, draw_masks

LEAST_ROWS = 251


def bank_values(sites: Sequence[Site], runs: int) -> int:
    return sum(_rows(site, runs, place) * site.shape[-1] for place, site in enumerate(sites))


def masks_for(sites: Sequence[Site], runs: int, seed: Any) -> dict[str, Any]:
    """By `{site.name}_{run}`, masks picked from a stored bank by `seed`, an int32 (1,).

    A seed walks through each site's rows with a start and a stride of its own. The number of rows
    is prime, so none is met twice. Seed 0 gives the masks that the runtime gives it.
    """
    masks = {}
    for place, site in enumerate(sites):
        count, each = _rows(site, runs, place), math.prod(site.shape[:-1])
        drawn = draw_masks(sites, math.ceil(count / each), seed=0)
        bank = np.stack([each[place] for each in drawn]).reshape(-1, site.shape[-1])[:count]
        stride, start = 1 + seed % (count - 1), (seed // (count - 1) + seed % count) % count
        rows = (start + stride * tf.range(runs * each)) % count
        picked = tf.cast(tf.gather(bank.view(np.uint8), rows), tf.float32) * site.gain
        for run, mask in enumerate(tf.split(picked, runs)):
            masks[f"{site.name}_{run}"] = tf.reshape(mask, site.shape)
    return masks


def _rows(site: Site, runs: int, place: int) -> int:
    """Another prime for each place, so that the sites' walks do not repeat together."""
    numbers = itertools.count(max(LEAST_ROWS, runs * math.prod(site.shape[:-1])))
    primes = (n for n in numbers if all(n % factor for factor in range(2, math.isqrt(n) + 1)))
    return next(itertools.islice(primes, place, None))
