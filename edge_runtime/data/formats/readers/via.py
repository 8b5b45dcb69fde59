"""VGG Image Annotator: JSON and CSV exports, and the projects of versions 2 and 3."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from edge_runtime.data.formats.shapes import Drawing, Shape, box, ellipse, polygon
from edge_runtime.data.tables import read_table

PROJECT_KEY = "_via_img_metadata"
COLUMNS = ("filename", "region_shape_attributes", "region_attributes")
# Version 3 numbers its shapes, and lists their values in these orders.
NUMBERED = {2: "rect x y width height", 3: "circle cx cy r", 4: "ellipse cx cy rx ry"}
NUMBERED_POLYGON = 7


def recognizes(content: Any) -> bool:
    if isinstance(content, dict) and (PROJECT_KEY in content or _is_version_3(content)):
        return True
    first = next(iter(_values(content)), None)
    return isinstance(first, dict) and first.keys() >= {"filename", "regions"}


def read(content: Any) -> Iterator[Drawing]:
    if isinstance(content, dict):
        content = (
            _as_version_2(content) if _is_version_3(content) else content.get(PROJECT_KEY, content)
        )
    for entry in _values(content):
        # VIA lists every photo that was loaded, even one that has been deleted since.
        if shapes := [_shape(region) for region in _values(entry["regions"]) if region]:
            yield Drawing(entry["filename"], shapes, upright=True)


def from_csv(path: Path) -> list[dict[str, Any]]:
    """Return the content of a CSV export, arranged as the JSON export is."""
    regions: dict[str, list[dict[str, Any]]] = {}
    for _, (name, *cells) in read_table(path, COLUMNS):
        shape, attributes = (json.loads(cell or "{}") for cell in cells)
        region = {"shape_attributes": shape, "region_attributes": attributes}
        regions.setdefault(" ".join(name.split()), []).append(region if shape else {})
    return [{"filename": name, "regions": each} for name, each in regions.items()]


def _shape(region: dict[str, Any]) -> Shape:
    labels, geometry = [], region["shape_attributes"]
    for value in region.get("region_attributes", {}).values():
        ticked = [name for name, on in value.items() if on] if isinstance(value, dict) else [value]
        labels += [str(label) for label in ticked if str(label).strip()]
    if geometry["name"] == "polygon":
        return polygon(
            labels, list(zip(geometry["all_points_x"], geometry["all_points_y"], strict=True))
        )
    if geometry["name"] == "rect":
        left, top, width, height = (float(geometry[n]) for n in ("x", "y", "width", "height"))
        return box(labels, [left, top, left + width, top + height])
    if geometry["name"] in ("circle", "ellipse"):
        radii = [geometry["r"]] * 2 if "r" in geometry else [geometry["rx"], geometry["ry"]]
        centre = geometry["cx"], geometry["cy"]
        return ellipse(labels, centre, radii, math.degrees(geometry.get("theta", 0)))
    return Shape(labels, kind=str(geometry["name"]))


def _is_version_3(content: dict[str, Any]) -> bool:
    return content.keys() >= {"file", "view", "metadata"}


def _as_version_2(project: dict[str, Any]) -> list[dict[str, Any]]:
    files = {
        key: {"filename": file["fname"], "regions": []} for key, file in project["file"].items()
    }
    for entry in project["metadata"].values():
        if not entry["xy"]:
            continue
        number, *values = entry["xy"]
        name, *keys = NUMBERED.get(number, "line").split()
        shape = {"name": name, **dict(zip(keys, values, strict=False))}
        if number == NUMBERED_POLYGON:
            shape = {"name": "polygon", "all_points_x": values[::2], "all_points_y": values[1::2]}
        labels = {}
        for attribute, value in entry["av"].items():
            options = project["attribute"][attribute].get("options")
            chosen = [options.get(each, each) for each in value.split(",")] if options else [value]
            labels[attribute] = dict.fromkeys(chosen, True)
        (file,) = project["view"][str(entry["vid"])]["fid_list"]
        files[str(file)]["regions"].append({"shape_attributes": shape, "region_attributes": labels})
    return list(files.values())


def _values(content: Any) -> list[Any]:
    if isinstance(content, dict):
        return list(content.values())
    return content if isinstance(content, list) else []
