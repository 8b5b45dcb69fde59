"""Finding the photo that a table or an annotation names, however the name is written."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath

from edge_runtime.errors import EdgeBayesError
from edge_runtime.layout import list_splits, photo_folder, split_photos
from edge_runtime.photos import SUFFIXES
from edge_runtime.tables import key


class PhotoIndex:
    """Of `photos`, which lie below `root`."""

    def __init__(self, root: Path, photos: Iterable[Path]) -> None:
        self._by_stem: dict[str, list[tuple[Path, list[str]]]] = defaultdict(list)
        self._folders: set[str] = set()
        for photo in photos:
            folders = [
                key(part) for part in photo.absolute().parts[len(root.absolute().parts) : -1]
            ]
            self._by_stem[key(photo.stem)].append((photo, folders))
            self._folders.update(folders)

    @classmethod
    def of(cls, root: Path) -> "PhotoIndex":
        """Of all the photos in `root` and in its splits."""
        folders = list(list_splits(root).values())
        folders += [root] * (not folders or photo_folder(root) != root)
        return cls(root, sorted({photo for folder in folders for photo in split_photos(folder)}))

    def holds(self, *names: str) -> bool:
        return any(_stem(PureWindowsPath(name)) in self._by_stem for name in names)

    def find(self, name: str, *, nearest: bool = False) -> Path:
        """The one photo that `name` stands for. Folders of another machine do not count.

        With `nearest`, `name` lies in another folder here, whose subfolders mirror the photos'.
        """
        written = PureWindowsPath(name.strip())  # Takes both kinds of slash.
        folders = [key(part) for part in written.parent.parts]
        candidates = self._by_stem.get(_stem(written), [])
        matches = [
            photo
            for photo, own in candidates
            if self._folders.intersection(folders[max(0, len(folders) - len(own)) :]) <= set(own)
        ]
        if nearest:
            matches = [photo for photo, _ in candidates]
        if len(matches) > 1:
            matches = [photo for photo, own in candidates if own[-1:] == folders[-1:]] or matches
        if len(matches) != 1:
            cause = "fits several photos; add its folder" if matches else "is not a photo here"
            raise EdgeBayesError(f"{name!r} {cause}")
        return matches[0]


def _stem(written: PureWindowsPath) -> str:
    return key(written.stem if written.suffix.lower() in SUFFIXES else written.name)
