"""The front door of the runtime."""

import operator
import os
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Final, Literal

import numpy as np

from edge_runtime.draws import Draws, draw, draw_from_student, draw_without_dropout
from edge_runtime.errors import EdgeBayesError
from edge_runtime.model_file import read_model
from edge_runtime.photos import Photo, PhotoSource, load_photo
from edge_runtime.sampler import Sampler
from edge_runtime.segmentation import Segmentation
from edge_runtime.settling import settle

Samples = int | Literal["auto", "single"]

AUTO: Final = "auto"
SINGLE: Final = "single"
DEFAULT_RECALL = 0.9
MAX_SAMPLES = 100_000
MAX_THREADS = 256
SCRATCH_BYTES = 1 << 22


class Segmenter:
    """Outlines lesions with a model made by `edgebayes convert`.

    `threads` is how many cores one call uses. Calls from several threads run side by side, each
    on an interpreter of its own.
    """

    def __init__(self, model: str | os.PathLike[str], *, threads: int = 1) -> None:
        threads = _within("threads", threads, 1, MAX_THREADS)
        # Once a block this large has been freed, glibc keeps smaller ones instead of handing their
        # pages back and faulting them in again for every photo.
        np.empty(SCRATCH_BYTES, np.uint8)
        self._path = model
        graph, self.metadata = read_model(model)
        self._new_sampler = partial(Sampler, graph, self.metadata.sites, threads)
        try:
            self._idle = deque([self._new_sampler()])
        except (RuntimeError, ValueError) as error:
            raise EdgeBayesError(f"{model}: this interpreter cannot load it: {error}") from error

    def predict(
        self,
        photo: PhotoSource | Photo,
        *,
        samples: Samples = AUTO,
        seed: int = 0,
        recall: float = DEFAULT_RECALL,
    ) -> Segmentation:
        """Sample the model on a path, encoded bytes, a PIL image or an HxWx3 uint8 RGB array.

        `samples` is a count; or "auto", which draws until the result has settled; or "single",
        one pass that only approximates sampling, for live preview.

        The same photo, `samples` and `seed` always give the same result. `recall` is the share of
        a lesion's pixels that the result's `safety_mask` must hold on average.
        """
        samples = self.checked(samples)
        seed = _within("seed", seed, 0, 2**64 - 1)
        if not 0 < recall < 1:
            raise ValueError(f"recall must be above 0 and below 1; got {recall!r}")
        loaded, calibration = load_photo(photo, self.metadata.size), self.metadata.calibration
        with self._sampler() as sampler:
            draws = self._draw(sampler, loaded, samples, seed)
        return Segmentation(loaded, draws, calibration, calibration.temperature, recall=recall)

    def predict_without_dropout(self, photo: PhotoSource | Photo) -> Segmentation:
        """One plain pass: the free alternative that `evaluate` holds sampling against."""
        loaded, calibration = load_photo(photo, self.metadata.size), self.metadata.calibration
        with self._sampler() as sampler:
            draws = draw_without_dropout(sampler, loaded.pixels)
        temperature = calibration.temperature_without_dropout
        return Segmentation(loaded, draws, calibration, temperature, recall=DEFAULT_RECALL)

    def checked(self, samples: Samples) -> Samples:
        """`samples` as this model will run it. Raises if it cannot."""
        if samples not in (AUTO, SINGLE):
            samples = _within("samples", samples, 1, MAX_SAMPLES, f', "{AUTO}" or "{SINGLE}"')
        if not self.metadata.sites:
            return 1
        if samples == SINGLE and not self.metadata.student:
            raise EdgeBayesError(
                f"{self._path}: has no student for a single pass; "
                "make it again with `edgebayes convert`"
            )
        return samples

    def _draw(self, sampler: Sampler, photo: Photo, samples: Samples, seed: int) -> Draws:
        views, calibration = self.metadata.views, self.metadata.calibration
        if samples == AUTO:
            return settle(sampler, photo.pixels, seed, views=views, clearance=calibration.clearance)
        if samples == SINGLE:
            return draw_from_student(sampler, photo.pixels)
        return draw(sampler, photo.pixels, samples, seed, views=views)

    @contextmanager
    def _sampler(self) -> Iterator[Sampler]:
        try:
            sampler = self._idle.pop()
        except IndexError:
            sampler = self._new_sampler()
        yield sampler
        self._idle.append(sampler)  # One that was interrupted is not used again.


def _within(name: str, value: int, low: int, high: int, others: str = "") -> int:
    if not hasattr(value, "__index__") or not low <= value <= high:
        raise ValueError(
            f"{name} must be a whole number from {low} to {high}{others}; got {value!r}"
        )
    return operator.index(value)
