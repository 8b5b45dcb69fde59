"""Finding the photo that a table or an annotation names, however the name is written."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath

from edge_runtime.data.layout import (
    PHOTO_FOLDERS,
    list_splits,
    photo_folder,
    split_named,
    split_photos,
)
from edge_runtime.errors import EdgeBayesError
from edge_runtime.image.io import SUFFIXES
from edge_runtime.names import key


class PhotoIndex:
    """Of `photos`, which lie below `root`."""

    def __init__(self, root: Path, photos: Iterable[Path]) -> None:
        # By every ending of its path, since each patient's folder may hold a 1.jpg.
        self._by_ending: dict[tuple[str, ...], list[tuple[Path, list[str]]]] = defaultdict(list)
        self._folders: set[str] = set()
        depth = len(root.absolute().parts)
        for photo in photos:
            folders = [key(part) for part in photo.absolute().parts[depth:-1]]
            for start in range(len(folders) + 1):
                self._by_ending[*folders[start:], key(photo.stem)].append((photo, folders))
            self._folders.update(folders)

    @classmethod
    def of(cls, root: Path) -> "PhotoIndex":
        """Of all the photos in `root` and in its splits."""
        folders = list(list_splits(root).values())
        folders += [root] * (not folders or photo_folder(root) != root)
        return cls(root, sorted({photo for folder in folders for photo in split_photos(folder)}))

    def holds(self, *names: str) -> bool:
        return any((_stem(PureWindowsPath(name)),) in self._by_ending for name in names)

    def find(self, name: str, *, strict: bool = False) -> Path:
        """The one photo that `name` stands for. Folders of another machine do not count.

        With `strict` they do, for a photo in a subfolder: that may be another patient's.
        """
        written = PureWindowsPath(name.strip())  # Takes both kinds of slash.
        folders = [key(part) for part in written.parent.parts]
        endings = ((*folders[start:], _stem(written)) for start in range(len(folders) + 1))
        matches = [
            photo
            for photo, own in next(filter(None, map(self._by_ending.get, endings)), [])
            if self._folders.intersection(folders[max(0, len(folders) - len(own)) :]) <= set(own)
            and not (
                strict and folders and own and _is_subfolder(own[-1]) and own[-1] != folders[-1]
            )
        ]
        if len(matches) != 1:
            cause = "fits several photos; add its folder" if matches else "is not a photo here"
            raise EdgeBayesError(f"{name!r} {cause}")
        return matches[0]


def _is_subfolder(name: str) -> bool:
    return name not in PHOTO_FOLDERS and not split_named(name)


def _stem(written: PureWindowsPath) -> str:
    return key(written.stem if written.suffix.lower() in SUFFIXES else written.name)
