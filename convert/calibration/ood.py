"""Fitting the limits on image quality and the out-of-distribution score to training photos."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.stats import median_abs_deviation, t
from sklearn.covariance import oas

from convert.photo_choice import ConversionPhotos
from edge_runtime.image.quality import FeatureDistribution, PhotoLimits, measure_quality
from edge_runtime.sampling.interpreter import Sampler, channel_means

CHANNELS = 160  # At most this many are used: the last ones, which are the coarsest.
RARE = 0.01  # Each limit lies beyond all but this share of the training photos.
SHARPNESS_ROOM, DARKNESS_ROOM, BRIGHTNESS_ROOM = 0.85, 0.6, 0.4
# This is about four standard deviations. Distances have a heavier tail, so some photos exceed it.
DISTANCE_TAIL = 5e-5
MIN_LOG_SPREAD = 0.05
OBJECT_SIDES = (0.125, 0.4)  # As shares of the photo's side.


def fit_photo_checks(
    sampler: Sampler, photos: ConversionPhotos, features: Sequence[NDArray[np.float32]]
) -> tuple[FeatureDistribution, PhotoLimits]:
    """Return the distribution and the limits, given the channel means of `photos.held_out`."""
    encoded = map(sampler.encode, with_objects(photos.fitted))
    feature_distribution = fit_feature_distribution(np.stack(list(map(channel_means, encoded))))
    return feature_distribution, fit_limits(
        photos, list(map(feature_distribution.distance, features))
    )


def with_objects(photos: NDArray[np.uint8]) -> Iterator[NDArray[np.uint8]]:
    """Yield the photos, every second one with a coloured patch.

    The distribution is fitted to these, so that a glove, a ruler or a label does not leave it.
    """
    rng, side = np.random.default_rng(0), photos.shape[1]
    for index, pixels in enumerate(map(np.copy, photos)):
        if index % 2:
            height, width = (side * rng.uniform(*OBJECT_SIDES, 2)).astype(int)
            top, left = rng.integers([side - height, side - width])
            pixels[top : top + height, left : left + width] = rng.integers(256, size=3)
        yield pixels


def fit_feature_distribution(features: NDArray[np.float32]) -> FeatureDistribution:
    """Fit a Gaussian to (N, C). Shrinkage keeps it sound with fewer photos than channels."""
    chosen = features[:, -CHANNELS:].astype(np.float64)
    centre, spread = chosen.mean(axis=0), chosen.std(axis=0)
    # A channel that never varied in training must not make every new photo look strange.
    spread = np.maximum(spread, 0.1 * spread.mean() + 1e-6)
    covariance = oas((chosen - centre) / spread, assume_centered=True)[0]
    whitening = np.linalg.inv(np.linalg.cholesky(covariance + 0.01 * np.eye(len(centre))))
    triangle = whitening[np.tril_indices_from(whitening)].round(3)
    return FeatureDistribution(
        centre.round(6).tolist(), spread.round(6).tolist(), triangle.tolist()
    )


def fit_limits(photos: ConversionPhotos, held_out_distances: Sequence[float]) -> PhotoLimits:
    qualities = [
        measure_quality(Image.fromarray(pixels))
        for part in (photos.fitted, photos.held_out)
        for pixels in part
    ]
    brightest = float(np.quantile([each.midtone for each in qualities], 1 - RARE))
    logs = np.log(np.maximum(held_out_distances, 1e-6))
    spread = max(median_abs_deviation(logs, scale="normal"), MIN_LOG_SPREAD)
    # Student's t widens the limit when few photos were held out.
    reach = t.isf(DISTANCE_TAIL, max(len(logs) - 1, 4))
    return PhotoLimits(
        min_sharpness=SHARPNESS_ROOM
        * float(np.quantile([each.sharpness for each in qualities], RARE)),
        min_highlights=DARKNESS_ROOM
        * float(np.quantile([each.highlights for each in qualities], RARE)),
        max_midtone=brightest + BRIGHTNESS_ROOM * (255 - brightest),
        max_distance=float(np.exp(np.median(logs) + reach * spread)),
    )
