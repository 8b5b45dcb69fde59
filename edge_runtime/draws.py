"""Running one photo a given number of times, and what is kept of the samples."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from edge_runtime.dropout import draw_masks, runs_for
from edge_runtime.moments import Map, logit, moments
from edge_runtime.sampler import Sampler, channel_means
from edge_runtime.views import VIEWS

KEPT_VOTES = 128
THRESHOLD = 0.5  # A pixel is outlined where its probability is above this.
SHARE_RANGE = (0.01, 0.999)  # Keeps the signs finite.
# The middles of a normal distribution's tenths.
DECILES = np.array([-1.64, -1.04, -0.67, -0.39, -0.13, 0.13, 0.39, 0.67, 1.04, 1.64], np.float32)


@dataclass(frozen=True)
class Draws:
    """On the network's own square grid, before calibration."""

    mean: Map
    deviation: Map
    count: int
    votes: NDArray[np.bool_]
    """(S, H, W): the samples' own masks; an even spread of them if there are very many."""
    features: NDArray[np.float32]
    """The channel means of what the encoder made of the photo."""
    approximate: bool = False
    """The maps and the votes are the student's guess, and nothing was sampled."""

    @cached_property
    def signs(self) -> NDArray[np.float32]:
        """What speaks for the outline, which must not be empty.

        A constant, then as logits: how well the samples' masks agree with the outline, the mean
        probability inside it, and the soft Dice.
        """
        mask = self.mean > THRESHOLD
        area, inside = np.count_nonzero(mask), self.mean[mask].sum()
        votes = self.votes.view(np.uint8).sum(axis=0, dtype=np.uint8)
        agreement = 2 * votes[mask].sum() / (votes.sum() + len(self.votes) * area)
        shares = np.array([agreement, inside / area, soft_dice(self.mean)], np.float32)
        return np.append(np.float32(1), logit(shares.clip(*SHARE_RANGE)))


def soft_dice(probability: Map) -> float:
    """The Dice that the probabilities themselves expect of their outline."""
    inside = probability[probability > THRESHOLD]
    return float(2 * inside.sum() / (probability.sum() + inside.size))


def draw(
    sampler: Sampler, pixels: NDArray[np.uint8], samples: int, seed: int, *, views: int
) -> Draws:
    """Independent samples, shared evenly between `views` mirror images of the photo."""
    samples = samples if sampler.sites else 1
    used = VIEWS[views][:samples]
    masks = draw_masks(sampler.sites, samples, seed)
    encoded = [sampler.encode(view.of_photo(pixels)) for view in used]
    votes = []

    def maps() -> Iterator[Map]:
        numbered = enumerate(masks)
        for place, view in enumerate(used):
            sampler.load(encoded[place])
            for index, drawn in itertools.islice(numbered, len(range(place, samples, len(used)))):
                values = sampler.probability(view.of_map(sampler.sample(drawn)))
                if index * KEPT_VOTES % samples < KEPT_VOTES:
                    votes.append(values > THRESHOLD)
                yield values

    mean, deviation, count = moments(maps())
    return Draws(mean, deviation, count, np.stack(votes), channel_means(encoded[0]))


def draw_logits(
    sampler: Sampler, pixels: NDArray[np.uint8], samples: int | None, seed: int
) -> tuple[Map, Map]:
    """A classifier's logits (samples, labels) and the channel means. None turns dropout off."""
    sampler.load(features := sampler.encode(pixels))
    masks = draw_masks(sampler.sites, runs_for(sampler.sites, samples), seed) if samples else [None]
    levels = np.concatenate([sampler.sample(drawn) for drawn in masks])
    return sampler.logits(levels[: samples or 1]), channel_means(features)


def draw_without_dropout(sampler: Sampler, pixels: NDArray[np.uint8]) -> Draws:
    levels, features = plain_pass(sampler, pixels)
    values = sampler.probability(levels)
    return Draws(values, np.zeros_like(values), 1, values[None] > THRESHOLD, features)


def draw_from_student(sampler: Sampler, pixels: NDArray[np.uint8]) -> Draws:
    levels, features = plain_pass(sampler, pixels)
    mean, deviation = sampler.imitate(sampler.logits(levels))
    votes = (mean - THRESHOLD) / (deviation + np.float32(1e-9)) > DECILES[:, None, None]
    return Draws(mean, deviation, 1, votes, features, approximate=True)


def plain_pass(sampler: Sampler, pixels: NDArray[np.uint8]) -> tuple[np.ndarray, Map]:
    """The logits' levels with dropout off, and the features' channel means."""
    sampler.load(features := sampler.encode(pixels))
    return sampler.sample(None), channel_means(features)
