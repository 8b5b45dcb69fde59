"""Label Studio's JSON and JSON-MIN exports: polygons, rectangles, ellipses and brushes.

Coordinates are percentages of the upright photo.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Set
from functools import partial
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

import numpy as np
from numpy.typing import NDArray

from edge_runtime.data.formats.shapes import (
    Coverage,
    Drawing,
    Patch,
    Shape,
    ellipse,
    placed,
    points,
    polygon,
)
from edge_runtime.data.formats.truth import Size
from edge_runtime.image.io import SUFFIXES

Json = dict[str, Any]

UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}(-|__)")
# The results of these controls describe the photo or a region, and are not regions themselves.
NOT_REGIONS = {"choices", "datetime", "number", "rating", "relation", "taxonomy", "textarea"}
CHANNELS = 4


def recognizes(content: Any) -> bool:
    task = content[0] if isinstance(content, list) and content else content
    if not isinstance(task, dict):
        return False
    if isinstance(task.get("data"), dict):
        return not task.keys().isdisjoint({"annotations", "completions", "predictions"})
    return task.keys() >= {"annotation_id", "annotator"}


def wrote(content: Any) -> bool:
    """Return whether `content` is signed by Label Studio, as its COCO and YOLO exports are."""
    info = content.get("info") if isinstance(content, dict) else None
    return isinstance(info, dict) and info.get("contributor") == "Label Studio"


class Uploads:
    """Finds photos by the names that Label Studio stores them under."""

    def __init__(self, stems: Set[str]) -> None:
        """`stems` holds the key of each photo's name without its ending."""
        self._stems = stems
        self._originals = defaultdict(list)
        for stem in stems:
            self._originals[re.sub(r"[^-\w.]", "", stem.replace(" ", "_"))].append(stem)

    def original(self, stem: str) -> str:
        """Return the stem of the one photo that was uploaded as `stem`, or else `stem` itself."""
        bare = UPLOAD_PREFIX.sub("", stem)
        fitting = [bare] if bare in self._stems else self._originals.get(bare, [])
        return stem if stem in self._stems or bare == stem or len(fitting) != 1 else fitting[0]


def read(content: Any) -> Iterator[Drawing]:
    for task in content if isinstance(content, list) else [content]:
        yield _drawing(task if isinstance(task.get("data"), dict) else _from_minimal(task))


def _drawing(task: Json) -> Drawing:
    photo = _photo(task["data"])
    saved = task.get("annotations") or task.get("completions") or []
    saved = [each for each in saved if not (each.get("was_cancelled") or each.get("skipped"))]
    checked = [each for each in saved if not _is_copied_prediction(each)]
    checked = [each for each in checked if each.get("ground_truth")] or checked
    if len(checked) > 1:
        problem = f"has {len(checked)} annotations; delete the others, or mark one as ground truth"
        return Drawing(photo, problem=problem)
    # An export may list only the ids of predictions.
    predictions = saved or task.get("predictions") or []
    if not (checked or predictions):
        return Drawing(photo)
    chosen = (checked or predictions)[-1]
    results = chosen["result"] if isinstance(chosen, dict) else []
    regions = _regions(results)
    return Drawing(
        photo,
        list(map(_shape, regions)),
        next(filter(None, map(_size, regions)), None),
        Coverage.REVIEWED,
        relative=True,
        upright=True,
        predicted=not checked,
        tagged=any(result["type"] in ("choices", "taxonomy") for result in results),
    )


def _is_copied_prediction(annotation: Json) -> bool:
    """Return whether "Create Annotations From Predictions" made it, and nobody worked on it."""
    return bool(annotation.get("parent_prediction")) and annotation.get("lead_time", 0) is None


def _from_minimal(row: Json) -> Json:
    """Return the task for a row of JSON-MIN, where each control's values lie beside the data."""
    values = (value for each in row.values() if isinstance(each, list) for value in each)
    results = [
        {**value, "type": "region", "value": value}
        for value in values
        if isinstance(value, dict) and "original_width" in value
    ]
    return {"data": row, "annotations": [{"result": results}] if row.get("annotation_id") else []}


