"""CVAT's XML export, "CVAT for images"."""

from collections.abc import Iterator
from functools import partial
from typing import Any
from xml.etree.ElementTree import Element

from edge_runtime.data.formats.shapes import Drawing, Patch, Shape, box, ellipse, from_runs, polygon
from edge_runtime.data.formats.truth import Size


def recognizes(content: Any) -> bool:
    return isinstance(content, Element) and content.tag == "annotations"


def read(root: Element) -> Iterator[Drawing]:
    if root.find("track") is not None:
        raise ValueError('it holds video tracks; export it as "CVAT for images"')
    for image in root.iterfind("image"):
        drawn = sorted((e for e in image if e.tag != "tag"), key=lambda e: int(e.get("z_order", 0)))
        size = int(image.attrib["width"]), int(image.attrib["height"])
        yield Drawing(
            image.attrib["name"],
            list(map(_shape, drawn)),
            size,
            upright=True,
            subset=image.get("subset", ""),
            tagged=image.find("tag") is not None,
        )


def _shape(element: Element) -> Shape:
    def numbers(*names: str) -> list[float]:
        return [float(element.attrib[name]) for name in names]

    labels, degrees = [element.get("label", "")], float(element.get("rotation", 0))
    if element.tag == "polygon":
        return polygon(labels, element.attrib["points"].replace(";", ",").split(","))
    if element.tag == "box":
        return box(labels, numbers("xtl", "ytl", "xbr", "ybr"), degrees)
    if element.tag == "ellipse":
        return ellipse(labels, numbers("cx", "cy"), numbers("rx", "ry"), degrees)
    if element.tag == "mask":
        left, top, height, width = map(int, numbers("left", "top", "height", "width"))
        decode = partial(_decode, element.attrib["rle"], left, top, height, width)
        return Shape(labels, bitmap=decode)
    return Shape(labels, kind=element.tag)


def _decode(runs: str, left: int, top: int, height: int, width: int, _: Size) -> Patch:
    return left, top, from_runs(list(map(int, runs.split(","))), (height, width))
