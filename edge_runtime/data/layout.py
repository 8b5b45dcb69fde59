"""Where things lie in a DATA folder: its splits, their photos, annotations and tables.

A split is a path: `train/`, `images/train/`, Pascal VOC's list `train.txt`, or DATA itself.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from edge_runtime.errors import EdgeBayesError, refuse
from edge_runtime.files import list_files, read_text
from edge_runtime.image.io import SUFFIXES, list_photos

# Each split, and the names that labelling tools give its folder.
SPLITS = {
    "train": ("train", "training"),
    "val": ("val", "valid", "validation"),
    "test": ("test", "testing"),
}
PHOTO_FOLDERS = ("images", "jpegimages", "photos")
DOCUMENT_FOLDERS = ("labels", "annotations")
MASK_FOLDERS = ("masks", "segmentationclass", "pixellabeldata", "mask", *DOCUMENT_FOLDERS)
VOC_LISTS = Path("ImageSets", "Segmentation")


def child(folder: Path, *names: str) -> Path | None:
    """The first of `names`, which are in lower case, that `folder` holds in any letter case."""
    entries = {path.name.lower(): path for path in folder.iterdir()} if folder.is_dir() else {}
    return next((entries[name] for name in names if name in entries), None)


def split_named(name: str) -> str | None:
    """COCO adds a year to the name."""
    bare = re.sub(r"(2014|2017|[-_ ]?set)?(\.txt)?$", "", name.lower(), count=1)
    return next((split for split, names in SPLITS.items() if bare in names), None)


def splits_mentioned(text: str) -> set[str]:
    return set(filter(None, map(split_named, re.findall("[a-z]+", text.lower()))))


def split_of(folder: Path) -> str | None:
    return split_named(folder.absolute().name)


def list_splits(data: Path) -> dict[str, Path]:
    images = photo_folder(data)
    beside = _named_splits(data, Path.is_dir)
    complete = {split: folder for split, folder in beside.items() if photo_folder(folder) != folder}
    if images == data:
        return complete or beside
    # Beside images/, a test/ of loose photos is no split. Nor is a folder among loose photos.
    loose = any(path.suffix.lower() in SUFFIXES for path in images.iterdir())
    inside = {} if loose else _named_splits(images, Path.is_dir)
    return _named_splits(data / VOC_LISTS, Path.is_file) | inside | complete


def _named_splits(place: Path, is_kind: Callable[[Path], bool]) -> dict[str, Path]:
    """A split's own name comes before its other ones."""
    paths = sorted(place.iterdir(), key=lambda path: len(path.name)) if place.is_dir() else []
    named = [(split_named(path.name), path) for path in paths]
    found = {split: path for split, path in named[::-1] if split and is_kind(path)}
    return {split: found[split] for split in SPLITS if split in found}


def find_split(data: Path, *splits: str) -> Path:
    """The first of `splits` that `data` has, or `data` itself if its photos are not split."""
    if not data.is_dir():
        raise EdgeBayesError(f"{data}: no such folder")
    found = list_splits(data)
    if wanted := [found[split] for split in splits if split in found]:
        return wanted[0]
    if any(f.is_file() or f.is_relative_to(photo_folder(data)) for f in found.values()):
        places = " or ".join(f"{split}/" for split in splits)
        raise EdgeBayesError(f"{data}: has no {places}; name the folder to use, or add one")
    if not found and len(lists := _split_lists(data)) > 1:
        raise EdgeBayesError(
            f"{data}: {' and '.join(lists.values())} name splits, but their photos lie together. "
            f"Move those to {' and '.join(f'images/{split}/' for split in lists)}; "
            "or rename the files to use all photos as one set"
        )
    return data


def _split_lists(data: Path) -> dict[str, str]:
    """By split, a file that is named after it, and not after a numbered photo."""
    files = (
        p for place in (data, child(data, "annotations")) if place for p in place.glob("[!.]*")
    )
    return {
        split: path.name
        for path in sorted(files)
        if re.fullmatch(r"(?i)\D*(20\d\d)?\.(txt|json|xml|csv)", path.name)
        for split in splits_mentioned(path.stem)
    }


def roots_of(folder: Path) -> list[Path]:
    """`folder`, and if it is a split, the DATA folder above it. Annotations may lie in either."""
    if folder.is_file():
        return [folder.parents[len(VOC_LISTS.parts)]]
    if not split_of(folder):
        return [folder]
    return [folder, folder.parents[1 if folder.parent.name.lower() in PHOTO_FOLDERS else 0]]


def photo_folder(folder: Path) -> Path:
    folder = roots_of(folder)[0] if folder.is_file() else folder
    images = child(folder, *PHOTO_FOLDERS)
    return images if images and images.is_dir() else folder


def split_photos(folder: Path) -> list[Path]:
    """Without those in a folder of masks."""
    base = photo_folder(folder)
    skipped = MASK_FOLDERS if base == folder else ()
    photos = [p for p in list_photos(base) if p.relative_to(base).parts[0].lower() not in skipped]
    if not folder.is_file():
        return photos
    by_name = {photo.relative_to(base).with_suffix("").as_posix(): photo for photo in photos}
    names = sorted({line.strip() for line in read_text(folder).splitlines()} - {""})
    refuse([f"{folder}: {name!r} is not a photo here" for name in names if name not in by_name])
    return [by_name[name] for name in names]


def annotation_folders(folder: Path, names: Sequence[str]) -> Iterator[Path]:
    """Those of `names` that serve the split: `train/masks/`, `masks/train/` or a shared one."""
    for root in roots_of(folder):
        for place in filter(None, (child(root, name) for name in names)):
            parts = (
                {split_named(p.name): p for p in place.iterdir() if p.is_dir()}
                if place.is_dir()
                else {}
            )
            if root == folder or not any(parts):
                yield from [place] * place.is_dir()
            elif split_of(folder) in parts:
                yield parts[split_of(folder)]


def annotation_files(folder: Path, endings: Sequence[str]) -> list[Path]:
    """The files that may describe the split's photos."""
    places = [*annotation_folders(folder, DOCUMENT_FOLDERS), photo_folder(folder)]
    files = {path for place in places for path in list_files(place)}
    files |= {path for root in roots_of(folder) for path in root.glob("[!.]*")}
    return sorted(path for path in files if path.suffix.lower() in endings and path.is_file())


def tables_of(folder: Path, name: str) -> list[Path]:
    return [table for root in roots_of(folder) if (table := child(root, name))]


def keep_apart(data: Path, out: Path) -> None:
    """Pictures written among the photos would be read as photos the next time."""
    for folder in list_splits(data).values() or [data]:
        if out.resolve().is_relative_to(photo_folder(folder).resolve()):
            raise EdgeBayesError(f"{out}: lies among the photos of {data}; choose another --out")
