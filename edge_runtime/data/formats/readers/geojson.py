"""GeoJSON in pixel coordinates, as QuPath exports it: a file for each photo."""

from collections.abc import Iterator
from typing import Any

from edge_runtime.data.formats.shapes import Coverage, Drawing, Shape, polygon

CLASS_PROPERTIES = ("classification", "class", "label", "name")


def recognizes(content: Any) -> bool:
    first = content[0] if isinstance(content, list) and content else content
    return isinstance(first, dict) and first.get("type") in ("FeatureCollection", "Feature")


def read(content: Any) -> Iterator[Drawing]:
    yield Drawing("", list(_shapes(content, [])), coverage=Coverage.REVIEWED)


def _shapes(node: Any, labels: list[str]) -> Iterator[Shape]:
    if isinstance(node, list):
        for each in node:
            yield from _shapes(each, labels)
        return
    match node["type"]:
        case "FeatureCollection":
            yield from _shapes(node["features"], labels)
        case "Feature":
            yield from _shapes(node["geometry"], _labels(node.get("properties") or {}))
        case "GeometryCollection":
            yield from _shapes(node["geometries"], labels)
        case "Polygon":
            yield _polygon(labels, node["coordinates"])
        case "MultiPolygon" if node["coordinates"]:
            yield from (_polygon(labels, rings) for rings in node["coordinates"])
        case kind:
            yield Shape(labels, kind=str(kind))


def _polygon(labels: list[str], rings: Any) -> Shape:
    outer, *holes = ([position[:2] for position in ring] for ring in rings)
    return polygon(labels, outer, holes=holes)


def _labels(properties: dict[str, Any]) -> list[str]:
    given = (properties.get(name) for name in CLASS_PROPERTIES)
    value = next((each for each in given if each is not None), "")
    if isinstance(value, dict):
        return list(value["names"]) if "names" in value else [value["name"]]
    return [str(value)]
