"""What conversion learned from held-out photos about how far to trust a model."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from edge_runtime.draws import THRESHOLD, Draws
from edge_runtime.fitness import Familiarity, Limits
from edge_runtime.moments import Map, logit, sigmoid

# The safety margin is cut at one of these probabilities. The first, 0, takes the whole photo.
MARGIN_CUTS = np.append(np.float32(0), sigmoid(np.linspace(-14, 0, 281, dtype=np.float32)))


@dataclass(frozen=True, kw_only=True)
class Calibration:
    photos: int
    samples: int
    temperature: float
    """The logit of the mean is divided by this, which leaves the outline where it is."""
    temperature_without_dropout: float
    dice_weights: list[float]
    """From `Draws.signs` to the logit of the expected Dice."""
    healthy_share: float
    """Of the photos with nothing outlined, the share that had no lesion."""
    min_confidence: float
    familiarity: Familiarity
    limits: Limits
    lesion_patients: int
    missed_shares: list[float]
    """For each of MARGIN_CUTS, the mean share of a lesion's pixels that lay below it."""

    @classmethod
    def from_dict(cls, content: dict[str, Any]) -> "Calibration":
        parts: dict[str, Any] = {
            "familiarity": Familiarity(**content["familiarity"]),
            "limits": Limits(**content["limits"]),
        }
        return cls(**content | parts)

    def confidence(self, draws: Draws) -> float:
        """The Dice to expect; with nothing outlined, the chance that there is no lesion."""
        peak = float(draws.mean.max())
        if peak <= THRESHOLD:
            return self.healthy_share * (1 - peak)
        return float(sigmoid(draws.signs @ self.dice_weights))

    def clearance(self, draws: Draws) -> float:
        """How far the confidence is from the cut that decides on review."""
        return abs(self.confidence(draws) - self.min_confidence)

    def margin_cut(self, recall: float) -> float | None:
        """By conformal risk control, the highest cut that keeps `recall` of a lesion on average.

        None if there were too few patients to promise that.
        """
        count = self.lesion_patients
        bounds = (count * np.array(self.missed_shares) + 1) / (count + 1)
        safe = MARGIN_CUTS[bounds <= 1 - recall + 1e-9]
        return float(safe[-1]) if safe.size else None


def soften(probability: Map, temperature: float) -> Map:
    return sigmoid(logit(probability) / np.float32(temperature))
