"""Running one photo a given number of times, and what is kept of the samples."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_runtime.sampling.flips import FLIPS
from edge_runtime.sampling.interpreter import Sampler, channel_means
from edge_runtime.sampling.masks import draw_masks, runs_for
from edge_runtime.sampling.moments import Map, logit, moments

KEPT_SAMPLE_MASKS = 128
THRESHOLD = 0.5  # A pixel is outlined where its probability is above this.
SHARE_RANGE = (0.01, 0.999)  # Keeps the confidence features finite.
# The middles of a normal distribution's tenths.
DECILES = np.array([-1.64, -1.04, -0.67, -0.39, -0.13, 0.13, 0.39, 0.67, 1.04, 1.64], np.float32)


@dataclass(frozen=True)
class MonteCarloSamples:
    """A summary of one photo's samples, on the network's square grid and before calibration."""

    mean: Map
    deviation: Map
    count: int
    sample_masks: NDArray[np.bool_]
    """Each sample's own mask, as (S, H, W); an even spread of them if there are very many."""
    features: NDArray[np.float32]
    """The channel means of what the encoder made of the photo."""
    approximate: bool = False
    """Whether the maps and masks are the student's estimate, and nothing was sampled."""

    @property
    def mask_counts(self) -> "MaskCounts":
        counts = self.sample_masks.view(np.uint8).sum(axis=0, dtype=np.uint8)
        return MaskCounts(counts, len(self.sample_masks))

    @cached_property
    def confidence_features(self) -> NDArray[np.float32]:
        return confidence_features(self.mean, self.mask_counts)


class MaskCounts(NamedTuple):
    """How many of `total` sample masks hold each cell."""

    counts: NDArray[np.uint8]
    total: int


def confidence_features(mean: Map, mask_counts: MaskCounts) -> NDArray[np.float32]:
    """Return the inputs of the model that predicts Dice. The mask must not be empty.

    They are a constant and three logits: how well the samples' masks agree with the mask, the
    mean probability inside it, and the soft Dice.
    """
    mask, (counts, total) = mean > THRESHOLD, mask_counts
    area, inside = np.count_nonzero(mask), mean[mask].sum()
    agreement = 2 * counts[mask].sum() / (counts.sum() + total * area)
    shares = np.array([agreement, inside / area, soft_dice(mean)], np.float32)
    return np.append(np.float32(1), logit(shares.clip(*SHARE_RANGE)))


def soft_dice(probability: Map) -> float:
    """Return the Dice that the probabilities themselves expect of their outline."""
    inside = probability[probability > THRESHOLD]
    return float(2 * inside.sum() / (probability.sum() + inside.size))


def sample_maps(
    sampler: Sampler, pixels: NDArray[np.uint8], samples: int, seed: int, *, flips: int
) -> MonteCarloSamples:
    """Draw independent samples, shared evenly between `flips` flips of the photo."""
    samples = samples if sampler.dropout_layers else 1
    used = FLIPS[flips][:samples]
    masks = draw_masks(sampler.dropout_layers, samples, seed)
    encoded = [sampler.encode(flip.of_photo(pixels)) for flip in used]
    sample_masks = []

    def maps() -> Iterator[Map]:
        numbered = enumerate(masks)
        for place, flip in enumerate(used):
            sampler.load(encoded[place])
            for index, drawn in itertools.islice(numbered, len(range(place, samples, len(used)))):
                values = sampler.probability(flip.of_map(sampler.sample(drawn)))
                if index * KEPT_SAMPLE_MASKS % samples < KEPT_SAMPLE_MASKS:
                    sample_masks.append(values > THRESHOLD)
                yield values

    mean, deviation, count = moments(maps())
    return MonteCarloSamples(
        mean, deviation, count, np.stack(sample_masks), channel_means(encoded[0])
    )


def sample_logits(
    sampler: Sampler, pixels: NDArray[np.uint8], samples: int | None, seed: int
) -> tuple[Map, Map]:
    """Return a classifier's logits (samples, labels) and channel means. None turns dropout off."""
    sampler.load(features := sampler.encode(pixels))
    masks = (
        draw_masks(sampler.dropout_layers, runs_for(sampler.dropout_layers, samples), seed)
        if samples
        else [None]
    )
    quantized_logits = np.concatenate([sampler.sample(drawn) for drawn in masks])
    return sampler.logits(quantized_logits[: samples or 1]), channel_means(features)


def deterministic_maps(sampler: Sampler, pixels: NDArray[np.uint8]) -> MonteCarloSamples:
    """Run one pass with dropout off, and present it as a single sample."""
    quantized_logits, features = deterministic_pass(sampler, pixels)
    values = sampler.probability(quantized_logits)
    return MonteCarloSamples(values, np.zeros_like(values), 1, values[None] > THRESHOLD, features)


def student_maps(sampler: Sampler, pixels: NDArray[np.uint8]) -> MonteCarloSamples:
    """Run one pass with dropout off, and let the distilled student estimate the rest."""
    quantized_logits, features = deterministic_pass(sampler, pixels)
    mean, deviation = sampler.run_student(sampler.logits(quantized_logits))
    sample_masks = (mean - THRESHOLD) / (deviation + np.float32(1e-9)) > DECILES[:, None, None]
    return MonteCarloSamples(mean, deviation, 1, sample_masks, features, approximate=True)


def deterministic_pass(sampler: Sampler, pixels: NDArray[np.uint8]) -> tuple[np.ndarray, Map]:
    """Return the quantized logits with dropout off, and the features' channel means."""
    sampler.load(features := sampler.encode(pixels))
    return sampler.sample(None), channel_means(features)
