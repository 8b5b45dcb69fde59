"""The front door of the runtime."""

import operator
import os
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from edge_runtime.draws import draw, draw_without_dropout
from edge_runtime.errors import EdgeBayesError
from edge_runtime.model_file import read_model
from edge_runtime.photos import PhotoSource, load_photo
from edge_runtime.sampler import Sampler
from edge_runtime.segmentation import Segmentation

DEFAULT_SAMPLES = 100
DEFAULT_RECALL = 0.9
MAX_SAMPLES = 100_000
MAX_THREADS = 256


class Segmenter:
    """Outlines lesions with a model made by `edgebayes convert`.

    `threads` is how many cores one call uses. Calls from several threads run side by side, each
    on an interpreter of its own.
    """

    def __init__(self, model: str | os.PathLike[str], *, threads: int = 1) -> None:
        threads = _within("threads", threads, 1, MAX_THREADS)
        graph, self.metadata = read_model(model)
        self._new_sampler = partial(Sampler, graph, self.metadata.sites, threads)
        try:
            self._idle = deque([self._new_sampler()])
        except (RuntimeError, ValueError) as error:
            raise EdgeBayesError(f"{model}: this interpreter cannot load it: {error}") from error

    def predict(
        self,
        photo: PhotoSource,
        *,
        samples: int = DEFAULT_SAMPLES,
        seed: int = 0,
        recall: float = DEFAULT_RECALL,
    ) -> Segmentation:
        """Sample the model on a path, encoded bytes, a PIL image or an HxWx3 uint8 RGB array.

        The same photo, `samples` and `seed` always give the same result. `recall` is the share of
        a lesion's pixels that the result's `safety_mask` must hold on average.
        """
        samples = _within("samples", samples, 1, MAX_SAMPLES)
        seed = _within("seed", seed, 0, 2**64 - 1)
        if not 0 < recall < 1:
            raise ValueError(f"recall must be above 0 and below 1; got {recall!r}")
        loaded, calibration = load_photo(photo, self.metadata.size), self.metadata.calibration
        with self._sampler() as sampler:
            draws = draw(sampler, loaded.pixels, samples, seed, mirror=self.metadata.mirror)
        return Segmentation(loaded, draws, calibration, calibration.temperature, recall=recall)

    def predict_without_dropout(self, photo: PhotoSource) -> Segmentation:
        """One plain pass: the free alternative that `evaluate` holds sampling against."""
        loaded, calibration = load_photo(photo, self.metadata.size), self.metadata.calibration
        with self._sampler() as sampler:
            draws = draw_without_dropout(sampler, loaded.pixels)
        temperature = calibration.temperature_without_dropout
        return Segmentation(loaded, draws, calibration, temperature, recall=DEFAULT_RECALL)

    @contextmanager
    def _sampler(self) -> Iterator[Sampler]:
        try:
            sampler = self._idle.pop()
        except IndexError:
            sampler = self._new_sampler()
        yield sampler
        self._idle.append(sampler)  # One that was interrupted is not used again.


def _within(name: str, value: int, low: int, high: int) -> int:
    if not hasattr(value, "__index__") or not low <= value <= high:
        raise ValueError(f"{name} must be a whole number from {low} to {high}; got {value!r}")
    return operator.index(value)
