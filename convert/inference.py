"""Running a Keras graph over many photos."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Batches are always full: given one photo, oneDNN can pick kernels a hundred times slower.
BATCH = 4


def logits_of(forward: Callable[[Any], Any], photos: NDArray[np.uint8]) -> NDArray[np.float32]:
    """Apply `forward` to `photos` (N, side, side, 3), and return (N, H, W) or (N, labels)."""
    starts = range(0, len(photos), BATCH)
    batches = (photos.take(range(at, at + BATCH), axis=0, mode="wrap") for at in starts)
    logits = np.concatenate([np.asarray(forward(batch.astype(np.float32))) for batch in batches])
    return logits[: len(photos), :, :, 0] if logits.ndim == 4 else logits[: len(photos)]
