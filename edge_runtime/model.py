"""What a segmenter and a classifier share: the file, its interpreters and the settings' limits."""

import operator
import os
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Final, Generic, Literal, TypeVar

import numpy as np

from edge_runtime.errors import EdgeBayesError, OptionError
from edge_runtime.image.io import SEVERAL_PHOTOS, Photo, PhotoSource, list_photos, load_photo
from edge_runtime.model_file import Metadata, read_model
from edge_runtime.sampling.interpreter import Sampler

SampleCount = int | Literal["auto", "single"]
ResultType = TypeVar("ResultType")

AUTO: Final = "auto"
SINGLE: Final = "single"
MAX_SAMPLES = 100_000
MAX_SEED = 2**64 - 1
MAX_THREADS = 256
SCRATCH_BYTES = 1 << 22


class Predictor(ABC, Generic[ResultType]):
    """Anything that gives a result for one photo, and so for many."""

    @abstractmethod
    def predict(self, photo: PhotoSource) -> ResultType: ...

    def predict_stream(
        self, frames: Iterable[PhotoSource] | str | os.PathLike[str], **options: Any
    ) -> Iterator[ResultType]:
        """Yield the result of each photo in a list or a folder, or of each frame of a camera.

        A frame is fetched only when its result is asked for, so a live camera's is the newest. It
        is copied, so the camera may reuse its buffer. `options` are those of `predict`.

        Example:
            for result in segmenter.predict_stream("photos"):
                print(result.photo.path, result)
        """
        photos: Iterable[PhotoSource]
        if isinstance(frames, str | os.PathLike):
            photos = list_photos(Path(frames)) if Path(frames).is_dir() else [frames]
        else:
            photos = frames
        for photo in photos:
            yield self.predict(photo, **options)


class Model:
    """A model file, opened for inference. `threads` is how many cores one call uses.

    Calls from several threads run side by side, each on an interpreter of its own.
    """

    task: ClassVar[str]

    def __init__(
        self,
        model: str | os.PathLike[str],
        *,
        threads: int = 1,
        _content: tuple[bytes, Metadata] | None = None,
    ) -> None:
        threads = within("threads", threads, 1, MAX_THREADS)
        # Once a block this large has been freed, glibc keeps smaller ones instead of handing their
        # pages back and faulting them in again for every photo.
        np.empty(SCRATCH_BYTES, np.uint8)
        model = self._path = os.fspath(model)
        graph, self.metadata = _content or read_model(model)  # `open_model` has read it already.
        if self.metadata.task != self.task:
            raise EdgeBayesError(f"{model}: is a model for {self.metadata.task}, not {self.task}")
        self._new_sampler = partial(Sampler, graph, self.metadata.dropout_layers, threads)
        try:
            self._idle = deque([self._new_sampler()])
        except (RuntimeError, ValueError) as error:
            raise EdgeBayesError(f"{model}: this interpreter cannot load it: {error}") from error

    def __repr__(self) -> str:
        about = self.metadata
        facts = [about.precision, f"{about.size}x{about.size}", "/".join(about.labels)]
        if about.synthetic:
            facts.append("trained on synthetic photos")
        return f"<{type(self).__name__} {self._path!r}: {', '.join(facts)}>"

    @property
    def accelerated(self) -> bool:
        """Whether this interpreter hands the model to XNNPACK."""
        with self._sampler() as sampler:
            return sampler.delegated()

    def checked(self, samples: SampleCount) -> SampleCount:
        """Return `samples` as this model will run it, or raise if it cannot."""
        if samples not in (AUTO, SINGLE):
            samples = within("samples", samples, 1, MAX_SAMPLES, f', "{AUTO}" or "{SINGLE}"')
        return samples if self.metadata.dropout_layers else 1

    def _load(self, photo: PhotoSource | Photo) -> Photo:
        if isinstance(photo, str | os.PathLike) and os.path.isdir(photo):  # noqa: PTH112
            raise EdgeBayesError(f"{photo}: is a folder. {SEVERAL_PHOTOS.format('folder')}")
        return load_photo(photo, self.metadata.size)

    @contextmanager
    def _sampler(self) -> Iterator[Sampler]:
        try:
            sampler = self._idle.pop()
        except IndexError:
            sampler = self._new_sampler()
        yield sampler
        self._idle.append(sampler)  # One that was interrupted is not used again.


def within(name: str, value: int, low: int, high: int, others: str = "") -> int:
    """Return the option `name` as an int, or raise unless it is one from `low` to `high`."""
    if not hasattr(value, "__index__") or not low <= value <= high:
        raise OptionError(
            f"{name} must be a whole number from {low} to {high}{others}; got {value!r}"
        )
    return operator.index(value)


def promised(name: str, share: float) -> float:
    """Return the option `name`, or raise unless it is a share that a promise can have."""
    if not isinstance(share, float | np.floating) or not 0 < share < 1:
        raise OptionError(f"{name} must be above 0 and below 1; got {share!r}")
    return float(share)
