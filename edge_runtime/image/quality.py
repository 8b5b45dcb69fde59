"""Image quality and the out-of-distribution score. Dropout alone finds ruined photos certain."""

import bisect
import itertools
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from PIL import Image

BLURRED = "the photo is blurred or lacks detail"
TOO_DARK = "the photo is too dark"
TOO_BRIGHT = "the photo is too bright"
UNFAMILIAR = "the photo is unlike the training photos"

SIDE = 128  # Photos are measured at this size, where the rounding of pixels hides no blur.
COARSE_STEP = 4
HIGHLIGHTS, MIDTONE = 0.9, 0.5  # The shares of the pixels that lie below these grey levels.
FLAT = 1.0  # Grey levels of detail that a blank photo can have from noise alone.


@dataclass(frozen=True)
class ImageQuality:
    """The measures of focus and exposure."""

    sharpness: float
    """The ratio of fine to coarse detail, in the worse direction, since a shake blurs only one."""
    highlights: float
    """The 90th percentile of the grey level, 0 to 255."""
    midtone: float
    """The median grey level."""


def measure_quality(square: Image.Image) -> ImageQuality:
    """Measure the square that the network sees."""
    image = square.convert("L")
    if image.width % SIDE == 0:
        image = image.reduce(image.width // SIDE)  # The same averages, several times sooner.
    elif image.width > SIDE:
        image = image.resize((SIDE, SIDE), Image.Resampling.BOX)
    grey = np.asarray(image, np.float32)

    def detail(values: np.ndarray, step: int) -> float:
        slope = values[step:] - values[:-step]
        curvature = (slope[step:] - slope[:-step]).ravel()
        return math.sqrt(np.einsum("i,i", curvature, curvature) / curvature.size)

    both = grey, np.ascontiguousarray(grey.T)
    sharpness = min(detail(g, 1) / (detail(g, COARSE_STEP) + FLAT) for g in both)
    below = list(itertools.accumulate(image.histogram()))
    highlights, midtone = (
        bisect.bisect_left(below, share * grey.size) for share in (HIGHLIGHTS, MIDTONE)
    )
    return ImageQuality(sharpness, highlights, midtone)


@dataclass(frozen=True)
class FeatureDistribution:
    """A Gaussian fitted to the last `len(centre)` channel means of the training photos."""

    centre: list[float]
    spread: list[float]
    whitening: list[float]
    """A lower triangle, row by row, that takes standardized features to independent ones."""

    def distance(self, features: NDArray[np.float32]) -> float:
        """Return the Mahalanobis distance from the training photos."""
        standardized = (features[-len(self.centre) :] - self.centre) / self.spread
        return float(np.linalg.norm(self.matrix @ standardized))

    @cached_property
    def matrix(self) -> NDArray[np.float64]:
        matrix = np.zeros((len(self.centre),) * 2)
        matrix[np.tril_indices_from(matrix)] = self.whitening
        return matrix


@dataclass(frozen=True)
class PhotoLimits:
    """The range of quality and distance within which a photo is fit to be judged."""

    min_sharpness: float
    min_highlights: float
    max_midtone: float
    max_distance: float

    def broken_by(self, quality: ImageQuality, distance: float) -> list[str]:
        """Return why a photo is unfit. Bad exposure also hides detail, so it comes alone."""
        if quality.highlights < self.min_highlights:
            return [TOO_DARK]
        if quality.midtone > self.max_midtone:
            return [TOO_BRIGHT]
        if quality.sharpness < self.min_sharpness:
            return [BLURRED]
        return [UNFAMILIAR] if distance > self.max_distance else []
