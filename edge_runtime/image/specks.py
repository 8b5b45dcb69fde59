"""Taking specks, which are too small to be lesions, out of an outline.

A speck is whatever fits in a small square with no outlined cell on the ring around it. So a part
of the outline is removed whole or not at all, and one that is wider or taller is never touched.

Unlike a labelling of connected components, this needs only slices and maxima. The standalone
graph therefore traces this very code, and every target agrees with the runtime cell for cell.
"""

from functools import reduce
from types import ModuleType
from typing import Any

import numpy as np

from edge_runtime.sampling.moments import Map
from edge_runtime.sampling.monte_carlo import THRESHOLD

# This is just too low to be outlined. A speck stays in the safety margin, and counts against
# the confidence that there is no lesion.
SPECK_PROBABILITY = 0.499


def without_specks(probability: Map, side: int) -> Map:
    """Return the map (H, W) with its specks of up to `side` cells lowered out of the outline."""
    if not side:
        return probability
    specks = find_specks((probability > THRESHOLD).view(np.uint8), side).view(np.bool_)
    if not specks.any():
        return probability
    return np.where(specks, np.float32(SPECK_PROBABILITY), probability)


def find_specks(outlined: Any, side: int, ops: ModuleType = np) -> Any:
    """Return 1 on the specks of `outlined`, a map (H, W) of 0 and 1, and 0 elsewhere.

    `ops` is the array library of `outlined`: numpy or TensorFlow.
    """

    def window_maximum(values: Any, length: int, axis: int) -> Any:
        covered = 1
        while covered < length:
            step = min(covered, length - covered)
            before = (slice(None),) * axis
            values = ops.maximum(
                values[(*before, slice(-step))], values[(*before, slice(step, None))]
            )
            covered += step
        return values

    padded, across = ops.pad(outlined, [[side, side], [side, side]]), side + 1
    rows, columns = (window_maximum(padded, side + 2, axis) for axis in (1, 0))
    edges = rows[:-across], rows[across:], columns[:, :-across], columns[:, across:]
    empty_rings = 1 - reduce(ops.maximum, edges)
    return outlined * window_maximum(window_maximum(empty_rings, side, 0), side, 1)
