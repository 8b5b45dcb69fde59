"""Equal-sized pictures in a temporary file, which the system can page out of memory."""

import tempfile
import weakref
from collections.abc import Iterator
from functools import cached_property

import numpy as np
from numpy.typing import NDArray


class PixelStore:
    def __init__(self, *shape: int) -> None:
        self.shape, self._count = shape, 0
        self._file = tempfile.TemporaryFile()  # noqa: SIM115  Closed with the store.
        weakref.finalize(self, self._file.close)

    def append(self, picture: NDArray[np.uint8]) -> None:
        self._file.write(picture.tobytes())
        self._count += 1
        vars(self).pop("_mapped", None)

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[NDArray[np.uint8]]:
        return map(self.__getitem__, range(self._count))

    def __getitem__(self, index: int | NDArray[np.intp]) -> NDArray[np.uint8]:
        """Return one picture, or a stack of them."""
        return np.asarray(self._mapped[index])

    @cached_property
    def _mapped(self) -> NDArray[np.uint8]:
        self._file.flush()
        return np.memmap(self._file, np.uint8, "r", shape=(self._count, *self.shape))
