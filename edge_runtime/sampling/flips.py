"""Test-time augmentation: the flips of a photo that share its samples."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Flip(NamedTuple):
    """The steps through rows and columns. Applying a flip twice undoes it."""

    rows: int
    columns: int

    def of_map(self, values: np.ndarray) -> np.ndarray:
        """Flip maps of shape (..., H, W)."""
        return values[..., :: self.rows, :: self.columns]

    def of_photo(self, pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """Flip a photo of shape (H, W, 3)."""
        if self.columns == 1:
            return pixels[:: self.rows]
        # Channel by channel: numpy is slow to move three bytes at a time.
        return np.stack([self.of_map(pixels[..., channel]) for channel in range(3)], axis=-1)


FLIPS = {
    1: (Flip(1, 1),),
    2: (Flip(1, 1), Flip(-1, -1)),
    4: (Flip(1, 1), Flip(1, -1), Flip(-1, 1), Flip(-1, -1)),
}
