"""The annotation formats that can be read."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from edge_runtime.data.formats.readers import (
    coco,
    cvat,
    geojson,
    label_studio,
    labelme,
    supervisely,
    via,
    yolo,
)
from edge_runtime.data.formats.shapes import Drawing


@dataclass(frozen=True)
class Format:
    """How to recognise and read a format. Both functions take the parsed content of a file."""

    recognizes: Callable[[Any], bool]
    read: Callable[[Any], Iterator[Drawing]]
    """It yields a drawing for each photo, and may raise ValueError, KeyError or the like."""
    per_photo: bool = False
    """Whether each photo has a file of its own, which is named after it."""


FORMATS = {
    "COCO": Format(coco.recognizes, coco.read),
    "CVAT": Format(cvat.recognizes, cvat.read),
    "GeoJSON": Format(geojson.recognizes, geojson.read, per_photo=True),
    "Label Studio": Format(label_studio.recognizes, label_studio.read),
    "LabelMe": Format(labelme.recognizes, labelme.read, per_photo=True),
    "Supervisely": Format(supervisely.recognizes, supervisely.read, per_photo=True),
    "VIA": Format(via.recognizes, via.read),
    "YOLO": Format(yolo.recognizes, yolo.read, per_photo=True),
}
