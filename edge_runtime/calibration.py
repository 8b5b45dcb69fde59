"""What conversion learned from held-out photos about how far to trust a model."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from edge_runtime.image.io import Photo
from edge_runtime.image.quality import FeatureDistribution, PhotoLimits, measure_quality
from edge_runtime.image.specks import without_specks
from edge_runtime.sampling.moments import Map, logit, sigmoid
from edge_runtime.sampling.monte_carlo import THRESHOLD, MonteCarloSamples

# The candidates for a conformal threshold. The first, 0, takes every pixel or label.
THRESHOLD_GRID = np.append(np.float32(0), sigmoid(np.linspace(-14, 0, 281, dtype=np.float32)))


@dataclass(frozen=True, kw_only=True)
class Calibration:
    """What both tasks fit: a temperature, limits on photos, and the conformal risk curve."""

    photos: int
    samples: int
    temperature: float
    feature_distribution: FeatureDistribution
    limits: PhotoLimits
    patients: int
    missed_shares: list[float]
    """For each grid threshold, the mean share of lesion pixels or true labels below it."""

    def photo_faults(self, photo: Photo, features: NDArray[np.float32]) -> list[str]:
        """Return why the photo is unfit: its image quality, or its out-of-distribution score."""
        distance = self.feature_distribution.distance(features)
        return self.limits.broken_by(measure_quality(photo.square), distance)

    def conformal_threshold(self, share: float) -> float | None:
        """Return the highest threshold that keeps `share` of the truth, by conformal risk control.

        The share is an average over new patients. Return None if there were too few to promise it.
        """
        count = self.patients
        bounds = (count * np.array(self.missed_shares) + 1) / (count + 1)
        safe = THRESHOLD_GRID[bounds <= 1 - share + 1e-9]
        return float(safe[-1]) if safe.size else None


@dataclass(frozen=True, kw_only=True)
class MaskCalibration(Calibration):
    """A segmenter's calibration. `temperature` divides the mean's logit, so the outline stays."""

    temperature_without_dropout: float
    dice_weights: list[float]
    """The weights that take the confidence features to the logit of the expected Dice."""
    healthy_share: float
    """The share of the photos with nothing outlined that had no lesion."""
    min_confidence: float
    speck_side: int = 0
    """A part of the outline that fits in a square of this many cells of the grid is no lesion."""

    def without_specks(self, monte_carlo: MonteCarloSamples) -> MonteCarloSamples:
        """Return the samples' summary with the specks taken out of the mean's outline."""
        mean = without_specks(monte_carlo.mean, self.speck_side)
        return monte_carlo if mean is monte_carlo.mean else replace(monte_carlo, mean=mean)

    def confidence(self, monte_carlo: MonteCarloSamples) -> float:
        """Return the expected Dice or, with nothing outlined, the chance of no lesion."""
        peak = float(monte_carlo.mean.max())
        if peak <= THRESHOLD:
            return self.healthy_share * (1 - peak)
        return float(sigmoid(monte_carlo.confidence_features @ self.dice_weights))

    def clearance(self, monte_carlo: MonteCarloSamples) -> float:
        """Return how far from the threshold for review the confidence would end up."""
        return abs(self.confidence(self.without_specks(monte_carlo)) - self.min_confidence)


@dataclass(frozen=True, kw_only=True)
class LabelCalibration(Calibration):
    """A classifier's calibration. `temperature` divides each sample's logits."""

    def set_threshold(self, coverage: float) -> float:
        """Return the least probability of a label in the set."""
        return self.conformal_threshold(coverage) or 0.0


def scale_temperature(probability: Map, temperature: float) -> Map:
    """Apply temperature scaling to a map of probabilities."""
    return sigmoid(logit(probability) / np.float32(temperature))
