"""Tracing a mask as polygons with few enough corners for a person to edit."""

import itertools
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from edge_runtime.data.formats.shapes import Points, fill, paste
from edge_runtime.data.formats.truth import Mask

TOLERANCE = 0.01  # How far a polygon may stray from the edge, as a share of the region's extent.
MIN_TOLERANCE = 0.6  # In pixels. Less would follow the steps of a slanted edge.
MIN_CORNERS = 8  # With four, an outline would pass for a box.


def trace(mask: Mask, limit: int) -> list[Points]:
    """Return the outlines of the `limit` largest regions of `mask`, with their holes filled."""
    size = mask.shape[1], mask.shape[0]
    covered, outlines = np.zeros_like(mask), list[Points]()
    for loop in sorted(_boundaries(mask), key=area, reverse=True):
        if len(outlines) == limit or area(loop) <= 0:  # The boundary of a hole runs backwards.
            break
        left, top, pixels = patch = fill(loop, size)
        row, column = np.argwhere(pixels)[0]
        if not covered[top + row, left + column]:  # Otherwise it is an island in a hole.
            paste(covered, patch, True)
            outlines.append(_simplified(loop))
    return outlines


def area(corners: Points) -> float:
    """Return the area of a polygon, which is positive if it runs clockwise on the photo."""
    (x, y), (next_x, next_y) = corners.T, np.roll(corners, -1, axis=0).T
    return float((x * next_y - next_x * y).sum() / 2)


def _boundaries(mask: Mask) -> Iterator[Points]:
    """Yield each closed boundary, as the midpoints of the pixel edges along it."""
    padded = np.pad(mask, 1)
    # For each side of a pixel: its neighbour there, and the edge's start and end, clockwise.
    sides = (
        (padded[:-2, 1:-1], (0, 0), (1, 0)),
        (padded[1:-1, 2:], (1, 0), (1, 1)),
        (padded[2:, 1:-1], (1, 1), (0, 1)),
        (padded[1:-1, :-2], (0, 1), (0, 0)),
    )
    edges: dict[tuple[int, int], list[tuple[int, int]]] = defaultdict(list)
    for neighbours, (x0, y0), (x1, y1) in sides:
        for y, x in np.argwhere(mask & ~neighbours).tolist():
            edges[x + x0, y + y0].append((x + x1, y + y1))
    for start in list(edges):
        while edges[start]:
            loop = [start, edges[start].pop()]
            while loop[-1] != start:
                loop.append(edges[loop[-1]].pop())
            corners = np.array(loop, float)
            yield (corners[:-1] + corners[1:]) / 2


def _simplified(loop: Points) -> Points:
    """Return the corners of `loop` that the Douglas-Peucker algorithm keeps."""
    closed = np.vstack([loop, loop[:1]])
    tolerance = max(MIN_TOLERANCE, TOLERANCE * np.ptp(loop, axis=0).max())
    kept = np.unique(np.linspace(0, len(loop), MIN_CORNERS + 1).astype(int)).tolist()
    spans = list(itertools.pairwise(kept))
    while spans:
        first, last = spans.pop()
        (x, y), offsets = closed[last] - closed[first], closed[first:last] - closed[first]
        distances = np.abs(offsets @ (y, -x)) / np.hypot(x, y)
        if distances.max() > tolerance:
            kept.append(farthest := first + int(distances.argmax()))
            spans += [(first, farthest), (farthest, last)]
    return closed[sorted(kept)[:-1]]
