"""Supervisely: a JSON file for each photo, with polygons, rectangles and bitmaps."""

import base64
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from edge_runtime.data.formats.shapes import Drawing, Patch, Shape, box, from_png, points, polygon
from edge_runtime.data.formats.truth import Size
from edge_runtime.files import MAX_TEXT_BYTES


def recognizes(content: Any) -> bool:
    return isinstance(content, dict) and content.keys() >= {"objects", "size"}


def is_project_file(content: Any) -> bool:
    """Return whether `content` is that of meta.json, which only lists the classes."""
    return isinstance(content, dict) and content.keys() >= {"classes", "tags"}


def read(content: dict[str, Any]) -> Iterator[Drawing]:
    # Supervisely writes a file for every photo of a project, whether or not anybody opened it.
    size = int(content["size"]["width"]), int(content["size"]["height"])
    yield Drawing("", list(map(_shape, content["objects"])), size)


def _shape(entry: dict[str, Any]) -> Shape:
    labels, kind = [entry["classTitle"]], entry.get("geometryType")
    if bitmap := entry.get("bitmap"):
        left, top = map(int, bitmap["origin"])
        return Shape(labels, bitmap=partial(_decode, left, top, bitmap["data"]))
    # Coordinates name whole pixels, and the pixels on the edge belong to the shape.
    if kind == "rectangle":
        corners = points(entry["points"]["exterior"])
        return box(labels, [corners.min(axis=0), corners.max(axis=0) + 1])
    if kind in ("polygon", None):
        rings = [entry["points"]["exterior"], *entry["points"].get("interior", [])]
        outer, *holes = (points(ring) + 0.5 for ring in rings)
        return polygon(labels, outer, holes=holes)
    return Shape(labels, kind=str(kind))


def _decode(left: int, top: int, text: str, _: Size) -> Patch:
    content = base64.b64decode(text)
    with suppress(zlib.error):  # The format allows the PNG with or without zlib around it.
        content = zlib.decompressobj().decompress(content, MAX_TEXT_BYTES)
    return left, top, from_png(content)
