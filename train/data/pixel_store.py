"""Equal-sized pictures in a temporary file, so that memory does not grow with their number."""

import tempfile
import weakref
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray


class PixelStore:
    def __init__(self, *shape: int) -> None:
        self.shape, self._count = shape, 0
        self._file = tempfile.TemporaryFile()  # noqa: SIM115  Closed with the store.
        weakref.finalize(self, self._file.close)

    def append(self, picture: NDArray[np.uint8]) -> None:
        self._file.write(picture.tobytes())
        self._file.flush()
        self._count += 1

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[NDArray[np.uint8]]:
        return map(self.__getitem__, range(self._count))

    def __getitem__(self, index: int | NDArray[np.intp]) -> NDArray[np.uint8]:
        """Return one picture, or a stack of them."""
        # A lasting map would come to hold every page of the file.
        mapped = np.memmap(self._file, np.uint8, "r", shape=(self._count, *self.shape))
        return np.array(mapped[index])
