"""Listing the labelled photos of a DATA folder, or of one of its splits."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from edge_runtime.annotations import read_mask
from edge_runtime.errors import EdgeBayesError, refuse
from edge_runtime.layout import photo_folder, tables_of
from edge_runtime.model_file import CLASSIFICATION, SEGMENTATION
from edge_runtime.photo_tables import LABELS_NAME, read_labels
from edge_runtime.photos import Photo, list_photos, load_photo


@dataclass(frozen=True)
class Example:
    name: str
    """The photo's path below `images/`, without its ending."""
    photo: Path
    mask: Path | None = None
    label: str = ""
    site: str = ""
    patient: str = ""

    def load(self, side: int) -> tuple[Photo, NDArray[np.bool_]]:
        """The photo, and its lesion pixels at the photo's own upright size."""
        photo = load_photo(self.photo, side)
        return photo, self.truth(photo.size)

    def truth(self, size: tuple[int, int]) -> NDArray[np.bool_]:
        """The lesion pixels, which must be `size` (width, height) like the upright photo."""
        assert self.mask
        mask = read_mask(self.mask)
        if mask.shape[::-1] != size:
            raise EdgeBayesError(
                f"{self.mask}: is {mask.shape[1]}x{mask.shape[0]}, but its photo "
                f"{self.photo.name} is {size[0]}x{size[1]} when upright"
            )
        return mask


def task_of(folder: Path) -> str:
    labelled = tables_of(folder, LABELS_NAME) and not (folder / "masks").is_dir()
    return CLASSIFICATION if labelled else SEGMENTATION


def list_examples(folder: Path, task: str = SEGMENTATION) -> list[Example]:
    """Pair every photo with its annotation, or list all that do not pair."""
    problems: list[str] = []
    examples = gather_examples(folder, task, problems)
    refuse(problems)
    return examples


def gather_examples(folder: Path, task: str, problems: list[str]) -> list[Example]:
    """The photos that do pair. What is wrong with the others is added to `problems`."""
    photos = _by_name(photo_folder(folder), problems)
    if not photos:
        raise EdgeBayesError(f"{photo_folder(folder)}: holds no photos")
    return (_with_labels if task == CLASSIFICATION else _with_masks)(folder, photos, problems)


def _with_labels(folder: Path, photos: dict[str, Path], problems: list[str]) -> list[Example]:
    if not (tables := tables_of(folder, LABELS_NAME)):
        raise EdgeBayesError(f"{folder}: has no {LABELS_NAME}")
    rows = read_labels(tables[0], problems)
    problems += [
        f"{photo}: has no label in {tables[0]}"
        for photo in photos.values()
        if photo.absolute() not in rows
    ]
    return [
        Example(name, photo, None, *rows[photo.absolute()])
        for name, photo in photos.items()
        if photo.absolute() in rows
    ]


def _with_masks(folder: Path, photos: dict[str, Path], problems: list[str]) -> list[Example]:
    if not (folder / "masks").is_dir():
        raise EdgeBayesError(f"{folder}: has images/ but no masks/")
    masks = _by_name(folder / "masks", problems)
    problems += [
        f"{photos[name]}: has no mask (a healthy photo needs an all-black one)"
        for name in sorted(photos.keys() - masks.keys())
    ]
    problems += [f"{masks[name]}: has no photo" for name in sorted(masks.keys() - photos.keys())]
    return [Example(name, photos[name], masks[name]) for name in photos if name in masks]


def _by_name(folder: Path, problems: list[str]) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for path in list_photos(folder):
        name = path.relative_to(folder).with_suffix("").as_posix()
        if found.setdefault(name, path) != path:
            problems.append(f"{path}: has the same name as {found[name].name}; rename one")
    return dict(sorted(found.items()))
