"""The stream of training batches. Each depends only on the seed and its step, so a run resumes."""

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from benchmarks.evaluation.overlap import Overlap
from convert.calibration.classification import fit_label_temperature
from edge_runtime.model_file import CLASSIFICATION, SEGMENTATION
from train.data.augment import augment, augment_for_type, augment_whole
from train.data.dataset import PhotoSet
from train.losses import classification_loss, segmentation_loss
from train.models.blueprint import Batch
from train.recipe import SIZE_STEP, Recipe

# A photo is drawn in proportion to its label's count to the power of minus this. At 0 rare labels
# are hardly learned; at 1 they are named far too often.
REBALANCING = 0.35
# Windows are cheaper and more varied, but their pooled features differ from a whole photo's. So a
# classifier sees whole photos from this share of its run on.
WHOLE_FROM = 0.7


@dataclass(frozen=True)
class Batches(ABC):
    photos: PhotoSet
    indices: NDArray[np.intp]
    """The photos to draw from."""
    recipe: Recipe
    plausible: dict[str, list[str]]
    """For each anatomical site, the labels that can occur there."""
    stride: int = 1
    """How many pixels a side each of a segmenter's logits covers."""

    @property
    def labels(self) -> list[str]:
        """The labels that the network must tell apart. A segmenter has none."""
        return []

    def for_network(self, model: Any) -> Self:
        """Return these batches with their truth in the shape of `model`'s logits."""
        return self

    @abstractmethod
    def loss(self, truth: Any, logits: Any) -> Any: ...

    @property
    def steps_per_epoch(self) -> int:
        return math.ceil(len(self.indices) / self.recipe.batch)

    @abstractmethod
    def at(self, step: int, progress: float = 0) -> Batch: ...

    @abstractmethod
    def score(self, logits: NDArray[np.float32], indices: NDArray[np.intp]) -> tuple[float, float]:
        """The loss, and the Dice or the accuracy, from the logits of those whole photos."""

    def starting_at(
        self, step: int, progress: Callable[[int], float]
    ) -> Generator[Batch, None, None]:
        """Yield batches without end, making the next while the last one trains."""
        with ThreadPoolExecutor(1) as worker:
            coming = worker.submit(self.at, step, progress(step))
            for following in itertools.count(step + 1):
                ready, coming = coming, worker.submit(self.at, following, progress(following))
                yield ready.result()


@dataclass(frozen=True)
class MaskBatches(Batches):
    def for_network(self, model: Any) -> Self:
        side = model.compute_output_shape((1, SIZE_STEP, SIZE_STEP, 3))[1]
        return replace(self, stride=SIZE_STEP // side)

    def loss(self, truth: Any, logits: Any) -> Any:
        return segmentation_loss(truth, logits)

    def at(self, step: int, progress: float = 0) -> Batch:
        """The truth is as `segmentation_loss` takes it."""
        epoch, place = divmod(step, self.steps_per_epoch)
        seed, batch = self.recipe.seed, self.recipe.batch
        order = np.random.default_rng([seed, 0, epoch]).permutation(self.indices)
        rng = np.random.default_rng([seed, 1, step])
        windows = [
            augment(self.photos.pixels[i], self._masks(i), self.recipe.crop, self.stride, rng)
            for i in order.take(range(place * batch, (place + 1) * batch), mode="wrap")
        ]
        pixels, masks = (np.stack(part, dtype=np.float32) for part in zip(*windows, strict=True))
        return pixels, _weighted(masks)

    def score(self, logits: NDArray[np.float32], indices: NDArray[np.intp]) -> tuple[float, float]:
        count, side = logits.shape[:2]
        masks = np.stack(self._masks(indices), axis=-1)
        cells = masks.reshape(count, side, self.stride, side, self.stride, -1)
        truth = _weighted(cells.mean(axis=(2, 4), dtype=np.float32))
        predicted = (logits > 0) & (truth[..., 1:] > 0.5).all(axis=-1)
        loss = segmentation_loss(truth, logits[..., None])
        return float(loss), Overlap().add(predicted, truth[..., 0] > 0.5).dice

    def _masks(self, index: int | NDArray[np.intp]) -> list[NDArray[np.uint8]]:
        stores = [self.photos.masks, self.photos.ignored][: 2 if self.photos.ignored_share else 1]
        return [store[index] for store in stores]


@dataclass(frozen=True)
class LabelBatches(Batches):
    @property
    def labels(self) -> list[str]:
        return self.photos.labels

    def loss(self, truth: Any, logits: Any) -> Any:
        smoothing = self.recipe.spec.label_smoothing
        return classification_loss(truth, logits, self.recipe.prior_weight, smoothing)

    def at(self, step: int, progress: float = 0) -> Batch:
        """The truth is as `classification_loss` takes it."""
        rng = np.random.default_rng([self.recipe.seed, 1, step])
        chosen = rng.choice(self.indices, self.recipe.batch, p=self._odds)
        windows = [
            augment_whole(pixels, rng)
            if progress >= WHOLE_FROM
            else augment_for_type(pixels, self.recipe.crop, rng)
            for pixels in self.photos.pixels[chosen]
        ]
        return np.stack(windows, dtype=np.float32), self._truth[chosen]

    def score(self, logits: NDArray[np.float32], indices: NDArray[np.intp]) -> tuple[float, float]:
        """At the best temperature, since conversion will cure mere overconfidence."""
        classes = self.photos.classes[indices]
        cooled = logits / fit_label_temperature(logits[:, None], classes)
        loss = classification_loss(self._truth[indices], cooled, self.recipe.prior_weight)
        return float(loss), float(np.mean(logits.argmax(axis=1) == classes))

    @cached_property
    def _odds(self) -> NDArray[np.float64]:
        classes = self.photos.classes[self.indices]
        odds = np.bincount(classes)[classes] ** -REBALANCING
        return odds / odds.sum()

    @cached_property
    def _truth(self) -> NDArray[np.float32]:
        labels = self.photos.labels
        implausible = [
            [label not in self.plausible.get(example.site, labels) for label in labels]
            for example in self.photos.examples
        ]
        return np.hstack([np.eye(len(labels))[self.photos.classes], implausible], dtype=np.float32)


BATCHES: dict[str, type[Batches]] = {SEGMENTATION: MaskBatches, CLASSIFICATION: LabelBatches}


def _weighted(masks: NDArray[np.float32]) -> NDArray[np.float32]:
    """From 0 to 255 for lesion and for ignored, if that is there, to a share and a weight."""
    shares = masks / np.float32(255)
    shares[..., 1:] = 1 - shares[..., 1:]
    return shares
