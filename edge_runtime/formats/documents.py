"""Pairing photos with the shapes in a labelling tool's JSON, XML, CSV or text files."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree

from edge_runtime.errors import EdgeBayesError, cause_of
from edge_runtime.files import read_bytes, read_text
from edge_runtime.formats import coco, cvat, labelme, via, yolo
from edge_runtime.formats.class_names import LISTS, read_class_names
from edge_runtime.formats.shapes import BACKGROUND, VOID, Drawing
from edge_runtime.formats.truth import NOTHING, Marking, Outline, healthy, listed
from edge_runtime.layout import annotation_files, list_splits, roots_of, split_named, split_of
from edge_runtime.photo_index import PhotoIndex
from edge_runtime.tables import key

READERS = {"COCO": coco, "LabelMe": labelme, "VIA": via, "CVAT": cvat}
YOLO = "YOLO"
DAMAGE = (
    ArithmeticError,
    AttributeError,
    LookupError,
    RecursionError,
    SyntaxError,
    TypeError,
    ValueError,
)


class Entry(NamedTuple):
    format: str
    file: Path
    drawing: Drawing


def read_documents(folder: Path, problems: list[str]) -> list[Entry]:
    """Of the split `folder`. Files of no known format are passed over."""
    entries: list[Entry] = []
    files = [path for path in annotation_files(folder) if _may_concern(path, folder)]
    texts = [p for p in files if p.suffix.lower() == ".txt" and "labels" in map(key, p.parts[-4:])]
    names = read_class_names([*roots_of(folder), texts[0].parent]) if texts else {}
    for path in files:
        try:
            if path.suffix.lower() in (".json", ".xml", ".csv"):
                entries += _read(path)
        except EdgeBayesError as error:
            problems.append(str(error))
    for path in texts:
        try:
            if path.name.lower() not in LISTS:
                entries.append(Entry(YOLO, path, yolo.read(path, names)))
        except EdgeBayesError as error:
            problems.append(str(error))
    if len(formats := {entry.format: entry.file for entry in entries}) > 1:
        found = " and as ".join(f"{name} ({path})" for name, path in formats.items())
        raise EdgeBayesError(f"{folder}: is annotated as {found}; keep one")
    return entries


def pair_documents(
    folder: Path,
    entries: Sequence[Entry],
    photos: Sequence[Path],
    marking: Marking,
    problems: list[str],
) -> dict[Path, Outline]:
    lesions, ignore = _chosen_classes(folder, entries, marking)
    root = roots_of(folder)[-1]
    own, everywhere = PhotoIndex(root, photos), PhotoIndex.of(root)
    paired: dict[Path, Entry] = {}
    for entry in entries:
        index = own if _is_of_a_split(entry.file, folder) else everywhere
        try:
            photo = _find(entry, index)
        except EdgeBayesError as error:
            problems.append(f"{entry.file}: {error}")
            continue
        if (first := paired.setdefault(photo, entry)) is not entry:
            problems.append(f"{entry.file}: annotates {photo.name}, as {first.file} does; keep one")
    # YOLO leaves out the file of a photo with nothing in it.
    outlines: dict[Path, Outline] = dict.fromkeys(
        photos if entries[0].format == YOLO else [], healthy
    )
    for photo, (_, file, drawing) in paired.items():
        outlines[photo] = partial(drawing.render, f"{file}: {photo.name}", lesions, ignore)
    return outlines


def _find(entry: Entry, index: PhotoIndex) -> Path:
    """A file for one photo goes by its own name first, since renaming leaves its content stale."""
    if entry.format in ("LabelMe", YOLO):
        try:
            return index.find(f"{entry.file.parent.as_posix()}/{entry.file.stem}.jpg", nearest=True)
        except EdgeBayesError:
            if entry.format == YOLO:
                raise EdgeBayesError("has no photo") from None
    return index.find(entry.drawing.photo)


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
    if path.suffix.lower() == ".xml":
        return ElementTree.fromstring(read_bytes(path))
    if path.suffix.lower() == ".json":
        return json.loads(read_text(path))
    return via.from_csv(path) if via.COLUMNS[1].encode() in read_bytes(path).lower() else None


def _named_split(path: Path, folder: Path) -> str | None:
    """The split that a file's path names, as in annotations/instances_val2017.json."""
    words = re.findall("[a-z]+", path.relative_to(roots_of(folder)[-1]).as_posix().lower())
    named = set(filter(None, map(split_named, words)))
    return named.pop() if len(named) == 1 else None


def _is_of_a_split(path: Path, folder: Path) -> bool:
    return path.is_relative_to(folder) or _named_split(path, folder) is not None


def _may_concern(path: Path, folder: Path) -> bool:
    split = split_of(folder)
    return not split or path.is_relative_to(folder) or _named_split(path, folder) in (None, split)


def _chosen_classes(
    folder: Path, entries: Sequence[Entry], marking: Marking
) -> tuple[set[str], set[str]]:
    """The keys of the classes that are lesion, and of those that are ignored."""
    ignore = set(map(key, marking.ignore)) - {NOTHING} if marking.ignore else VOID
    kinds, lesions = _kinds(entries), set(map(key, marking.lesion))
    if not lesions or not (lesions | ignore - VOID) <= {name for keys in kinds for name in keys}:
        for other in set(list_splits(roots_of(folder)[-1]).values()) - {folder}:
            with suppress(EdgeBayesError):  # That split's own reading reports it.
                kinds |= _kinds(read_documents(other, []))
    found = listed(sorted(" / ".join(names) for names in kinds.values()))
    known = {name for keys in kinds for name in keys}
    if unknown := known and (lesions | ignore - VOID) - known:
        missing = ", ".join(sorted(unknown))
        raise EdgeBayesError(f"{entries[0].file}: the annotations hold no {missing}, only {found}")
    candidates = [keys for keys in kinds if (BACKGROUND | VOID | ignore).isdisjoint(keys)]
    if not lesions and len(candidates) > 1:
        raise EdgeBayesError(
            f"{entries[0].file}: the annotations hold several classes ({found}); "
            "name those that are lesion with --lesion"
        )
    return lesions or {name for keys in candidates for name in keys}, ignore


def _kinds(entries: Sequence[Entry]) -> dict[tuple[str, ...], list[str]]:
    """Each set of names that a shape has, by its keys."""
    shapes = (shape for entry in entries for shape in entry.drawing.shapes)
    return {tuple(map(key, shape.names)): shape.names for shape in shapes}
