"""`samples="auto"`: stratified samples in rounds, until the outline and the verdict have settled.

A few samples go further than usual here. A pixel's logit sums many dropped channels, so it is
close to normal; the probability's moments then follow from the logit's mean and variance.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from edge_runtime.draws import THRESHOLD, Draws
from edge_runtime.dropout import balanced_count, draw_stratified
from edge_runtime.moments import Map, sigmoid_moments
from edge_runtime.sampler import Sampler, channel_means
from edge_runtime.views import VIEWS

ROUND_SAMPLES, MOST_ROUNDS = 24, 3
# Dropout moves the views' logits by much the same amount, so each borrows from the others.
BORROWED = 0.6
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
    totals, votes = 0, []
    for rounds in range(1, MOST_ROUNDS + 1):
        sums = []
        for view, tensors in zip(VIEWS[views], encoded, strict=True):
            sampler.load(tensors)
            drawn = draw_stratified(sampler.sites, each, words)
            levels = np.stack([sampler.sample(masks) for masks in drawn])
            votes.append(view.of_map(levels > sampler.zero))
            sums.append(view.of_map(_power_sums(levels)))
        totals = totals + np.stack(sums, axis=1)
        mean, deviation = _maps(sampler, *totals / np.float32(rounds * each))
        draws = Draws(mean, deviation, rounds * each * views, np.concatenate(votes), features)
        if _outline_settled(draws) and clearance(draws) > VERDICT_NOISE / math.sqrt(draws.count):
            break
    return draws


def _power_sums(levels: np.ndarray) -> Map:
    values = levels.astype(np.float32)
    return np.stack([values.sum(axis=0), np.einsum("shw,shw->hw", values, values)])


def _maps(sampler: Sampler, means: Map, squares: Map) -> tuple[Map, Map]:
    """From each view's mean level and mean squared level, (V, H, W)."""
    variances = np.maximum(squares - means * means, 0)
    variances += BORROWED * (variances.mean(axis=0) - variances)
    return sigmoid_moments(sampler.logits(means), np.sqrt(variances) * np.float32(sampler.step))


def _outline_settled(draws: Draws) -> bool:
    loose = np.abs(draws.mean - THRESHOLD) * math.sqrt(draws.count) < draws.deviation
    return bool(np.count_nonzero(loose) <= LOOSE_SHARE * np.count_nonzero(draws.mean > THRESHOLD))
