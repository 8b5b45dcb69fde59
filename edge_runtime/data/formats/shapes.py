"""Polygons and bitmaps, drawn as lesion pixels. A pixel is inside a polygon if its centre is."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_runtime.data.formats.truth import GroundTruth, Mask, Size, truth_of
from edge_runtime.errors import EdgeBayesError
from edge_runtime.image.io import MAX_PIXELS, open_image
from edge_runtime.names import key

Points = NDArray[np.float64]
"""An (N, 2) array of x and y."""
Patch = tuple[int, int, Mask]
"""The left and top of a part of the photo, and its pixels."""

UNNAMED = "(unnamed)"
BACKGROUND = {"background", "_background_", "__background__"}  # These shapes cut holes.
VOID = {"__ignore__", "_ignore_"}
# A draft is marked by its class, since nothing else survives every tool's import and export.
DRAFT, EMPTY_DRAFT = "model-labelled", "model-labelled-empty"
MAX_COORDINATE, MAX_CROSSINGS = 1e6, 10_000_000
OVERHANG = 0.25  # A shape that reaches further past the photo was drawn on another size of it.
ELLIPSE_CORNERS = 180
BOX_TOLERANCE = 0.03  # Of the diagonal. It allows for corners that were rounded to whole pixels.


@dataclass(frozen=True)
class Shape:
    """One region. With neither `polygons` nor `bitmap`, it is of a `kind` that has no area."""

    labels: Sequence[str]
    polygons: Sequence[Points] = ()
    bitmap: Callable[[Size], Patch] | None = None
    """It decodes the pixels, given the size of the photo."""
    kind: str = ""
    holes: Sequence[Points] = ()

    @property
    def names(self) -> list[str]:
        return [" ".join(str(label).split()) or UNNAMED for label in self.labels] or [UNNAMED]

    def is_any(self, classes: set[str]) -> bool:
        """Return whether the key of one of its names is among `classes`."""
        return not classes.isdisjoint(map(key, self.names))

    def scaled(self, x: float, y: float) -> "Shape":
        """Return the shape with the coordinates of its polygons multiplied by `x` and `y`."""
        polygons, holes = ([p * (x, y) for p in each] for each in (self.polygons, self.holes))
        return replace(self, polygons=polygons, holes=holes)


class Coverage(Enum):
    """What a drawing that lacks a lesion says about its photo."""

    REVIEWED = auto()
    """Somebody looked at the photo, so it is healthy."""
    LISTED = auto()
    """The tool also lists photos that nobody opened. Only a shape shows that somebody did."""
    LOSSY = auto()
    """The export leaves out some kinds of shape, so the lesion may be among them."""


@dataclass(frozen=True)
class Drawing:
    """All that one file says of one photo."""

    photo: str
    """The photo as the file names it. It is blank if only the file's own name does."""
    shapes: list[Shape] = field(default_factory=list)
    size: Size | None = None
    coverage: Coverage = Coverage.LISTED
    relative: bool = False
    """Whether coordinates run from 0 to 1 across the photo."""
    upright: bool = False
    """Whether the tool is known to show photos turned by their EXIF orientation."""
    predicted: bool = False
    """Whether the file says that a model drew the shapes, and that nobody has checked them."""
    tagged: bool = False
    """Whether the file gives the whole photo a label."""
    subset: str = ""
    """The name of the photo's split, if the file gives one."""
    problem: str = ""
    """Why this drawing cannot be used, though the rest of its file can."""

    def is_box(self, shape: Shape) -> bool:
        """Return whether `shape` is a rectangle, at any angle."""
        if len(shape.polygons) != 1:
            return False
        corners = shape.polygons[0]
        corners = corners[(corners != np.roll(corners, 1, axis=0)).any(axis=1)]
        if len(corners) != 4:
            return False
        a, b, c, d = corners
        diagonals = math.dist(a, c), math.dist(b, d)
        tolerance = BOX_TOLERANCE * max(diagonals)
        # Relative coordinates shear a turned rectangle into a parallelogram.
        right_angled = self.relative or abs(diagonals[0] - diagonals[1]) <= tolerance
        return right_angled and math.dist(a + c, b + d) / 2 <= tolerance

    def render(self, source: str, lesions: set[str], ignore: set[str], size: Size) -> GroundTruth:
        """Return the ground truth at `size`. `lesions` and `ignore` hold the keys of classes.

        Shapes of other classes leave a lesion whole: a lesion lies on a tongue, not under it.
        """
        lesion, ignored = np.zeros((2, size[1], size[0]), bool)
        covered = False
        for shape in self.shapes:
            wanted = shape.is_any(lesions)
            if not (wanted or shape.is_any(BACKGROUND | ignore)):
                continue
            try:
                if wanted and not (shape.polygons or shape.bitmap):
                    raise ValueError(f"is only a {shape.kind}, and not an outline")
                patches = self._patches(shape, size)
            except (OSError, OverflowError, SyntaxError, TypeError, ValueError) as error:
                raise EdgeBayesError(f"{source}: its {shape.names[0]} {error}") from error
            hole = not wanted and not shape.is_any(ignore)
            for patch in patches:
                paste(lesion if wanted or hole else ignored, patch, not hole)
            covered = covered or (wanted and bool(lesion.any()))
        if not covered and any(shape.is_any(lesions) for shape in self.shapes):
            raise EdgeBayesError(f"{source}: its lesion covers no pixel; redraw or delete it")
        return truth_of(lesion, ignored)

    def _patches(self, shape: Shape, size: Size) -> list[Patch]:
        if shape.bitmap:
            return [shape.bitmap(size)]
        if self.relative:
            shape = shape.scaled(*size)
        elif shape.polygons and all((np.abs(each) < 1.5).all() for each in shape.polygons):
            raise ValueError("has coordinates from 0 to 1, but this format holds pixels")
        patches = [fill(corners, size) for corners in shape.polygons]
        for hole_left, hole_top, hole in (fill(corners, size) for corners in shape.holes):
            for left, top, pixels in patches:
                paste(pixels, (hole_left - left, hole_top - top, hole), False)
        return patches


