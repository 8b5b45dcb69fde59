"""The front door of the runtime."""

import operator
import os
from collections import deque
from functools import partial

from edge_runtime.dropout import draw_masks
from edge_runtime.errors import EdgeBayesError
from edge_runtime.model_file import read_model
from edge_runtime.moments import moments
from edge_runtime.photos import PhotoSource, load_photo
from edge_runtime.sampler import Sampler
from edge_runtime.segmentation import Segmentation

DEFAULT_SAMPLES = 100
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
        self, photo: PhotoSource, *, samples: int = DEFAULT_SAMPLES, seed: int = 0
    ) -> Segmentation:
        """Sample the model on a path, encoded bytes, a PIL image or an HxWx3 uint8 RGB array.

        The same photo, `samples` and `seed` always give the same result.
        """
        samples = _within("samples", samples, 1, MAX_SAMPLES)
        seed = _within("seed", seed, 0, 2**64 - 1)
        loaded = load_photo(photo, self.metadata.size)
        sites = self.metadata.sites
        masks = draw_masks(sites, samples if sites else 1, seed)
        try:
            sampler = self._idle.pop()
        except IndexError:
            sampler = self._new_sampler()
        mean, deviation, drawn = moments(sampler.probabilities(loaded.pixels, masks))
        self._idle.append(sampler)
        return Segmentation(loaded, mean, deviation, drawn)


def _within(name: str, value: int, low: int, high: int) -> int:
    if not hasattr(value, "__index__") or not low <= value <= high:
        raise ValueError(f"{name} must be a whole number from {low} to {high}; got {value!r}")
    return operator.index(value)
