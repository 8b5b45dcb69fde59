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

from train.data.augment import Bytes, Crop, nearly_whole, random_crop
from train.data.dataset import PhotoSet
from train.data.pixel_store import PixelStore
from train.models.blocks import Array
from train.models.blueprint import Batch
from train.recipe import Recipe

MIN_LABELLED_SHARE = 0.3  # Real labels fill this much of a batch, however few they are.
# Crops are cheaper and more varied, but a network that never sees a whole photo misjudges one. So
# batches hold whole photos from this share of the run on.
WHOLE_FROM = 0.7


@dataclass(frozen=True)
class PseudoLabelled:
    """Unlabelled photos, with the teacher's probabilities for each as its soft target."""

    pixels: PixelStore
    targets: NDArray[np.float16]


@dataclass(frozen=True)
class Framing:
    """How the photos of one batch are cut."""

    side: int
    """The side of each crop in pixels."""
    share: float
    """The usual side of a crop, as a share of the photo's."""
    any_range: bool = False
    """Whether some crops are close-ups and some are distant shots."""
    whole_share: float = 0.0
    """The share of crops that are simply the photo, nearly whole."""

    def crop(self, rng: np.random.Generator, lesion: Bytes | None = None) -> Crop:
        if rng.random() < self.whole_share:
            return nearly_whole(rng)
        return random_crop(self.share, rng, lesion, any_range=self.any_range)


@dataclass(frozen=True)
class Batches(ABC):
    """A task's side of training: its examples, its loss and its score."""

    photos: PhotoSet
    indices: NDArray[np.intp]
    """The labelled photos to draw from."""
    recipe: Recipe
    plausible: dict[str, list[str]]
    """For each anatomical site, the labels that can occur there."""
    pseudo_labelled: PseudoLabelled | None = None
    stride: float = 1
    """How many pixels a side each of a segmenter's logits covers."""

    @property
    def labels(self) -> list[str]:
        """The labels that the network must tell apart. A segmenter has none."""
        return []

    @property
    def steps_per_epoch(self) -> int:
        return math.ceil(len(self._odds) / self.recipe.batch)

    def for_network(self, model: Any) -> Self:
        """Return these batches with their truth in the shape of `model`'s logits."""
        side = model.input.shape[1] or self.recipe.size
        return replace(self, stride=side / model.compute_output_shape((1, side, side, 3))[1])

    def at(self, step: int, progress: float = 0) -> Batch:
        """Return the batch for a step, at which `progress` of the run is done."""
        framing, count = self._framing(whole=progress >= WHOLE_FROM)
        return self.draw(count, framing, np.random.default_rng([self.recipe.seed, 1, step]))

    def draw(self, count: int, framing: Framing, rng: np.random.Generator) -> Batch:
        examples = [
            self._example(*self._source(place), framing, rng)
            for place in rng.choice(len(self._odds), count, p=self._odds)
        ]
        pixels, truth = (np.stack(part, dtype=np.float32) for part in zip(*examples, strict=True))
        return pixels, truth

    def starting_at(
        self, step: int, progress: Callable[[int], float]
    ) -> Generator[Batch, None, None]:
        """Yield batches without end, making the next while the last one trains."""
        with ThreadPoolExecutor(1) as worker:
            coming = worker.submit(self.at, step, progress(step))
            for following in itertools.count(step + 1):
                ready, coming = coming, worker.submit(self.at, following, progress(following))
                yield ready.result()

    @abstractmethod
    def loss(self, truth: Any, logits: Any) -> Any: ...

    @abstractmethod
    def score(self, logits: Array, indices: NDArray[np.intp]) -> tuple[float, float]:
        """Return the loss, and the Dice or the accuracy, from those whole photos' logits."""

    @abstractmethod
    def _framing(self, *, whole: bool) -> tuple[Framing, int]:
        """Return how to cut a batch, and how many photos it holds."""

    @abstractmethod
    def _truth(self, index: int) -> Any:
        """Return the truth of a labelled photo, as `_example` takes it."""

    @abstractmethod
    def _pseudo_truth(self, target: NDArray[np.float16]) -> Any:
        """Return the teacher's target for a photo in the same form."""

    @abstractmethod
    def _example(
        self, pixels: Bytes, truth: Any, framing: Framing, rng: np.random.Generator
    ) -> tuple[Bytes, Array]:
        """Return an augmented crop, and what the loss compares its logits with."""

    def _weights(self) -> NDArray[np.float64]:
        """Return how often to draw each labelled photo, relative to the others."""
        return np.ones(len(self.indices))

    def _source(self, place: int) -> tuple[Bytes, Any]:
        if place < len(self.indices):
            return self.photos.pixels[self.indices[place]], self._truth(self.indices[place])
        assert self.pseudo_labelled
        place -= len(self.indices)
        target = self.pseudo_labelled.targets[place]
        return self.pseudo_labelled.pixels[place], self._pseudo_truth(target)

    @cached_property
    def _odds(self) -> NDArray[np.float64]:
        """The chance of drawing each labelled photo, and then each pseudo-labelled one."""
        weights = self._weights()
        others = len(self.pseudo_labelled.pixels) if self.pseudo_labelled else 0
        share = max(MIN_LABELLED_SHARE, len(weights) / (len(weights) + others))
        return np.append(share * weights / weights.sum(), np.full(others, 1 - share) / others)
