"""The connected components of a mask, and how much each one varies between samples."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge_runtime.image.bit_mask import BitMask
from edge_runtime.sampling.monte_carlo import THRESHOLD

Mask = NDArray[np.bool_]
Labels = NDArray[np.int32]

REACH = 1 / 16  # How far beyond its outline a lesion claims pixels, as a share of the side.
INTERVAL = (5, 95)


@dataclass(frozen=True)
class Lesion:
    """One connected part of a mask."""

    box: tuple[int, int, int, int]
    """Left, top, right, bottom in the upright photo's pixels; right and bottom are outside."""
    area: int
    """In the photo's pixels."""
    area_interval: tuple[int, int]
    """From the 5th to the 95th percentile of the samples' areas, widened to hold `area`."""
    confidence: float
    """0 to 1: the mean probability inside the outline."""


def find_lesions(
    mask: BitMask, probability: NDArray[np.float32], sample_masks: Mask
) -> list[Lesion]:
    """Return the lesions of a photo's `mask`, largest first.

    `probability` (H, W) and `sample_masks` (S, H, W) are on the network's grid.
    """
    cores = label(probability > THRESHOLD)
    owners = _grow(cores, max(2, round(REACH * len(cores))))
    shape = len(mask.bits), mask.width
    cell_area = shape[0] * shape[1] / cores.size
    row_cells, column_cells = (
        ((np.arange(pixels) + 0.5) * cells / pixels).astype(int)
        for pixels, cells in zip(shape, cores.shape, strict=True)
    )
    lesions = []
    for number in range(1, cores.max() + 1):
        owned = owners == number
        rows = np.flatnonzero(owned.any(axis=1)[row_cells])
        claimed = np.packbits(owned.take(column_cells, axis=1), axis=1)[row_cells[rows]]
        part = BitMask(mask.bits[rows] & claimed, mask.width)
        if not (area := part.area):  # One faint cell can vanish when the map is resized.
            continue
        ys = rows[part.bits.any(axis=1)]
        xs = np.flatnonzero(np.unpackbits(np.bitwise_or.reduce(part.bits)))
        areas = np.sort([np.count_nonzero(each & owned) for each in sample_masks]) * cell_area
        # np.percentile would import numpy.ma, which takes longer than the network does.
        low, high = np.interp(INTERVAL, np.linspace(0, 100, len(areas)), areas)
        lesions.append(
            Lesion(
                box=(int(xs[0]), int(ys[0]), int(xs[-1]) + 1, int(ys[-1]) + 1),
                area=area,
                area_interval=(min(area, round(low)), max(area, round(high))),
                confidence=round(float(probability[cores == number].mean()), 4),
            )
        )
    return sorted(lesions, key=lambda lesion: -lesion.area)


def label(mask: Mask) -> Labels:
    """Number the 8-connected regions from 1. SciPy does this, but is too heavy for the runtime."""
    width = mask.shape[1] + 2
    padded = np.pad(mask, ((0, 0), (1, 1))).ravel()
    starts, ends = (np.flatnonzero(np.diff(padded)) + 1).reshape(-1, 2).T
    # For each run of pixels, the range of runs that touch it from the row above.
    firsts = np.searchsorted(ends, starts - width).tolist()
    lasts = np.searchsorted(starts, ends - width, side="right").tolist()
    parent = list(range(len(starts)))

    def root(run: int) -> int:
        while parent[run] != run:
            parent[run] = parent[parent[run]]
            run = parent[run]
        return run

    for run, (first, last) in enumerate(zip(firsts, lasts, strict=True)):
        for above in range(first, last):
            parent[root(run)] = root(above)
    regions: dict[int, int] = {}
    numbers = [regions.setdefault(root(run), len(regions) + 1) for run in range(len(parent))]
    labels = np.zeros(mask.shape, np.int32)
    labels[mask] = np.repeat(numbers, ends - starts)
    return labels


def _grow(labels: Labels, steps: int) -> Labels:
    padded = np.pad(labels, 1)
    inner = padded[1:-1, 1:-1]
    for _ in range(steps):
        above_or_below = np.maximum(padded[:-2, 1:-1], padded[2:, 1:-1])
        beside = np.maximum(padded[1:-1, :-2], padded[1:-1, 2:])
        np.copyto(inner, np.maximum(above_or_below, beside), where=inner == 0)
    return inner
