"""Pairing photos with mask images, by name and never by order."""

import re
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

from edge_runtime.data.formats.class_names import MASK_CLASS_LISTS
from edge_runtime.data.formats.mask_classes import annotate_masks
from edge_runtime.data.formats.truth import Annotation
from edge_runtime.data.layout import (
    MASK_FOLDERS,
    annotation_folders,
    child,
    list_splits,
    photo_folder,
    roots_of,
    split_of,
    split_photos,
    tables_of,
)
from edge_runtime.data.options import DataOptions
from edge_runtime.data.photo_index import PhotoIndex
from edge_runtime.data.tables import read_table
from edge_runtime.errors import EdgeBayesError
from edge_runtime.image.io import list_photos
from edge_runtime.names import key

WORDS = "mask|masks|label|labels|seg|segmentation|annotation|gt|lesion"
# What tools add to a photo's name. MATLAB's Label_7_ comes before it.
AFFIXES = rf"(?i)[-_. ]({WORDS})$", rf"(?i)^(label_\d+|{WORDS})[-_ ]"
MASK_WORD = re.compile(r"(?i)(^|[-_. ])mask($|[-_. ])")
MATLAB, MATLAB_NUMBER = re.compile(r"(?i)label_\d+(_.*)?"), re.compile(r"(?i)label_\d+")
PAIRS_NAME = "pairs.csv"


def find_masks(folder: Path, photos: Sequence[Path]) -> tuple[Path, list[Path]]:
    """Their folder and the masks. They may lie among `photos`, if their names say what they are."""
    for place in annotation_folders(folder, MASK_FOLDERS):
        if masks := list_photos(place):
            return place, masks
    names = {(photo.parent, key(photo.stem)) for photo in photos}
    marked = (photo for photo in photos if re.search("[-_. ]mask$", photo.stem, re.IGNORECASE))
    return photo_folder(folder), [p for p in marked if (p.parent, key(p.stem[:-5])) in names]


def pair_masks(
    folder: Path,
    place: Path,
    masks: Sequence[Path],
    photos: Sequence[Path],
    data_options: DataOptions,
    problems: list[str],
) -> dict[Path, Annotation]:
    """`masks` lie in `place`."""
    base, roots = photo_folder(folder), roots_of(folder)
    by_name = {key(_name(photo, base)): photo for photo in photos}
    by_name |= {_name(photo, base): photo for photo in photos}
    by_name |= {key(photo.relative_to(base).as_posix()): photo for photo in photos}
    listed = _listed_pairs(folder, place, masks, problems)
    # A folder that serves all splits holds the other splits' masks too.
    others = PhotoIndex.of(roots[-1]) if place.parent == roots[-1] != folder else None
    paired: dict[Path, Path] = {}
    for mask in masks:
        names = [mask.relative_to(place).with_name(stem).as_posix() for stem in photo_stems(mask)]
        found = (by_name.get(each) for name in names for each in (name, key(name)))
        if photo := listed.get(mask) or next(filter(None, found), None):
            if paired.setdefault(photo, mask) != mask:
                problems.append(
                    f"{mask}: is a second mask for {photo.name}, after {paired[photo].name}"
                )
        elif not (others and others.holds(*(f"{name}.png" for name in names))):
            advice = f"; MATLAB's numbers name no photo, so add a {PAIRS_NAME}"
            problems.append(f"{mask}: has no photo" + advice * bool(MATLAB.fullmatch(mask.stem)))
    splits = [other for other in list_splits(roots[-1]).values() if other != folder]
    elsewhere = (mask for other in splits for mask in find_masks(other, split_photos(other))[1])
    lists = [file for each in (*roots, place) if (file := child(each, *MASK_CLASS_LISTS))]
    by_photo = {photo: [mask] for photo, mask in paired.items()}
    return annotate_masks(by_photo, sorted([*masks, *elsewhere]), lists, data_options)


def photo_stems(mask: Path) -> list[str]:
    """What the mask's photo may be called. MATLAB's number is not the photo's."""
    affixes = () if MATLAB_NUMBER.fullmatch(mask.stem) else AFFIXES
    return [
        mask.stem,
        *filter(None, (re.sub(affix, "", mask.stem).strip(".") for affix in affixes)),
    ]


def _name(path: Path, base: Path) -> str:
    return path.relative_to(base).with_suffix("").as_posix()


def _listed_pairs(
    folder: Path, place: Path, masks: Sequence[Path], problems: list[str]
) -> dict[Path, Path]:
    """The photo of each mask that pairs.csv lists."""
    pairs: dict[Path, Path] = {}
    base = photo_folder(folder)
    for table in tables_of(folder, PAIRS_NAME)[:1]:
        photos, index = PhotoIndex.of(table.parent), PhotoIndex(place, masks)
        beside = (path for path in place.parent.iterdir() if path != place and not split_of(path))
        others = {path.name.lower(): path for path in beside}
        for line, (image, label) in read_table(table, ("image", "label_file")):
            try:
                photo = photos.find(image)
                if not label:
                    continue
                if other := others.get(PureWindowsPath(label).parent.name.lower()):
                    raise EdgeBayesError(f"names a mask in {other}, but those of {place} are read")
                if not photo.is_relative_to(base) and not index.holds(label):
                    continue  # Of another split.
                if pairs.setdefault(index.find(label), photo) != photo:
                    raise EdgeBayesError(f"{label!r} already belongs to another photo")
            except EdgeBayesError as error:
                problems.append(f"{table}: line {line}: {error}")
    return pairs
