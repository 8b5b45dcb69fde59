"""COCO: polygons, and run lengths as a list or as a string."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from edge_runtime.data.formats.readers import label_studio
from edge_runtime.data.formats.shapes import Coverage, Drawing, Patch, Shape, from_runs, polygon
from edge_runtime.data.formats.truth import Size


def recognizes(content: Any) -> bool:
    return isinstance(content, dict) and content.keys() >= {"images", "annotations"}


def read(content: dict[str, Any]) -> Iterator[Drawing]:
    names = {str(entry["id"]): entry["name"] for entry in content.get("categories", [])}
    drawings: dict[str, Drawing] = {}
    for image in content["images"]:
        size = int(image.get("width") or 0), int(image.get("height") or 0)
        drawing = Drawing(image["file_name"], [], size if all(size) else None)
        if drawings.setdefault(str(image["id"]), drawing) is not drawing:
            raise ValueError(f"two images have the id {image['id']}")
    for entry in content["annotations"]:
        if str(entry["image_id"]) not in drawings:
            raise ValueError(f"no image has the id {entry['image_id']}")
        drawing = drawings[str(entry["image_id"])]
        labels = [names.get(str(entry["category_id"]), str(entry["category_id"]))]
        outline = entry.get("segmentation")
        if isinstance(outline, dict):
            shape = Shape(labels, bitmap=partial(_decode, outline["counts"], outline["size"]))
        elif outline:
            shape = polygon(labels, *(outline if isinstance(outline[0], list) else [outline]))
        else:
            shape = Shape(labels, kind="box")
        drawing.shapes.append(shape)
    if label_studio.wrote(content):
        yield from map(_from_label_studio, drawings.values())
    else:
        yield from drawings.values()


def _from_label_studio(drawing: Drawing) -> Drawing:
    """Return the drawing as it was made in Label Studio.

    That shows the upright photo, but scales its percentages by the stored width and height. It also
    drops brush and ellipse regions.
    """
    drawing = replace(drawing, coverage=Coverage.LOSSY, upright=True)
    if drawing.size is None:
        return drawing
    shapes = [shape.scaled(1 / drawing.size[0], 1 / drawing.size[1]) for shape in drawing.shapes]
    return replace(drawing, shapes=shapes, relative=True)


def _decode(counts: Any, shape: list[int], size: Size) -> Patch:
    height, width = map(int, shape)
    if (width, height) != size:
        raise ValueError(f"is {width}x{height}, which is not the size of its photo")
    runs = _runs(counts) if isinstance(counts, str) else list(map(int, counts))
    return 0, 0, from_runs(runs, (width, height)).T


def _runs(text: str) -> list[int]:
    """Return the run lengths that a string holds.

    A letter holds five bits, lowest first. From the fourth run on, a value is the change from two
    runs back. pycocotools does not check that they fill the mask, and may crash if not.
    """
    runs: list[int] = []
    value = shift = 0
    for code in (ord(letter) - ord("0") for letter in text):
        if not 0 <= code < 64 or shift > 40:
            raise ValueError("has damaged run lengths")
        value, shift = value | (code & 31) << shift, shift + 5
        if not code & 32:
            runs.append(value - ((code & 16) << (shift - 4)) + (runs[-2] if len(runs) > 2 else 0))
            value = shift = 0
    return runs