def points(values: Any) -> Points:
    """Return the points that `values` holds as pairs, or as x, y, x, y, ..."""
    array = np.array(values, float)
    if array.size % 2 or (array.ndim > 1 and array.shape[1:] != (2,)):
        raise ValueError("its coordinates are not pairs of x and y")
    if not (np.abs(array) < MAX_COORDINATE).all():
        raise ValueError("a coordinate is missing or out of range")
    return array.reshape(-1, 2)


def polygon(labels: Sequence[str], *parts: Any, holes: Sequence[Any] = ()) -> Shape:
    """Return the union of the polygons `parts`, less `holes`."""
    areas, gaps = ([p for p in map(points, each) if len(p) > 2] for each in (parts, holes))
    return Shape(labels, areas, kind="line", holes=gaps)


def box(labels: Sequence[str], corners: Any, degrees: float = 0) -> Shape:
    """Return the rectangle between two opposite corners, turned clockwise about its centre."""
    first, second = points(corners)
    square = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
    return placed(labels, square * (second - first) / 2, (first + second) / 2, degrees)


def ellipse(labels: Sequence[str], centre: Any, radii: Any, degrees: float = 0) -> Shape:
    """Return an ellipse, turned clockwise about its centre."""
    angles = np.linspace(0, math.tau, ELLIPSE_CORNERS, endpoint=False)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    return placed(labels, circle * points(radii), points(centre), degrees)


def from_runs(runs: Sequence[int], shape: tuple[int, int]) -> Mask:
    """Return the mask whose rows hold runs of these lengths, background and lesion in turn."""
    if math.prod(shape) > MAX_PIXELS or sum(runs) != math.prod(shape) or min(runs) < 0:
        raise ValueError("has run lengths that do not fit its size")
    return (np.arange(len(runs)) % 2 == 1).repeat(runs).reshape(shape)


def from_png(content: bytes) -> Mask:
    """Return the pixels that are set in a PNG which an annotation file embeds."""
    try:
        with open_image(content) as image:
            values = np.asarray(image.convert("L") if image.mode == "RGB" else image)
    except EdgeBayesError as error:
        raise ValueError("has a bitmap that cannot be decoded") from error
    values = values[..., -1] if values.ndim == 3 else values
    return values > values.max() / 2


def placed(labels: Sequence[str], offsets: Points, pivot: Points, degrees: float) -> Shape:
    """Return the polygon whose corners lie at `offsets` from `pivot`, turned clockwise about it."""
    cosine, sine = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    return polygon(labels, pivot + offsets @ [[cosine, sine], [-sine, cosine]])


def fill(corners: Points, size: Size) -> Patch:
    """Return the pixels inside a polygon on a photo of `size`.

    Pillow's polygons take in their whole edge, which makes a small lesion much too large.
    """
    if (np.abs(corners / size - 0.5) > 0.5 + OVERHANG).any():
        raise ValueError(f"lies outside the photo, which is {size[0]}x{size[1]}")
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


def paste(canvas: Mask, patch: Patch, value: bool) -> None:
    """Set the pixels of `patch` that lie on `canvas` to `value`."""
    left, top, pixels = patch
    inside = pixels[max(-top, 0) :, max(-left, 0) :]
    window = canvas[max(top, 0) :, max(left, 0) :][: inside.shape[0], : inside.shape[1]]
    window[inside[: window.shape[0], : window.shape[1]]] = value
