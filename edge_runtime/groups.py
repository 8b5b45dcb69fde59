"""Which patient each photo shows, from `groups.csv`."""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

from edge_runtime.dataset import SPLITS, refuse
from edge_runtime.errors import EdgeBayesError
from edge_runtime.photos import SUFFIXES, list_photos
from edge_runtime.tables import read_table

GROUPS_PATTERN = "[gG][rR][oO][uU][pP][sS].[cC][sS][vV]"


def read_groups(folder: Path, photos: Sequence[Path]) -> list[str | None]:
    """The group of each of the photos in `folder`, or None where it is unknown.

    The table lies in `folder`, or above it if `folder` is a split.
    """
    folder = folder.absolute()
    roots = [folder, folder.parent] if folder.name in SPLITS else [folder]
    groups: dict[Path, str] = {}
    for root in roots:
        for table in root.glob(GROUPS_PATTERN):
            groups = _read(table) | groups
    return [groups.get(photo.absolute()) for photo in photos]


def _read(table: Path) -> dict[Path, str]:
    root = table.parent
    by_stem: dict[str, list[Path]] = defaultdict(list)
    for images in [root / "images", *(root / split / "images" for split in SPLITS)]:
        for photo in list_photos(images) if images.is_dir() else []:
            by_stem[_key(photo.stem)].append(photo.relative_to(root))
    known = {_key(part) for photos in by_stem.values() for p in photos for part in p.parent.parts}

    groups: dict[Path, str] = {}
    problems = []
    for line, (image, group) in read_table(table, ("image", "group")):
        written = PureWindowsPath(image)  # Takes both kinds of slash.
        stem = written.stem if written.suffix.lower() in SUFFIXES else written.name
        matches = [root / p for p in by_stem[_key(stem)] if _may_be(written, p, known)]
        if len(matches) != 1:
            cause = "fits several photos; add its folder" if matches else "is not a photo here"
            problems.append(f"{table}: line {line}: {image!r} {cause}")
        elif group and groups.setdefault(matches[0], _key(group)) != _key(group):
            problems.append(f"{table}: line {line}: {image!r} is already in another group")
    refuse(problems)
    if not groups:
        raise EdgeBayesError(f"{table}: gives no photo a group; fill it in or remove it")
    return groups


def _may_be(written: PureWindowsPath, photo: Path, known: set[str]) -> bool:
    """Whether the folders written agree with `photo`'s. Those of another machine do not count."""
    own = [_key(part) for part in photo.parent.parts]
    return known.intersection(map(_key, written.parent.parts[-len(own) :])) <= set(own)


def _key(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).casefold().split())
