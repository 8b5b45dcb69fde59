"""The stream of training batches. Each depends only on the seed and its step, so a run resumes."""

import itertools
import math
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from train.augment import augment
from train.photo_set import PhotoSet
from train.recipe import Recipe

Batch = tuple[NDArray[np.float32], NDArray[np.float32]]


@dataclass(frozen=True)
class Batches:
    photos: PhotoSet
    indices: NDArray[np.intp]
    """The photos to draw from."""
    recipe: Recipe
    stride: int
    """How many pixels a side each of the model's logits covers."""

    @property
    def steps_per_epoch(self) -> int:
        return math.ceil(len(self.indices) / self.recipe.batch)

    def at(self, step: int) -> Batch:
        """Pixels (B, crop, crop, 3) of 0 to 255, and lesion shares (B, h, w, 1) of 0 to 1."""
        epoch, place = divmod(step, self.steps_per_epoch)
        seed, batch = self.recipe.seed, self.recipe.batch
        order = np.random.default_rng([seed, 0, epoch]).permutation(self.indices)
        rng = np.random.default_rng([seed, 1, step])
        windows = [
            augment(self.photos.pixels[i], self.photos.masks[i], self.recipe.crop, self.stride, rng)
            for i in order.take(range(place * batch, (place + 1) * batch), mode="wrap")
        ]
        pixels, masks = (np.stack(part, dtype=np.float32) for part in zip(*windows, strict=True))
        return pixels, masks[..., None] / np.float32(255)

    def starting_at(self, step: int) -> Generator[Batch, None, None]:
        """Yield batches without end, making the next while the last one trains."""
        with ThreadPoolExecutor(1) as worker:
            coming = worker.submit(self.at, step)
            for following in itertools.count(step + 1):
                ready, coming = coming, worker.submit(self.at, following)
                yield ready.result()
