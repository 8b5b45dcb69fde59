"""Estimating from a few samples the mean and standard deviation that very many would give.

A pixel's logit sums many dropped channels, so it is roughly normal. The moments of a fitted
normal are steadier than the samples' own, but a little biased; a blend does better than either.
"""

import numpy as np

from edge_runtime.sampling.interpreter import Sampler
from edge_runtime.sampling.moments import Map, sigmoid

SURE_LOGIT = 4.0  # A pixel is uncertain unless all its samples lie beyond this, on one side.
# Gauss-Hermite quadrature for a standard normal variable.
NODES = np.array([-2.85697, -1.355626, 0, 1.355626, 2.85697], np.float32)
WEIGHTS = np.array([0.011257, 0.222076, 0.533334, 0.222076, 0.011257], np.float32)
BORROWED = 0.3  # Dropout moves the flips' logits by similar amounts, so they share this much.
OWN_SHARE = 0.4  # The weight of the samples' own moments in the blend.


def estimate_maps(sampler: Sampler, quantized_logits: np.ndarray) -> tuple[Map, Map]:
    """Return the mean and standard deviation maps, from quantized logits (flips, samples, H, W).

    Only uncertain pixels get the full computation.
    """
    flat = quantized_logits.reshape(*quantized_logits.shape[:2], -1)
    low, high = flat.min(axis=(0, 1)), flat.max(axis=(0, 1))
    reach = SURE_LOGIT / sampler.scale
    uncertain = np.flatnonzero(
        (high > sampler.zero_point - reach) & (low < sampler.zero_point + reach)
    )
    mean, deviation = _roughly(sampler, flat, low, high)
    mean[uncertain], deviation[uncertain] = _closely(sampler.logits(flat.take(uncertain, axis=2)))
    return mean.reshape(quantized_logits.shape[2:]), deviation.reshape(quantized_logits.shape[2:])


def _roughly(
    sampler: Sampler, quantized_logits: np.ndarray, low: np.ndarray, high: np.ndarray
) -> tuple[Map, Map]:
    """Estimate from three values a pixel: a few dozen samples span about four deviations."""
    quantized = quantized_logits.dtype == np.int8
    total = quantized_logits.sum(axis=(0, 1), dtype=np.int16 if quantized else None)
    centre = total / np.float32(len(quantized_logits) * quantized_logits.shape[1])
    centre = np.rint(centre).astype(np.int8) if quantized else centre
    least, middle, most = map(sampler.probability, (low, centre, high))
    return np.divide(least + 6 * middle + most, 8), np.divide(most - least, 4)


def _closely(logits: Map) -> Map:
    flips, samples, pixels = logits.shape
    variances = logits.var(axis=1)
    variances += BORROWED * (variances.mean(axis=0) - variances)
    nodes = logits.mean(axis=1) + np.sqrt(variances) * NODES[:, None, None]
    weights = WEIGHTS.repeat(flips) / flips
    normal = _weighted(sigmoid(nodes).reshape(len(weights), pixels), weights)
    even = np.full(flips * samples, 1 / (flips * samples), np.float32)
    own = _weighted(sigmoid(logits).reshape(len(even), pixels), even)
    return normal + np.float32(OWN_SHARE) * (own - normal)


def _weighted(values: Map, weights: Map) -> Map:
    """Return the mean and deviation of (K, pixels) as (2, pixels). Overwrites `values`."""
    mean = np.einsum("k,kp->p", weights, values)  # Not `@`, which may start threads of its own.
    values -= mean
    variance = np.einsum("k,kp->p", weights, np.square(values, out=values))
    return np.stack([np.minimum(mean, 1), np.sqrt(variance)])
