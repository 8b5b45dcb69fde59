"""Adaptive sampling, `samples="auto"`: stratified rounds until mask and decision converge."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from edge_runtime.sampling.estimate import estimate_maps
from edge_runtime.sampling.flips import FLIPS
from edge_runtime.sampling.interpreter import Sampler, channel_means
from edge_runtime.sampling.masks import balanced_count, draw_stratified
from edge_runtime.sampling.monte_carlo import THRESHOLD, MonteCarloSamples

ROUND_SAMPLES, MOST_ROUNDS = 24, 2
# The mask has converged when sampling noise could move less than this share of its area.
LOOSE_SHARE = 0.2
CONFIDENCE_NOISE = 0.02  # The confidence's sampling error, times the square root of the count.


def sample_adaptively(
    sampler: Sampler,
    pixels: NDArray[np.uint8],
    seed: int,
    *,
    flips: int,
    clearance: Callable[[MonteCarloSamples], float],
) -> MonteCarloSamples:
    """Sample in rounds. `clearance` gives how far the confidence is from changing the decision."""
    encoded = [sampler.encode(flip.of_photo(pixels)) for flip in FLIPS[flips]]
    features = channel_means(encoded[0])
    each = balanced_count(sampler.dropout_layers, ROUND_SAMPLES / flips)
    words = np.random.PCG64(seed)
    batches: list[list[np.ndarray]] = [[] for _ in encoded]
    for _ in range(MOST_ROUNDS):
        for flip, tensors, batch in zip(FLIPS[flips], encoded, batches, strict=True):
            sampler.load(tensors)
            drawn = draw_stratified(sampler.dropout_layers, each, words)
            batch += [flip.of_map(sampler.sample(masks)) for masks in drawn]
        quantized_logits = np.array(batches)
        grid = quantized_logits.shape[2:]
        sample_masks = (quantized_logits > sampler.zero_point).reshape(-1, *grid)
        monte_carlo = MonteCarloSamples(
            *estimate_maps(sampler, quantized_logits), len(sample_masks), sample_masks, features
        )
        noise = CONFIDENCE_NOISE / math.sqrt(monte_carlo.count)
        if _mask_converged(monte_carlo) and clearance(monte_carlo) > noise:
            break
    return monte_carlo


def _mask_converged(monte_carlo: MonteCarloSamples) -> bool:
    mean, deviation = monte_carlo.mean, monte_carlo.deviation
    loose = np.abs(mean - THRESHOLD) * math.sqrt(monte_carlo.count) < deviation
    return bool(np.count_nonzero(loose) <= LOOSE_SHARE * np.count_nonzero(mean > THRESHOLD))
