"""Which patient each photo shows, from `groups.csv`."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

from edge_runtime.dataset import SPLITS, Example, refuse
from edge_runtime.photos import SUFFIXES, list_photos
from edge_runtime.tables import read_table

GROUPS_NAME = "groups.csv"


def read_groups(folder: Path, examples: Sequence[Example]) -> list[str | None]:
    """The group of each example in `folder`, or None where it is unknown.

    The table lies in `folder`, or above it if `folder` is a split.
    """
    folder = folder.absolute()
    roots = [folder, folder.parent] if folder.name in SPLITS else [folder]
    groups: dict[Path, str] = {}
    for root in roots:
        if (root / GROUPS_NAME).exists():
            groups = _read(root) | groups
    return [groups.get(example.photo.absolute()) for example in examples]


def _read(root: Path) -> dict[Path, str]:
    table = root / GROUPS_NAME
    by_stem: dict[str, list[Path]] = defaultdict(list)
    for images in [root / "images", *(root / split / "images" for split in SPLITS)]:
        for photo in list_photos(images) if images.is_dir() else []:
            by_stem[_key(photo.stem)].append(photo)

    groups: dict[Path, str] = {}
    problems = []
    for line, (image, group) in read_table(table, ("image", "group")):
        written = PureWindowsPath(image)  # Takes both kinds of slash.
        stem = written.stem if written.suffix.lower() in SUFFIXES else written.name
        matches = _best_matches(written, by_stem[_key(stem)])
        if len(matches) != 1:
            cause = "fits several photos; add its folder" if matches else "is not a photo here"
            problems.append(f"{table}: line {line}: {image!r} {cause}")
        elif group and groups.setdefault(matches[0], _key(group)) != _key(group):
            problems.append(f"{table}: line {line}: {image!r} is already in another group")
    refuse(problems)
    return groups


def _best_matches(written: PureWindowsPath, photos: list[Path]) -> list[Path]:
    """Of photos with one name, those that lie in most of the folders written before it."""
    folders = {_key(part) for part in written.parent.parts}
    shared = [len(folders & {_key(part) for part in photo.parent.parts}) for photo in photos]
    return [photo for photo, count in zip(photos, shared, strict=True) if count == max(shared)]


def _key(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())
