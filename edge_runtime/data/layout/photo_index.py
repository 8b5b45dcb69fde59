"""Finding the photo that a table, a list or an annotation file names, however it is written."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

from edge_runtime.data.formats.readers.label_studio import Uploads
from edge_runtime.data.layout.inventory import IMAGE_SUFFIXES, Inventory
from edge_runtime.data.layout.vocabulary import PHOTO_FOLDERS, split_mentioned, split_named
from edge_runtime.errors import EdgeBayesError
from edge_runtime.names import key


class NoSuchPhotoError(EdgeBayesError):
    """A name fits none of the photos."""


class PhotoIndex:
    """An index of `photos` by name. With `kind`, its errors speak of masks instead."""

    def __init__(
        self,
        inventory: Inventory,
        photos: Iterable[Path],
        outside: Iterable[Path] = (),
        kind: str = "photo",
    ) -> None:
        self._inventory, self._kind = inventory, kind
        self._outside = {key(photo.stem): photo for photo in outside}
        # By every ending of its path, since each patient's folder may hold a 1.jpg.
        self._by_ending: dict[tuple[str, ...], list[tuple[Path, list[str]]]] = defaultdict(list)
        self._folders: dict[str, list[Path]] = defaultdict(list)
        self._splits: set[str | None] = set()
        keyed: dict[tuple[str, ...], list[str]] = {}
        for photo in photos:
            if (parts := inventory.parts(photo)) not in keyed:
                keyed[parts] = list(map(key, parts))
                self._splits.add(inventory.split_of(photo))
            folders, stem = keyed[parts], key(photo.stem)
            for folder in set(folders):
                self._folders[folder].append(photo)
            for start in range(len(folders) + 1):
                self._by_ending[*folders[start:], stem].append((photo, folders))
        self._left_out = inventory.left_out_stems
        self._uploads = Uploads({ending[-1] for ending in self._by_ending})

    def holds(self, name: str) -> bool:
        """Return whether any photo has the file name that ends `name`."""
        return (self._uploads.original(split_name(name)[1]),) in self._by_ending

    def in_folder(self, name: str) -> list[Path]:
        """Return the photos that lie below a folder of this name."""
        return self._folders.get(key(name), [])

    def is_left_out(self, name: str) -> bool:
        """Return whether `name` is that of an image that the user has left out."""
        return split_name(name)[1] in self._left_out

    def find(
        self, name: str, source: Path, *, split: str | None = None, strict: bool = False
    ) -> Path | None:
        """Return the one photo that the file `source` means, or None if the user left it out.

        Folders that DATA does not have are those of another machine, and do not count. With
        `strict` they do for a photo in a subfolder, since that may be another patient's.
        """
        folders, written = split_name(name)
        if (stem := self._uploads.original(written)) != written:
            folders = []  # Those are Label Studio's own.
        endings = ((*folders[start:], stem) for start in range(len(folders) + 1))
        matches = [
            photo
            for photo, own in next(filter(None, map(self._by_ending.get, endings)), [])
            if self._folders.keys() & folders[max(0, len(folders) - len(own)) :] <= set(own)
            and not (strict and folders and own and _is_other_subfolder(own[-1], folders[-1]))
        ]
        split_of = self._inventory.split_of
        if (own_split := split_of(source)) and own_split in self._splits:
            matches = [photo for photo in matches if split_of(photo) == own_split]
        if len(matches) > 1:
            wanted = split or split_mentioned(source.stem)
            matches = _prefer(matches, lambda photo: bool(wanted) and split_of(photo) == wanted)
            matches = _prefer(matches, lambda photo: photo.is_relative_to(source.parent))
        if len(matches) > 1:
            first, second = map(self._inventory.relative, matches[:2])
            raise EdgeBayesError(
                f"{name!r} fits several {self._kind}s, such as {first} and {second}; "
                "add its folder, or remove a copy"
            )
        if not matches and stem in self._outside:
            raise EdgeBayesError(
                f"{name!r} lies in {self._outside[stem].parent}, outside the folder of photos; "
                "name all such folders with --folder photos=PATH"
            )
        if not matches and stem not in self._left_out:
            raise NoSuchPhotoError(f"{name!r} is not a {self._kind} here")
        return matches[0] if matches else None


def split_name(name: str) -> tuple[list[str], str]:
    """Return the keys of the folders and of the stem in a path of any operating system."""
    *folders, last = re.split(r"\s*[/\\]+\s*", key(name))
    stem, dot, suffix = last.rpartition(".")
    return [
        f for f in folders if f not in ("", ".")
    ], stem if dot + suffix in IMAGE_SUFFIXES else last


def _prefer(photos: list[Path], is_likely: Callable[[Path], bool]) -> list[Path]:
    return list(filter(is_likely, photos)) or photos


def _is_other_subfolder(own: str, written: str) -> bool:
    return own != written and own not in PHOTO_FOLDERS and not split_named(own)
