"""Sampling one photo, and what is kept of the samples."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge_runtime.dropout import draw_masks
from edge_runtime.moments import Map, moments
from edge_runtime.sampler import Sampler

# The steps through rows and columns that give the photo itself, then its three mirror images.
VIEWS = ((1, 1), (1, -1), (-1, 1), (-1, -1))
KEPT_VOTES = 128
THRESHOLD = 0.5  # A pixel is outlined where its probability is above this.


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


def draw(
    sampler: Sampler, pixels: NDArray[np.uint8], samples: int, seed: int, *, mirror: bool
) -> Draws:
    """With `mirror`, the samples are shared evenly between the photo and its mirror images."""
    samples = samples if sampler.sites else 1
    views = VIEWS[: samples if mirror else 1]
    masks = draw_masks(sampler.sites, samples, seed)
    votes, features = [], []

    def maps() -> Iterator[Map]:
        numbered = enumerate(masks)
        for place, (rows, columns) in enumerate(views):
            features.append(sampler.encode(pixels[::rows, ::columns]))
            share = len(range(place, samples, len(views)))
            for index, drawn in itertools.islice(numbered, share):
                values = np.ascontiguousarray(sampler.sample(drawn)[::rows, ::columns])
                if index * KEPT_VOTES % samples < KEPT_VOTES:
                    votes.append(values > THRESHOLD)
                yield values

    mean, deviation, count = moments(maps())
    return Draws(mean, deviation, count, np.stack(votes), features[0])


def draw_without_dropout(sampler: Sampler, pixels: NDArray[np.uint8]) -> Draws:
    features = sampler.encode(pixels)
    values = sampler.sample(None)
    return Draws(values, np.zeros_like(values), 1, values[None] > THRESHOLD, features)
