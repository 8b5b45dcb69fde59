"""LabelMe: a JSON file for each photo."""

import base64
import io
import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from PIL import Image

from edge_runtime.data.formats.shapes import Drawing, Patch, Shape, box, ellipse, points, polygon


def recognizes(content: Any) -> bool:
    return isinstance(content, dict) and content.keys() >= {"shapes", "imagePath"}


def read(content: dict[str, Any]) -> Iterator[Drawing]:
    size = int(content.get("imageWidth") or 0), int(content.get("imageHeight") or 0)
    shapes = list(map(_shape, content["shapes"]))
    yield Drawing(content["imagePath"], shapes, size if all(size) else None)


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


def _decode(left: int, top: int, text: str) -> Patch:
    with Image.open(io.BytesIO(base64.b64decode(text)), formats=["PNG"]) as image:
        return left, top, np.asarray(image.convert("L")) > 0
