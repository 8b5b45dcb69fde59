"""YOLO segmentation: a text file for each photo, with a class and a polygon on each line."""

from pathlib import Path

from edge_runtime.data.formats.shapes import Drawing, Shape, polygon
from edge_runtime.errors import EdgeBayesError
from edge_runtime.files import read_text

BOX_VALUES = 4


def read(path: Path, names: dict[int, str]) -> Drawing:
    """A class answers to its name and to its number, unless names are numbers too."""
    shapes, numbered = [], not any(name.isdecimal() for name in names.values())
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if not line.strip():
            continue
        first, *values = line.split()
        try:
            index = int(first.removesuffix(".0"))
            labels = [name for name in (names.get(index), str(index) * numbered) if name] or [first]
            is_box = len(values) == BOX_VALUES
            shapes.append(Shape(labels, kind="box") if is_box else polygon(labels, values))
        except ValueError as error:
            raise EdgeBayesError(
                f"{path}: line {number} is not a class number followed by pairs of coordinates"
            ) from error
    return Drawing(path.stem, shapes, relative=True)
