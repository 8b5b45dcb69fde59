"""Resizing maps and masks from the network's grid to a photo's size."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from edge_runtime.image.bit_mask import BitMask
from edge_runtime.sampling.moments import Map

MOST_BYTES = 1 << 15  # Mask bytes per step, which bounds the memory that a ragged edge takes.


def resize_map(values: Map, size: tuple[int, int]) -> Map:
    """Resize (H, W) bilinearly to `size`, which is (width, height)."""
    return _between(*_rows(values, size))


def resized_bands(values: Map, size: tuple[int, int], bands: Iterable[slice]) -> Iterator[Map]:
    """Yield `resize_map(values, size)[band]` for each band of rows, without the whole map."""
    wide, steps, above, shares = _rows(values, size)
    return (_between(wide, steps, above[band], shares[band]) for band in bands)


def resized_above(values: Map, size: tuple[int, int], threshold: float) -> BitMask:
    """Return exactly `resize_map(values, size) > threshold`, interpolating only along its edge."""
    wide, steps, above, shares = _rows(values, size)
    corners = np.packbits(wide > threshold, axis=1)
    bits = corners[above]
    edge = np.flatnonzero((np.diff(corners, axis=0, append=corners[-1:]) != 0)[above])
    for start in range(0, len(edge), MOST_BYTES):
        rows, octets = np.divmod(edge[start : start + MOST_BYTES], bits.shape[1])
        columns = 8 * octets[:, None] + np.arange(8)
        places = above[rows, None] * size[0] + columns
        between = steps.take(places, mode="clip") * shares[rows, None]
        between += wide.take(places, mode="clip")
        bits[rows, octets] = np.packbits((between > threshold) & (columns < size[0]))
    return BitMask(bits, size[0])


def _rows(values: Map, size: tuple[int, int]) -> tuple[Map, Map, NDArray[np.intp], Map]:
    """Return the grid's rows at full width, and each one's step to the next.

    Also return, for each row of the photo, the grid row above it and its share of that step.
    """
    width, height = size
    fitting = min(values.shape[1], width), min(len(values), height)
    if fitting != values.shape[::-1]:  # Shrinking must average, not interpolate.
        values = np.asarray(Image.fromarray(values).resize(fitting, Image.Resampling.BILINEAR))
    # Across the transposed grid, since numpy moves whole rows far faster than single values.
    columns = np.ascontiguousarray(values.T)
    wide = np.ascontiguousarray(_between(columns, _steps(columns), *_places(len(columns), width)).T)
    return wide, _steps(wide), *_places(len(wide), height)


def _between(rows: Map, steps: Map, above: NDArray[np.intp], shares: Map) -> Map:
    values = steps.take(above, axis=0)
    values *= shares[:, None]
    values += rows.take(above, axis=0)
    return values


def _steps(rows: Map) -> Map:
    steps = np.zeros_like(rows)
    np.subtract(rows[1:], rows[:-1], out=steps[:-1])
    return steps


@lru_cache(maxsize=16)
def _places(cells: int, pixels: int) -> tuple[NDArray[np.intp], Map]:
    places = ((np.arange(pixels) + 0.5) * (cells / pixels) - 0.5).clip(0, cells - 1)
    above = places.astype(np.intp)
    return above, (places - above).astype(np.float32)
