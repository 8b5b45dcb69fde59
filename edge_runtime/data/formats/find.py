"""Finding a split's outlines, in whichever format they are."""

from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

from edge_runtime.data.formats.documents import YOLO, Entry, holds_shapes, read_documents
from edge_runtime.data.formats.drawings import pair_drawings
from edge_runtime.data.formats.mask_files import MASK_WORD, find_masks, pair_masks, photo_stems
from edge_runtime.data.formats.truth import Annotation, healthy
from edge_runtime.data.layout import (
    MASK_FOLDERS,
    SPLITS,
    photo_folder,
    roots_of,
    split_named,
    split_of,
)
from edge_runtime.data.options import DataOptions
from edge_runtime.errors import EdgeBayesError, refuse
from edge_runtime.files import list_files
from edge_runtime.image.io import SUFFIXES
from edge_runtime.names import key


def has_outlines(folder: Path, photos: Sequence[Path]) -> bool:
    problems: list[str] = []
    return bool(find_masks(folder, photos)[1] or read_documents(folder, problems) or problems)


def pair_outlines(
    folder: Path, photos: Sequence[Path], data_options: DataOptions, problems: list[str]
) -> dict[Path, Annotation]:
    """Each annotated photo's outline. What does not pair is added to `problems`.

    Mask images come first, since tools that export them leave their own files beside them. But a
    split's own files come before masks above it.
    """
    place, masks = find_masks(folder, photos)
    entries: list[Entry] = []
    if masks and not place.is_relative_to(folder):
        masks *= not any(entry.file.is_relative_to(folder) for entry in read_documents(folder, []))
    if masks:
        photos = sorted(set(photos) - set(masks))
        outlines = pair_masks(folder, place, masks, photos, data_options, problems)
    elif entries := read_documents(folder, problems):
        outlines = pair_drawings(folder, entries, photos, data_options, problems)
    else:
        refuse(problems)
        raise EdgeBayesError(
            f"{folder}: has no masks/ beside images/, no labels.csv, no folder for each class, and "
            "no outlines from COCO, LabelMe, VIA, CVAT, YOLO, Pascal VOC or MATLAB"
        )
    bare = [photo for photo in photos if photo not in outlines]
    # YOLO leaves out the file of a photo with nothing in it.
    if not (data_options.unannotated_healthy or (entries and entries[0].format == YOLO)):
        lack = f"has no {'mask' if masks else 'annotation'}"
        problems += [
            f"{p}: {lack} (if such photos are healthy, give --unannotated-healthy)" for p in bare
        ]
        return outlines
    read = {*masks, *(entry.file for entry in entries)}
    elsewhere = _annotated_elsewhere(folder, read, bare) if bare else {}
    if masks and bare:
        elsewhere |= _drawn_photos(folder)
    for photo in bare:
        if MASK_WORD.search(photo.stem):
            problems.append(f"{photo}: is named like a mask, but fits no photo")
        elif other := elsewhere.get(key(photo.stem)):
            problems.append(f"{photo}: is annotated in {other}, apart from the others; move that")
    return outlines | dict.fromkeys(bare, healthy)


def _annotated_elsewhere(folder: Path, read: set[Path], photos: Sequence[Path]) -> dict[str, Path]:
    """By the key of a photo's stem, a file that outlines it but is not among those `read`."""
    root, wanted = roots_of(folder)[-1], {key(photo.stem) for photo in photos}
    other_splits, found = SPLITS.keys() - {split_of(folder)}, dict[str, Path]()
    places = [place for place in root.iterdir() if place.name.lower().startswith(MASK_FOLDERS)]
    places += [folder, photo_folder(folder)]
    files = {path for place in places if place.is_dir() for path in list_files(place)}
    for path in sorted(files.union(root.glob("[!.]*.*")) - read - set(photos)):
        parts = [part.lower() for part in path.relative_to(root).parts[:-1]]
        stems = wanted.intersection(map(key, photo_stems(path)))
        if stems and other_splits.isdisjoint(map(split_named, parts)):
            among_masks = any(part.startswith(MASK_FOLDERS) for part in parts)
            if (among_masks and path.suffix.lower() in SUFFIXES) or holds_shapes(path):
                found |= dict.fromkeys(stems, path)
    return found


def _drawn_photos(folder: Path) -> dict[str, Path]:
    """By the key of a photo's stem, the labelling tool's file that has shapes for it."""
    return {
        key(stem): file
        for _, file, drawing in read_documents(folder, [])
        if drawing.shapes
        for stem in (file.stem, PureWindowsPath(drawing.photo).stem)
    }
