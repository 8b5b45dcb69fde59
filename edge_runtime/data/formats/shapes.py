"""Polygons and bitmaps as lesion pixels. A pixel is inside if its centre is."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_runtime.data.formats.truth import GroundTruth, Mask, Size, check_size, truth_of
from edge_runtime.errors import EdgeBayesError
from edge_runtime.image.io import MAX_PIXELS
from edge_runtime.names import key

Points = NDArray[np.float64]
Patch = tuple[int, int, Mask]
"""Left, top, and the pixels there."""

UNNAMED = "(unnamed)"
BACKGROUND = {"background", "_background_", "__background__"}  # These shapes cut holes.
VOID = {"__ignore__", "_ignore_"}
MAX_COORDINATE, MAX_CROSSINGS = 1e6, 10_000_000
OVERHANG = 0.25  # A shape that reaches further past the photo was drawn on another size of it.
ELLIPSE_CORNERS = 180


@dataclass(frozen=True)
class Shape:
    """With neither `polygons` nor `bitmap`, it is a `kind` that has no area."""

    labels: Sequence[str]
    polygons: Sequence[Points] = ()
    bitmap: Callable[[], Patch] | None = None
    kind: str = ""

    @property
    def names(self) -> list[str]:
        return [" ".join(str(label).split()) or UNNAMED for label in self.labels] or [UNNAMED]

    def is_any(self, classes: set[str]) -> bool:
        return not classes.isdisjoint(map(key, self.names))


@dataclass(frozen=True)
class Drawing:
    """All that one file says of one photo."""

    photo: str
    """As the file names it."""
    shapes: list[Shape] = field(default_factory=list)
    size: Size | None = None
    relative: bool = False
    """Coordinates run from 0 to 1."""

    def render(self, source: str, lesions: set[str], ignore: set[str], size: Size) -> GroundTruth:
        """Shapes of other classes leave a lesion whole: a lesion lies on a tongue, not under it."""
        check_size(source, self.size or size, size)
        lesion, ignored = np.zeros((2, size[1], size[0]), bool)
        for shape in self.shapes:
            wanted = shape.is_any(lesions)
            if not (wanted or shape.is_any(BACKGROUND | ignore)):
                continue
            try:
                patches = self._patches(shape, size, wanted)
            except (OSError, SyntaxError, TypeError, ValueError) as error:
                raise EdgeBayesError(f"{source}: its {shape.names[0]} {error}") from error
            hole = not wanted and not shape.is_any(ignore)
            for patch in patches:
                _paste(lesion if wanted or hole else ignored, patch, not hole)
        return truth_of(lesion, ignored)

    def _patches(self, shape: Shape, size: Size, wanted: bool) -> list[Patch]:
        if shape.bitmap:
            return [shape.bitmap()]
        if wanted and not shape.polygons:
            raise ValueError(f"is only a {shape.kind}, and not an outline")
        return [_fill(each * size if self.relative else each, size) for each in shape.polygons]


def points(values: Any) -> Points:
    """From pairs, or from x, y, x, y, ..."""
    array = np.array(values, float).reshape(-1, 2)
    if not (np.abs(array) < MAX_COORDINATE).all():
        raise ValueError("a coordinate is out of range")
    return array


def polygon(labels: Sequence[str], *parts: Any) -> Shape:
    areas = [corners for corners in map(points, parts) if len(corners) > 2]
    return Shape(labels, areas, kind="line")


def box(labels: Sequence[str], corners: Any, degrees: float = 0) -> Shape:
    first, second = points(corners)
    square = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
    return _placed(labels, square * (second - first) / 2, (first + second) / 2, degrees)


def ellipse(labels: Sequence[str], centre: Any, radii: Any, degrees: float = 0) -> Shape:
    angles = np.linspace(0, math.tau, ELLIPSE_CORNERS, endpoint=False)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    return _placed(labels, circle * points(radii), points(centre), degrees)


def from_runs(runs: Sequence[int], shape: tuple[int, int]) -> Mask:
    """From lengths that are background and lesion in turn, row by row."""
    if math.prod(shape) > MAX_PIXELS or sum(runs) != math.prod(shape) or min(runs) < 0:
        raise ValueError("has run lengths that do not fit its size")
    return (np.arange(len(runs)) % 2 == 1).repeat(runs).reshape(shape)


def _placed(labels: Sequence[str], offsets: Points, centre: Points, degrees: float) -> Shape:
    cosine, sine = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return polygon(labels, centre + offsets @ [[cosine, sine], [-sine, cosine]])


def _fill(corners: Points, size: Size) -> Patch:
    """Pillow's polygons take in their whole edge, which makes a small lesion much too large."""
    if (np.abs(corners / size - 0.5) > 0.5 + OVERHANG).any():
        raise ValueError(f"lies outside the photo, which is {size[0]}x{size[1]} when upright")
    ends = np.roll(corners, -1, axis=0)
    first, last = (np.ceil(y - 0.5).astype(int) for y in (corners[:, 1], ends[:, 1]))
    counts = np.abs(last - first)
    if counts.sum() > MAX_CROSSINGS:
        raise ValueError("has too many corners")
    edges = np.arange(len(corners)).repeat(counts)
    rows = (np.minimum(first, last) - counts.cumsum() + counts)[edges] + np.arange(len(edges))
    (x0, y0), (x1, y1) = corners[edges].T, ends[edges].T
    columns = np.ceil(x0 + (rows + 0.5 - y0) / (y1 - y0) * (x1 - x0) - 0.5).astype(int)
    if not len(edges):
        return 0, 0, np.zeros((0, 0), bool)
    left, top = int(columns.min()), int(rows.min())
    crossings = np.zeros((np.ptp(rows) + 1, np.ptp(columns) + 1), bool)
    np.logical_xor.at(crossings, (rows - top, columns - left), True)
    return left, top, np.logical_xor.accumulate(crossings, axis=1, out=crossings)


def _paste(canvas: Mask, patch: Patch, value: bool) -> None:
    left, top, pixels = patch
    inside = pixels[max(-top, 0) :, max(-left, 0) :]
    window = canvas[max(top, 0) :, max(left, 0) :][: inside.shape[0], : inside.shape[1]]
    window[inside[: window.shape[0], : window.shape[1]]] = value
