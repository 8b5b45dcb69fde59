"""YOLO segmentation: a text file for each photo, with a class and a polygon on each line."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from edge_runtime.data.formats.shapes import Coverage, Drawing, Shape, polygon

BOX_VALUES = 4


@dataclass(frozen=True)
class Labels:
    """The text of a label file, with what the files around it say."""

    text: str
    names: Mapping[int, str]
    coverage: Coverage = Coverage.REVIEWED


def recognizes(content: Any) -> bool:
    return isinstance(content, Labels)


def read(content: Labels) -> Iterator[Drawing]:
    # A class answers to its name and to its number, unless names are numbers too.
    numbered = not any(name.isdecimal() for name in content.names.values())
    shapes = []
    for number, line in enumerate(content.text.splitlines(), 1):
        try:
            if line.strip():
                shapes.append(_shape(line, content.names, numbered))
        except ValueError as error:
            raise ValueError(
                f"line {number} is not a class number followed by pairs of coordinates"
            ) from error
    yield Drawing("", shapes, coverage=content.coverage, relative=True)


def _shape(line: str, names: Mapping[int, str], numbered: bool) -> Shape:
    first, *values = line.split()
    if not float(first).is_integer() or len(values) < BOX_VALUES:
        raise ValueError(line)
    index = int(float(first))
    labels = [names[index]] if index in names else []
    if numbered or not labels:
        labels.append(str(index))
    shape = polygon(labels, values)
    return Shape(labels, kind="box") if len(values) == BOX_VALUES else shape
