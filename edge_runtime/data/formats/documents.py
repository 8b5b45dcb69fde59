"""Reading a labelling tool's JSON, XML, CSV or text files, whose content tells their format."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

from edge_runtime.data.formats import coco, cvat, labelme, via, yolo
from edge_runtime.data.formats.class_names import YOLO_LISTS, read_yolo_names
from edge_runtime.data.formats.shapes import Drawing
from edge_runtime.data.layout import (
    annotation_files,
    annotation_folders,
    roots_of,
    split_of,
    splits_mentioned,
)
from edge_runtime.errors import EdgeBayesError, cause_of
from edge_runtime.files import list_files, read_bytes, read_text
from edge_runtime.image.io import SUFFIXES

LABELME, YOLO = "LabelMe", "YOLO"
READERS = {"COCO": coco, LABELME: labelme, "VIA": via, "CVAT": cvat}
NOT_YOLO = {*YOLO_LISTS, "readme.txt"}
DAMAGE = (
    ArithmeticError,
    AttributeError,
    LookupError,
    RecursionError,
    SyntaxError,
    TypeError,
    ValueError,
)
# A file that cannot be parsed is a damaged annotation, and not a stray one, if it shows these.
TELLTALES = re.compile(rb'"(annotations|categories|images|shapes|regions|_via_\w+)"|<annotations')


class Entry(NamedTuple):
    format: str
    file: Path
    drawing: Drawing


def read_documents(folder: Path, problems: list[str]) -> list[Entry]:
    """Of the split `folder`: its own, or else those above it. Other files are passed over."""
    places = list(annotation_folders(folder, ["labels"]))
    texts = [p for place in places for p in list_files(place) if p.suffix.lower() == ".txt"]
    names = read_yolo_names([*roots_of(folder), *places]) if texts else {}
    entries: list[Entry] = []
    for path in [*annotation_files(folder, (".json", ".xml", ".csv")), *texts]:
        try:
            if path.suffix.lower() != ".txt":
                entries += _read(path)
            elif path.name.lower() not in NOT_YOLO:
                entries.append(Entry(YOLO, path, yolo.read(path, names)))
        except EdgeBayesError as error:
            problems.append(str(error))
    own = [entry for entry in entries if entry.file.is_relative_to(folder)]
    if split := split_of(folder):
        entries = own or [each for each in entries if named_split(each, folder) in (None, split)]
    if len(formats := {entry.format: entry.file for entry in entries}) > 1:
        found = " and as ".join(f"{name} ({path})" for name, path in formats.items())
        raise EdgeBayesError(f"{folder}: is annotated as {found}; keep one")
    return entries


def named_split(entry: Entry, folder: Path) -> str | None:
    """The split that a file's path names, as in annotations/instances_val2017.json."""
    path = entry.file.parent if entry.format in (LABELME, YOLO) else entry.file
    named = splits_mentioned(path.relative_to(roots_of(folder)[-1]).as_posix())
    return named.pop() if len(named) == 1 else None


def holds_shapes(path: Path) -> bool:
    """Whether a file that was not read as an annotation is one."""
    with suppress(EdgeBayesError):
        if path.suffix.lower() == ".txt":
            return bool(yolo.read(path, {}).shapes)
        return path.suffix.lower() == ".json" and any(e.drawing.shapes for e in _read(path))
    return False


def _read(path: Path) -> Iterator[Entry]:
    name = path.suffix[1:].upper()
    try:
        content = _load(path)
        for name, reader in READERS.items():
            if reader.recognizes(content):
                drawings = reader.read(content)
                yield from [Entry(name, path, replace(d, photo=d.photo.strip())) for d in drawings]
                return
    except DAMAGE as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else cause_of(error)
        raise EdgeBayesError(f"{path}: cannot be read as {name} ({cause})") from error


def _load(path: Path) -> Any:
    content, kind = read_bytes(path), path.suffix.lower()
    if kind == ".csv":
        return via.from_csv(path) if via.COLUMNS[1].encode() in content.lower() else None
    try:
        return ElementTree.fromstring(content) if kind == ".xml" else json.loads(read_text(path))
    except (EdgeBayesError, *DAMAGE):
        endings = (*SUFFIXES, *map(str.upper, SUFFIXES))
        if TELLTALES.search(content) or any(path.with_suffix(end).exists() for end in endings):
            raise
        return None
