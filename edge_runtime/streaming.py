"""Predicting for a camera's frames."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any, Generic, TypeVar

from edge_runtime.image.io import PhotoSource

Result = TypeVar("Result")


class Streaming(ABC, Generic[Result]):
    @abstractmethod
    def predict(self, photo: PhotoSource) -> Result: ...

    def predict_stream(self, frames: Iterable[PhotoSource], **options: Any) -> Iterator[Result]:
        """Yield each frame's result. `options` are those of `predict`.

        A frame is fetched only when its result is asked for, so a live camera's is the newest. It
        is copied, so the camera may reuse its buffer.
        """
        for frame in frames:
            yield self.predict(frame, **options)
