"""Finding the photo that a table or an annotation names, however the name is written."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath

from edge_runtime.errors import EdgeBayesError
from edge_runtime.layout import list_splits, photo_folder
from edge_runtime.photos import SUFFIXES, list_photos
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
        folders = {photo_folder(folder) for folder in list_splits(root).values()}
        if not folders or photo_folder(root) != root:
            folders.add(photo_folder(root))
        return cls(root, sorted({photo for folder in folders for photo in list_photos(folder)}))

    def find(self, name: str) -> Path:
        """The one photo that `name` stands for. Folders of another machine do not count."""
        written = PureWindowsPath(name.strip())  # Takes both kinds of slash.
        stem = written.stem if written.suffix.lower() in SUFFIXES else written.name
        folders = [key(part) for part in written.parent.parts]
        matches = [
            photo
            for photo, own in self._by_stem.get(key(stem), [])
            if self._folders.intersection(folders[max(0, len(folders) - len(own)) :]) <= set(own)
        ]
        if len(matches) != 1:
            cause = "fits several photos; add its folder" if matches else "is not a photo here"
            raise EdgeBayesError(f"{name!r} {cause}")
        return matches[0]
