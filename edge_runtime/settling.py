"""`samples="auto"`: stratified samples in rounds, until outline and verdict have settled."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from edge_runtime.draws import THRESHOLD, Draws
from edge_runtime.dropout import balanced_count, draw_stratified
from edge_runtime.estimate import estimate_maps
from edge_runtime.sampler import Sampler, channel_means
from edge_runtime.views import VIEWS

ROUND_SAMPLES, MOST_ROUNDS = 24, 2
# The outline has settled when chance could still move less than this share of its area.
LOOSE_SHARE = 0.2
VERDICT_NOISE = 0.02  # In the confidence, times the square root of the count.


def settle(
    sampler: Sampler,
    pixels: NDArray[np.uint8],
    seed: int,
    *,
    views: int,
    clearance: Callable[[Draws], float],
) -> Draws:
    """`clearance` says how far the confidence is from changing the verdict."""
    encoded = [sampler.encode(view.of_photo(pixels)) for view in VIEWS[views]]
    features = channel_means(encoded[0])
    each = balanced_count(sampler.sites, ROUND_SAMPLES / views)
    words = np.random.PCG64(seed)
    batches: list[list[np.ndarray]] = [[] for _ in encoded]
    for _ in range(MOST_ROUNDS):
        for view, tensors, batch in zip(VIEWS[views], encoded, batches, strict=True):
            sampler.load(tensors)
            drawn = draw_stratified(sampler.sites, each, words)
            batch += [view.of_map(sampler.sample(masks)) for masks in drawn]
        levels = np.array(batches)
        votes = (levels > sampler.zero).reshape(-1, *levels.shape[2:])
        draws = Draws(*estimate_maps(sampler, levels), len(votes), votes, features)
        if _outline_settled(draws) and clearance(draws) > VERDICT_NOISE / math.sqrt(draws.count):
            break
    return draws


def _outline_settled(draws: Draws) -> bool:
    loose = np.abs(draws.mean - THRESHOLD) * math.sqrt(draws.count) < draws.deviation
    return bool(np.count_nonzero(loose) <= LOOSE_SHARE * np.count_nonzero(draws.mean > THRESHOLD))
