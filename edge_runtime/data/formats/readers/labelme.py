"""LabelMe: a JSON file for each photo."""

import base64
import math
from collections.abc import Iterator
from functools import partial
from typing import Any

from edge_runtime.data.formats.shapes import (
    Coverage,
    Drawing,
    Patch,
    Shape,
    box,
    ellipse,
    from_png,
    points,
    polygon,
)
from edge_runtime.data.formats.truth import Size


def recognizes(content: Any) -> bool:
    return isinstance(content, dict) and content.keys() >= {"shapes", "imagePath"}


def read(content: dict[str, Any]) -> Iterator[Drawing]:
    size = int(content.get("imageWidth") or 0), int(content.get("imageHeight") or 0)
    shapes = list(map(_shape, content["shapes"]))
    stated_size = size if all(size) else None
    yield Drawing(content["imagePath"], shapes, stated_size, Coverage.REVIEWED, upright=True)


def _shape(entry: dict[str, Any]) -> Shape:
    labels, kind, corners = [entry["label"]], entry.get("shape_type"), points(entry["points"])
    if kind == "rectangle" and len(corners) == 2:
        return box(labels, corners)
    if kind in (None, "polygon", "rectangle", "oriented_rectangle", "rotation"):
        return polygon(labels, corners)
    if kind == "circle":
        return ellipse(labels, corners[0], [math.dist(*corners)] * 2)
    if kind == "mask":
        left, top = map(int, corners[0])
        return Shape(labels, bitmap=partial(_decode, left, top, entry["mask"]))
    return Shape(labels, kind=str(kind))


def _decode(left: int, top: int, text: str, _: Size) -> Patch:
    return left, top, from_png(base64.b64decode(text))
