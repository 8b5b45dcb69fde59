"""Equal-sized pictures in a temporary file, so that memory does not grow with their number."""

import tempfile
import threading
import weakref
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray


class PixelStore:
    def __init__(self, *shape: int) -> None:
        self._shape, self._count = shape, 0
        self._file = tempfile.TemporaryFile()  # noqa: SIM115  Closed with the store.
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()

    def append(self, picture: NDArray[np.uint8]) -> None:
        with self._lock:
            self._file.seek(self._count * picture.nbytes)
            self._file.write(picture.tobytes())
            self._count += 1

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[NDArray[np.uint8]]:
        return map(self.__getitem__, range(self._count))

    def __getitem__(self, index: int | NDArray[np.intp]) -> NDArray[np.uint8]:
        """One picture, or a stack of them."""
        pictures = np.empty((np.size(index), *self._shape), np.uint8)
        with self._lock:
            for place, picture in zip(np.ravel(index).tolist(), pictures, strict=True):
                self._file.seek(place * picture.nbytes)
                self._file.readinto(picture.data)
        return pictures if np.ndim(index) else pictures[0]
