"""The names of numbered classes, from the files that tools keep beside the data."""

import itertools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from edge_runtime.data.layout import child
from edge_runtime.data.tables import read_table
from edge_runtime.errors import EdgeBayesError
from edge_runtime.files import read_text

YOLO_LISTS = ("classes.txt", "obj.names")


class MaskClass(NamedTuple):
    name: str
    number: int
    colour: int | None = None
    """0xRRGGBB, in masks that have no palette."""


def read_mask_classes(folders: Sequence[Path]) -> list[MaskClass]:
    """From the files of LabelMe, CVAT and Roboflow, which all count the background."""
    for folder in folders:
        if table := child(folder, "_classes.csv"):
            rows = (row for _, row in read_table(table, ("class", "pixel value")))
            pairs = ((name, value.removesuffix(".0")) for name, value in rows)
            return [MaskClass(name, int(value)) for name, value in pairs if value.isdecimal()]
        if listing := child(folder, "class_names.txt", "labelmap.txt"):
            lines = (line for line in _lines(listing) if line != "__ignore__")  # LabelMe's -1.
            return [_mask_class(number, line) for number, line in enumerate(lines)]
    return []


def read_yolo_names(folders: Sequence[Path]) -> dict[int, str]:
    for folder in folders:
        found = {}
        for path in sorted(folder.glob("[!.]*.y*ml")):
            keys = re.findall(r"^(\w+) *:", read_text(path), re.MULTILINE)
            if "kpt_shape" in keys:  # Its lines of numbers would pass for polygons.
                raise EdgeBayesError(f"{path}: describes key points, and not outlines")
            if "names" in keys:
                found[path] = _from_yaml(path)
        for (first, names), (second, others) in itertools.pairwise(found.items()):
            if names != others:
                raise EdgeBayesError(f"{second}: names other classes than {first.name}; keep one")
        if found:
            return found.popitem()[1]
        if listing := child(folder, *YOLO_LISTS):
            return dict(enumerate(_lines(listing)))
    return {}


def _lines(path: Path) -> list[str]:
    lines = map(str.strip, read_text(path).splitlines())
    return [line for line in lines if line and not line.startswith("#")]


def _mask_class(number: int, line: str) -> MaskClass:
    name, _, rest = line.partition(":")
    rgb = re.match(r"(\d+), *(\d+), *(\d+)", rest)
    colour = rgb and sum(int(rgb[part]) << 8 * (3 - part) for part in (1, 2, 3))
    return MaskClass(name, number, colour)


def _from_yaml(path: Path) -> dict[int, str]:
    import yaml

    try:
        # This loader keeps every value as text: a class may be called "no".
        names = yaml.load(read_text(path), yaml.BaseLoader)["names"]
        pairs = names.items() if isinstance(names, dict) else enumerate(names)
        return {int(number): name for number, name in pairs if isinstance(name, str)}
    except (yaml.YAMLError, KeyError, RecursionError, TypeError, ValueError) as error:
        raise EdgeBayesError(f"{path}: its class names cannot be read as YAML") from error
