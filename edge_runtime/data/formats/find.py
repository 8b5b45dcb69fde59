"""Finding a split's outlines, in whichever format they are."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PureWindowsPath

from edge_runtime.data.formats.documents import Entry, read_documents
from edge_runtime.data.formats.drawings import annotate_drawings
from edge_runtime.data.formats.mask_files import MASK_WORD, find_masks, pair_masks, photo_stems
from edge_runtime.data.formats.truth import Annotation, healthy
from edge_runtime.data.layout import (
    DOCUMENT_FOLDERS,
    MASK_FOLDERS,
    SPLITS,
    annotation_folders,
    photo_folder,
    roots_of,
    split_named,
    split_of,
    splits_mentioned,
)
from edge_runtime.data.options import DataOptions
from edge_runtime.data.photo_index import PhotoIndex
from edge_runtime.errors import EdgeBayesError, refuse
from edge_runtime.files import list_files
from edge_runtime.image.io import SUFFIXES
from edge_runtime.names import key


def has_outlines(folder: Path, photos: Sequence[Path]) -> bool:
    problems: list[str] = []
    return bool(find_masks(folder, photos)[1] or _entries(folder, problems) or problems)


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
        masks *= not any(entry.file.is_relative_to(folder) for entry in _entries(folder, []))
    if masks:
        photos = sorted(set(photos) - set(masks))
        outlines = pair_masks(folder, place, masks, photos, data_options, problems)
    elif entries := _entries(folder, problems):
        outlines = _pair_drawings(folder, entries, photos, data_options, problems)
    else:
        refuse(problems)
        raise EdgeBayesError(
            f"{folder}: has no masks/ beside images/, no labels.csv, no folder for each class, and "
            "no outlines from COCO, LabelMe, VIA, CVAT, YOLO, Pascal VOC or MATLAB"
        )
    bare = [photo for photo in photos if photo not in outlines]
    bare = [p for p in bare if not any(line.startswith(f"{p}: ") for line in problems)]
    if not data_options.unannotated_healthy:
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
            if (among_masks and path.suffix.lower() in SUFFIXES) or any(
                e.drawing.shapes for e in read_documents([path], wanted).entries
            ):
                found |= dict.fromkeys(stems, path)
    return found


def _drawn_photos(folder: Path) -> dict[str, Path]:
    """By the key of a photo's stem, the labelling tool's file that has shapes for it."""
    return {
        key(stem): file
        for _, file, drawing in _entries(folder, [])
        if drawing.shapes
        for stem in (file.stem, PureWindowsPath(drawing.photo).stem)
    }


def _entries(folder: Path, problems: list[str], *, all_splits: bool = False) -> list[Entry]:
    root = roots_of(folder)[-1]
    files = list_files(root)
    stems = {key(path.stem) for path in files if path.suffix.lower() in SUFFIXES}
    documents = read_documents(files, stems)
    problems += documents.problems.values()
    split = None if all_splits else split_of(folder)
    return [e for e in documents.entries if not split or _named_splits(e, root) <= {split}]


def _named_splits(entry: Entry, root: Path) -> set[str]:
    path = entry.file.parent if entry.per_photo else entry.file
    return splits_mentioned(path.relative_to(root).as_posix())


def _pair_drawings(
    folder: Path,
    entries: Sequence[Entry],
    photos: Sequence[Path],
    options: DataOptions,
    problems: list[str],
) -> dict[Path, Annotation]:
    root = roots_of(folder)[-1]
    own, everywhere = PhotoIndex(root, photos), PhotoIndex.of(root)
    bases = [*annotation_folders(folder, DOCUMENT_FOLDERS), photo_folder(folder), *roots_of(folder)]
    paired: dict[Path, Entry] = {}
    for entry in entries:
        index = own if split_of(folder) and _named_splits(entry, root) else everywhere
        place = entry.file.relative_to(next(filter(entry.file.is_relative_to, bases)))
        beside = (place.parent / entry.drawing.photo).as_posix()
        names = [place.with_suffix(".jpg").as_posix(), beside]
        first, last = names if entry.per_photo else [beside, entry.drawing.photo]
        photo = None
        with suppress(EdgeBayesError):
            photo = index.find(first, strict=True)
        try:
            photo = photo or index.find(last, strict=True)
        except EdgeBayesError as error:
            problems.append(f"{entry.file}: {error}")
            continue
        if (other := paired.setdefault(photo, entry)) is not entry:
            problems.append(
                f"{photo}: is annotated as {other.format} ({other.file}) and as {entry.format} "
                f"({entry.file}), as {other.file.name} does; keep one"
            )
    paired = {photo: paired[photo] for photo in photos if photo in paired}
    return annotate_drawings(paired, _entries(folder, [], all_splits=True), options, problems)
