"""Pairing photos with the shapes that were drawn on them, and choosing the lesion's classes."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from edge_runtime.data.formats.documents import LABELME, YOLO, Entry, named_split, read_documents
from edge_runtime.data.formats.shapes import BACKGROUND, UNNAMED, VOID
from edge_runtime.data.formats.truth import NOTHING, Annotation, listed
from edge_runtime.data.layout import (
    DOCUMENT_FOLDERS,
    annotation_folders,
    list_splits,
    photo_folder,
    roots_of,
)
from edge_runtime.data.options import DataOptions
from edge_runtime.data.photo_index import PhotoIndex
from edge_runtime.errors import EdgeBayesError
from edge_runtime.names import key


def pair_drawings(
    folder: Path,
    entries: Sequence[Entry],
    photos: Sequence[Path],
    data_options: DataOptions,
    problems: list[str],
) -> dict[Path, Annotation]:
    lesions, ignore = _chosen_classes(folder, entries, data_options)
    root = roots_of(folder)[-1]
    own, everywhere = PhotoIndex(root, photos), PhotoIndex.of(root)
    bases = [*annotation_folders(folder, DOCUMENT_FOLDERS), photo_folder(folder), *roots_of(folder)]
    paired: dict[Path, Entry] = {}
    for entry in entries:
        of_a_split = entry.file.is_relative_to(folder) or named_split(entry, folder)
        base = next(filter(entry.file.is_relative_to, bases))
        try:
            photo = _find(entry, entry.file.relative_to(base), own if of_a_split else everywhere)
        except EdgeBayesError as error:
            problems.append(f"{entry.file}: {error}")
            continue
        if (first := paired.setdefault(photo, entry)) is not entry:
            problems.append(f"{entry.file}: annotates {photo.name}, as {first.file} does; keep one")
        if any(shape.is_any({UNNAMED} - lesions - ignore) for shape in entry.drawing.shapes):
            problems.append(
                f"{entry.file}: {photo.name} has a shape without a class; "
                f'give it one, or name "{UNNAMED}" with --lesion or --ignore'
            )
    return {
        photo: partial(drawing.render, f"{file}: {photo.name}", lesions, ignore)
        for photo, (_, file, drawing) in paired.items()
    }


def _find(entry: Entry, place: Path, index: PhotoIndex) -> Path:
    """`place` is the file's path below the folder of annotations, which mirrors the photos'."""
    beside = (place.parent / entry.drawing.photo).as_posix()
    # A file for one photo goes by its own name first, since renaming leaves its content stale.
    own_name = place.with_suffix(".jpg").as_posix()
    names = {YOLO: [own_name], LABELME: [own_name, beside]}.get(entry.format)
    *preferred, last = names or [beside, entry.drawing.photo]
    for name in preferred:
        with suppress(EdgeBayesError):
            return index.find(name, strict=True)
    return index.find(last, strict=True)


def _chosen_classes(
    folder: Path, entries: Sequence[Entry], data_options: DataOptions
) -> tuple[set[str], set[str]]:
    """The keys of the classes that are lesion, and of those that are ignored."""
    ignore = set(map(key, data_options.ignore)) - {NOTHING} if data_options.ignore else VOID
    kinds, lesions = _kinds(entries), set(map(key, data_options.lesion))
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
