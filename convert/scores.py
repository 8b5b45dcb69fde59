"""Scoring a network on held-out photos, against answers that never look at the photo."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from convert.errors import CheckFailed
from convert.photo_choice import ConversionPhotos, spread
from edge_runtime.image.resize import resize_map
from edge_runtime.sampling.moments import Map, sigmoid
from edge_runtime.sampling.monte_carlo import THRESHOLD

SCORED_PHOTOS = 200
RESAMPLES = 1000
LEAST_GAIN = 0.01  # Over a trivial answer.
BLOB_RADII = np.linspace(0.04, 0.64, 31)  # As shares of the side.


@dataclass(frozen=True)
class Tally:
    """Counts of shape (photos, classes). The score is the classes' mean of hits over totals.

    Pooled Dice has this form with one class, and so has balanced accuracy.
    """

    hits: np.ndarray
    totals: np.ndarray

    @property
    def score(self) -> float:
        return float(self._scores(np.ones((1, len(self.hits))))[0])

    def beats(self, other: "Tally", gain: float, certainty: float) -> bool:
        """Return whether it scores `gain` higher, and higher in that share of resamples."""
        # The Bayesian bootstrap reweights the photos, so it never loses a rare class.
        weights = np.random.default_rng(0).exponential(size=(RESAMPLES, len(self.hits)))
        ahead = np.mean(self._scores(weights) > other._scores(weights))
        return bool(self.score >= other.score + gain and ahead >= certainty)

    def _scores(self, weights: np.ndarray) -> np.ndarray:
        present = self.totals.any(axis=0)
        if not present.any():  # Nothing was there, and nothing was found.
            return np.ones(len(weights))
        return np.mean(weights @ self.hits[:, present] / (weights @ self.totals[:, present]), 1)


class Scorer(ABC):
    """Scores logits for `pixels`, an even spread of the held-out photos."""

    measure: ClassVar[str]
    certainty: ClassVar[float]
    """In what share of resamples a model must beat a trivial answer."""

    def __init__(self, photos: ConversionPhotos, most: int = SCORED_PHOTOS) -> None:
        self.chosen = spread(range(len(photos.held_out)), most)
        self.pixels = photos.held_out[self.chosen]

    @abstractmethod
    def tally(self, logits: Map) -> Tally:
        """Count how the answers fare."""

    @abstractmethod
    def trivial_answers(self, logits: Map) -> dict[str, Tally]:
        """Count how the answers that ignore the photo fare, by their descriptions."""

    @abstractmethod
    def summary(self, logits: Map) -> dict[str, float]:
        """Return the figure that a model file records."""

    def require_better_than_trivial(self, logits: Map, advice: str) -> None:
        """Raise CheckFailed, ending in `advice`, unless the model beats every trivial answer."""
        own, answers = self.tally(logits), self.trivial_answers(logits)
        for answer, trivial in sorted(answers.items(), key=lambda pair: -pair[1].score):
            if not own.beats(trivial, LEAST_GAIN, self.certainty):
                raise CheckFailed(
                    f"it does no better than a trivial answer: its {self.measure} on "
                    f"{len(self.pixels)} held-out photos is {own.score:.3f}, and {answer} gives "
                    f"{trivial.score:.3f}; {advice}"
                )


class MaskScorer(Scorer):
    """Scores pooled Dice on the square that the network sees."""

    measure = "Dice"
    certainty = 0.5  # An outline that ignores the photo loses to the blob by far, not by chance.

    def __init__(self, photos: ConversionPhotos, most: int = SCORED_PHOTOS) -> None:
        super().__init__(photos, most)
        self._side = self.pixels.shape[1]
        truths = [photos.truth[index] for index in self.chosen]
        self.lesion = np.stack([self._square(each.lesion) for each in truths])
        self._scored = np.stack(
            [self._square(each.scored(np.ones_like(each.lesion))) for each in truths]
        )

    def masks(self, logits: Map) -> NDArray[np.bool_]:
        """Return the masks (N, size, size) that the runtime would make of `logits` (N, H, W)."""
        size = self._side, self._side
        return np.stack([resize_map(sigmoid(each), size) > THRESHOLD for each in logits])

    def tally(self, logits: Map) -> Tally:
        return self.tally_masks(self.masks(logits))

    def tally_masks(self, masks: NDArray[np.bool_]) -> Tally:
        """Count how masks fare: one for each photo, or one for all."""
        found = masks & self._scored
        shared, predicted, true = (
            np.array([[np.count_nonzero(mask)] for mask in each])
            for each in (found & self.lesion, found, self.lesion)
        )
        return Tally(2 * shared, predicted + true)

    def trivial_answers(self, logits: Map) -> dict[str, Tally]:
        offsets = (np.arange(self._side) + 0.5) / self._side - 0.5
        radii = np.hypot(offsets, offsets[:, None])
        blobs = [self.tally_masks(radii < radius) for radius in BLOB_RADII]
        return {
            "outlining nothing": self.tally_masks(radii < 0),
            "outlining everything": self.tally_masks(radii >= 0),
            "a fixed blob in the centre": _best_on_the_others(blobs),
            "its average outline for every photo": self.tally_masks(
                self.masks(logits).mean(axis=0) > 0.5
            ),
        }

    def summary(self, logits: Map) -> dict[str, float]:
        return {"held_out_dice": round(self.tally(logits).score, 4)}

    def _square(self, mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
        size = self._side, self._side
        return np.asarray(Image.fromarray(mask).resize(size, Image.Resampling.NEAREST))


class LabelScorer(Scorer):
    """Scores balanced accuracy, on which naming the commonest label does as badly as guessing."""

    measure = "balanced accuracy"
    certainty = 0.9  # Guessing at random is ahead of any fixed label half of the time.

    def __init__(self, photos: ConversionPhotos, most: int = SCORED_PHOTOS) -> None:
        super().__init__(photos, most)
        self.labels = photos.labels
        self.classes = np.take(photos.classes, self.chosen)
        self._truth = np.eye(len(self.labels))[self.classes]

    def tally(self, logits: Map) -> Tally:
        right = logits.argmax(axis=1) == self.classes
        return Tally(self._truth * right[:, None], self._truth)

    def trivial_answers(self, logits: Map) -> dict[str, Tally]:
        commonest = self._truth.sum(axis=0).argmax()
        always = self._truth * (self.classes == commonest)[:, None]
        return {f"always naming {self.labels[commonest]}": Tally(always, self._truth)}

    def summary(self, logits: Map) -> dict[str, float]:
        accuracy = np.mean(logits.argmax(axis=1) == self.classes)
        return {"held_out_accuracy": round(float(accuracy), 4)}


def _best_on_the_others(answers: list[Tally]) -> Tally:
    """Give each photo the answer that does best on the others, so that luck favours none."""
    hits, totals = np.stack([(each.hits, each.totals) for each in answers], axis=1)
    rest_hits, rest_totals = (each.sum(axis=1, keepdims=True) - each for each in (hits, totals))
    best = (rest_hits / np.maximum(rest_totals, 1)).argmax(axis=0, keepdims=True)
    return Tally(*(np.take_along_axis(each, best, 0)[0] for each in (hits, totals)))
