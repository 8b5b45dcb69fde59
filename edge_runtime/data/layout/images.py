"""Telling the photos of DATA from its mask images."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from enum import Enum
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from edge_runtime.data.layout.inventory import Inventory
from edge_runtime.data.layout.vocabulary import (
    MAIN_PHOTO_FOLDERS,
    MASK_FOLDERS,
    MASK_WORD,
    PHOTO_FOLDERS,
    has_word,
    split_named,
)
from edge_runtime.errors import EdgeBayesError
from edge_runtime.image.io import open_image

# Tools write these beside the class masks, to show them or to number their instances.
BY_PRODUCTS = re.compile(
    r"/(segmentationobject\w*|\w*visualization|masks_(human|instances)|overlays?)/"
    r"|(_gtfine_(color|instanceids|labeltrainids|instancetrainids)|_superpixels|/label_viz)\.\w+$"
)
MASK_AFFIX = re.compile(rf"(?i)[-_. ]({MASK_WORD})([-_. ]?\d+)?$|^({MASK_WORD})([-_. \d]|$)")
SAMPLED = 4  # So many images of one kind are decoded, and stand for the rest if they agree.
GRID = 96
# In a mask, most pixels equal their neighbour, up to a JPEG's noise...
FLAT, NOISE = 0.8, 2
# ...and a few colours cover nearly all of them, once they are rounded to this many levels apart.
MOST_COLOURS, COVERED, LEVELS = 8, 0.95, 8


class Content(Enum):
    PHOTO = "photo"
    MASK = "mask"
    BLANK = "one colour throughout"


class Images(NamedTuple):
    photos: list[Path]
    masks: list[Path]
    outside: list[Path]
    """The photos that lie beside a main folder of photos, such as images/, and not in it."""


def sort_images(inventory: Inventory) -> Images:
    """Sort by what the user states, then by the usual names of folders, then by content."""
    stated_photos = {*inventory.stated("photos"), *inventory.stated("classes")}
    stated_masks = set(inventory.stated("masks"))
    images = [
        path
        for path in inventory.images
        if path not in stated_masks
        and not BY_PRODUCTS.search(f"/{inventory.relative(path)}".lower())
    ]
    masks = {path for kind in _kinds(inventory, images) for path in _masks(kind, stated_photos)}
    if len(masks) == len(images):  # Masks need photos, so these are drawings of some kind.
        masks = {path for path in masks if _is_named_as_mask(inventory, path)}
    photos = [path for path in images if path not in masks]
    if stated_masks:
        masks = stated_masks.intersection(inventory.images)
    inside = stated_photos or _in_main_folders(inventory, photos)
    outside = [] if stated_photos else [path for path in photos if path not in inside]
    return Images([path for path in photos if path in inside], sorted(masks), outside)


class _Kind(NamedTuple):
    """Images of like folders, names and endings, which are likely all photos or all masks."""

    paths: list[Path]
    folder_role: str
    derived: bool
    """Whether they are named after other images beside them, as a_mask.png is after a.jpg."""
    named_as_masks: bool


def _kinds(inventory: Inventory, images: Sequence[Path]) -> Iterator[_Kind]:
    by_folder: dict[tuple[str, ...], list[Path]] = defaultdict(list)
    for path in images:
        by_folder[inventory.parts(path)].append(path)
    kinds: dict[tuple[str, str, bool, bool, str], list[Path]] = defaultdict(list)
    for parts, paths in by_folder.items():
        role = _folder_role(parts)
        place = re.sub(r"\d+", "#", "/".join(parts))
        stems = [path.stem.lower() for path in paths]
        counts = Counter(stems)
        for path, stem in zip(paths, stems, strict=True):
            starts = (stem[: gap.start()] for gap in re.finditer("[-_. ]", stem))
            affixed = bool(MASK_AFFIX.search(stem))
            derived = affixed or counts[stem] > 1 or any(start in counts for start in starts)
            kinds[place, role, derived, affixed, path.suffix.lower()].append(path)
    for (_, role, derived, _, _), paths in kinds.items():
        yield _Kind(paths, role, derived, _is_named_as_mask(inventory, paths[0]))


def _folder_role(parts: tuple[str, ...]) -> str:
    for name in reversed([part.lower() for part in parts]):
        if name in PHOTO_FOLDERS or name in MASK_FOLDERS:
            return "photos" if name in PHOTO_FOLDERS else "masks"
    return ""


def _is_named_as_mask(inventory: Inventory, path: Path) -> bool:
    parts = [part for part in inventory.parts(path) if not split_named(part)]
    if MASK_AFFIX.search(path.stem) or _folder_role(tuple(parts)) == "masks":
        return True
    return any(has_word(MASK_WORD, part) for part in parts[-1:])


def _masks(kind: _Kind, stated_photos: set[Path]) -> list[Path]:
    """Return those of one kind of image that are masks."""
    if (kind.folder_role == "photos" or kind.paths[0] in stated_photos) and not kind.derived:
        return []
    if kind.folder_role == "masks":
        return kind.paths
    step = max(1, len(kind.paths) // SAMPLED)
    seen: list[Content] = []
    for path in (path for start in range(step) for path in kind.paths[start::step]):
        if (content := content_of(path)) is not Content.BLANK:
            seen.append(content)
        if len(seen) == SAMPLED:
            break
    if not seen:
        return kind.paths if kind.named_as_masks else []
    if len(set(seen)) == 1:
        return kind.paths if seen[0] is Content.MASK else []
    # The masks of thin or many lesions can pass for photos, so the majority decides.
    if not kind.derived and seen.count(Content.MASK) * 2 != len(seen):
        return kind.paths if seen.count(Content.MASK) * 2 > len(seen) else []
    return [path for path in kind.paths if content_of(path) is not Content.PHOTO]


def content_of(path: Path) -> Content:
    """Judge an image by its pixels. A mask is a few flat colours, one of them black or clear."""
    try:
        with open_image(path) as image:
            image.draft(None, (4 * GRID, 4 * GRID))
            noise = NOISE if image.format in ("JPEG", "MPO") else 0
            numbered = len(image.getbands()) == 1
            source = image if numbered else image.convert("RGBA")
            if numbered and len(set(source.getextrema())) == 1:
                return Content.BLANK
            small = source.resize((GRID, GRID), Image.Resampling.NEAREST)
    except EdgeBayesError:
        return Content.PHOTO  # Reading it as a photo says what is wrong.
    pixels = np.atleast_3d(np.asarray(small)).astype(np.int64)
    if not numbered:
        pixels = (
            pixels[..., :3] * pixels[..., 3:] // 255 + (pixels[..., 3:] < 255) * pixels[..., 3:]
        )
    if np.ptp(pixels, axis=(0, 1)).max() == 0:
        return Content.MASK if numbered else Content.BLANK
    flat = (np.abs(np.diff(pixels, axis=1)).max(axis=2) <= noise).mean()
    rounded = (pixels + LEVELS // 2) // LEVELS
    counts = np.unique(rounded @ (1 << 16) ** np.arange(pixels.shape[2]), return_counts=True)[1]
    covered = np.sort(counts)[-MOST_COLOURS:].sum() / counts.sum()
    has_black = image.mode == "P" or (pixels.max(axis=2) <= LEVELS).any()
    return Content.MASK if flat > FLAT and covered > COVERED and has_black else Content.PHOTO


def _in_main_folders(inventory: Inventory, photos: Sequence[Path]) -> set[Path]:
    """Return the photos in images/ or its like, and those of any split that has no such folder."""
    places: dict[tuple[str, ...], dict[str, list[Path]]] = defaultdict(lambda: defaultdict(list))
    for photo in photos:
        parts = inventory.parts(photo)
        split = parts[:1] if len(inventory.split_folder(photo)) == 1 else ()
        places[split]["".join(parts[len(split) :][:1]).lower()].append(photo)
    inside: set[Path] = set()
    for folders in places.values():
        main = [name for name in MAIN_PHOTO_FOLDERS if name in folders]
        inside.update(*(folders[name] for name in main[:1] or folders))
    return inside | _in_batches(inventory, [p for p in photos if p not in inside], inside)


def _in_batches(inventory: Inventory, photos: Sequence[Path], main: set[Path]) -> set[Path]:
    """Return the photos of folders with their own images/ and outlines, as `suggest` writes."""
    names = {photo.stem for photo in main}
    homes = {p: p.parents[1] for p in photos if p.parent.name.lower() == MAIN_PHOTO_FOLDERS[0]}
    outlined = {
        folder
        for path in (inventory.files if homes else ())
        if path.suffix.lower() in (".json", ".xml") or path.parent.name.lower() in MASK_FOLDERS
        for folder in path.parents[:2]
    }
    # Names that repeat those of the main folder are of a backup or a resized copy.
    batches = outlined - {home for photo, home in homes.items() if photo.stem in names}
    return {photo for photo, home in homes.items() if home in batches}