def _photo(data: Json) -> str:
    paths = {name: _path(value) for name, value in data.items() if isinstance(value, str)}
    photos = [path for path in paths.values() if PurePosixPath(path).suffix.lower() in SUFFIXES]
    if "image" in paths:
        return paths["image"]
    if len(photos) != 1:
        raise ValueError(f"a task names {len(photos)} photos, and not one")
    return photos[0]


def _path(address: str) -> str:
    parts = urlsplit(address)
    if local := parse_qs(parts.query).get("d"):
        return local[0]
    path = unquote(parts.path)
    return PurePosixPath(path).name if "/data/upload/" in path else path


def _regions(results: list[Json]) -> list[Json]:
    """Return each region's values and size. Its geometry and its labels may be two results."""
    regions, labels = [], {}
    for number, result in enumerate(results):
        if result["type"].lower() in NOT_REGIONS:
            continue
        size = {name: each for name, each in result.items() if name.startswith("original_")}
        region = {"type": result["type"], **size, **result["value"]}
        if result["type"] == "labels":
            labels[result.get("id", number)] = region
        else:
            regions.append((result.get("id", number), region))
    merged = [labels.get(name, {}) | region for name, region in regions]
    drawn = {name for name, _ in regions}
    return merged + [region for name, region in labels.items() if name not in drawn]


def _size(region: Json) -> Size | None:
    size = int(region.get("original_width") or 0), int(region.get("original_height") or 0)
    return size if all(size) else None


def _shape(region: Json) -> Shape:
    labels = [label for name, each in region.items() if name.endswith("labels") for label in each]
    if "rle" in region:
        return Shape(
            labels, bitmap=partial(_decode_brush, bytes(map(int, region["rle"])), _size(region))
        )
    if "points" in region:
        return polygon(labels, points(region["points"]) / 100)
    if "radiusX" not in region and "height" not in region:
        return Shape(labels, kind=f"{region['type']} region")
    # Shapes turn in pixels, and a percent of the width is not a percent of the height.
    width, height = _size(region) or (1, 1)
    scale, degrees = np.array([width, height]) / 100, float(region.get("rotation") or 0)
    pivot = points([region["x"], region["y"]]) * scale
    if "radiusX" in region:
        shape = ellipse(
            labels, pivot, points([region["radiusX"], region["radiusY"]]) * scale, degrees
        )
    else:
        sides = points([region["width"], region["height"]]) * scale
        shape = placed(labels, np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * sides, pivot, degrees)
    return shape.scaled(1 / width, 1 / height)


def _decode_brush(packed: bytes, stated_size: Size | None, size: Size) -> Patch:
    """Return the painted pixels of a brush region, which is a run-length coded RGBA image.

    The bits hold the count of values, the width of a value, and four widths for a run's length.
    Each run then says whether it repeats one value or lists them, and how long it is.
    """
    bits = _Bits(packed)
    count, value_width = bits.read(32), bits.read(5) + 1
    length_widths = [bits.read(4) + 1 for _ in range(4)]
    if (stated_size or size) != size or count != size[0] * size[1] * CHANNELS or value_width != 8:
        raise ValueError(f"was not painted on a photo of {size[0]}x{size[1]}")
    values, start = np.zeros(count, np.uint8), 0
    while start < count:
        repeated, length = bits.read(1), bits.read(length_widths[bits.read(2)]) + 1
        if start + length > count:
            raise ValueError("has run lengths that do not fit its size")
        values[start : start + length] = bits.read(8) if repeated else bits.read_bytes(length)
        start += length
    alpha = values.reshape(size[1], size[0], CHANNELS)[..., -1]
    return 0, 0, alpha > alpha.max() // 2


class _Bits:
    """Reads numbers of any width from bytes, highest bit first."""

    def __init__(self, content: bytes) -> None:
        self._content, self._position = content, 0

    def read(self, width: int) -> int:
        start, end = self._position, self._position + width
        if end > len(self._content) * 8:
            raise ValueError("has run lengths that are cut short")
        self._position = end
        covering = int.from_bytes(self._content[start // 8 : (end + 7) // 8])
        return covering >> (-end % 8) & ((1 << width) - 1)

    def read_bytes(self, count: int) -> NDArray[np.uint8]:
        return np.frombuffer(self.read(8 * count).to_bytes(count), np.uint8)
