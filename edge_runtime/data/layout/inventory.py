"""The list of all files in DATA, with what was used of them and what is wrong with them.

Every reader takes its files from one `Inventory` and marks those that it used, so that no file can
be passed over without being named.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from edge_runtime.data.layout.vocabulary import (
    FILLER_WORD,
    MASK_FOLDERS,
    MASK_WORD,
    PHOTO_FOLDERS,
    PHOTO_WORD,
    SPLIT_WORDS,
    SPLITS,
    has_word,
    own_words,
    split_mentioned,
    split_named,
    words,
)
from edge_runtime.data.options import DataOptions
from edge_runtime.errors import EdgeBayesError
from edge_runtime.files import list_files
from edge_runtime.image.io import SUFFIXES, UNREADABLE_SUFFIXES
from edge_runtime.names import key
from edge_runtime.ownership import LIST_NAME

SYSTEM_FILES = {"thumbs.db", "desktop.ini"}
OUTPUT_MARKERS = (LIST_NAME, "run.json", "groups-found.csv")
UNLABELLED = ("unlabelled", "unlabeled")
VOC_LISTS = ("imagesets", "segmentation")
IMAGE_SUFFIXES = SUFFIXES | UNREADABLE_SUFFIXES


class Inventory:
    """The files of DATA. If DATA is one split's folder, the files that serve it from above too."""

    def __init__(
        self, data: Path, options: DataOptions, *, splits: bool = True, root: Path | None = None
    ) -> None:
        """`root` is a folder above `data`, if the caller knows that its tables may serve."""
        if not data.exists():
            raise EdgeBayesError(f"{data}: no such folder")
        self.given, self.options = data.absolute(), options
        self.root, self.named_split = locate(self.given)
        if root or any(map(options.folders, SPLITS)):
            self.root, self.named_split = root or self.given, None
        self._is_whole = self.root == self.given or self.given.is_file()
        self._depth = len(self.root.parts)
        self.splits_wanted = splits
        self.used: set[Path] = set()
        self.problems: list[tuple[Path | None, str]] = []
        """Each problem with the file that it is about, which decides the split that it stops."""
        self.notes: list[str] = []
        """Remarks on how DATA was read, which need no action."""
        self.unused_parts: list[str] = []
        """The columns and rows of tables that are not used."""
        self.unreadable: dict[Path, str] = {}
        """The error of each file that is a problem only if it turns out to name photos."""
        self.patient_tables: list[Path] = []
        """The tables that have a column of patients, but none of photos."""
        self.files: list[Path] = []
        self.left_out: list[Path] = []
        """The files that --unused names, unlabelled photos, and edgebayes's own outputs."""
        self._sort(self._walk_up() if root else self._walk())
        self.images = [path for path in self.files if path.suffix.lower() in IMAGE_SUFFIXES]
        self.documents = [path for path in self.files if path.suffix.lower() not in IMAGE_SUFFIXES]
        self.left_out_stems = {
            key(path.stem) for path in self.left_out if path.suffix.lower() in IMAGE_SUFFIXES
        }
        unlabelled = options.folders("unlabelled")
        self.unlabelled = {path for path in self.images if self._matches(path, unlabelled)}
        """The images that may lack a label without being a problem."""
        self._split_depths = self._find_split_folders()
        self._stated_splits = {path: split for split in SPLITS for path in self.stated(split)}

    def parts(self, path: Path) -> tuple[str, ...]:
        """Return the names of the folders between the root and `path`."""
        return path.parts[self._depth : -1]

    def report(self, about: Path | None, problem: str) -> None:
        """Record a problem. One that is about no file stops every split."""
        self.problems.append((about, problem))

    def relative(self, path: Path) -> str:
        """Return `path` as --folder and --unused take it."""
        return "/".join(path.parts[self._depth :]) or "."

    def stated(self, role: str) -> list[Path]:
        """Return the files that the user gave `role` with --folder."""
        found: list[Path] = []
        for pattern in self.options.folders(role):
            if not (files := [path for path in self.files if self._matches(path, [pattern])]):
                raise EdgeBayesError(f"{self.root}: holds no {pattern}, which --folder names")
            found += files
        return found

    def split_of(self, path: Path) -> str | None:
        """Return the split that the place of `path` gives it."""
        if path in self._stated_splits:
            return self._stated_splits[path]
        folder = self.split_folder(path)
        return split_mentioned(folder[-1]) if folder else None

    def split_folder(self, path: Path) -> tuple[str, ...]:
        """Return the parts of the split's folder in which `path` lies, or () if there is none."""
        parts = self.parts(path)
        return parts[: self._split_depths.get(parts, 0)]

    def depth_of(self, parts: tuple[str, ...], patterns: Sequence[str]) -> int:
        """Return how many of a folder's `parts` lead to the first that a pattern names, or 0."""
        depths = range(len(parts) + 1)
        return next(
            (n for n in depths if self._matches(self.root.joinpath(*parts[:n]), patterns)), 0
        )

    def is_own(self, path: Path) -> bool:
        """Return whether `path` lies in DATA, and not in the folder above a split."""
        return self._is_whole or path.is_relative_to(self.given)

    def is_seen_from(self, folder: Path, files: Iterable[Path]) -> bool:
        """Return whether an inventory of the split's `folder` would hold all `files` as well."""
        if self.options.folder or locate(folder)[0] != self.root:
            return False
        tops = {parts[0] for parts in map(self.parts, files) if parts}
        return all(map(_serves_splits, tops))

    def _walk(self) -> list[Path]:
        # The folder above a split may be any folder, such as Downloads, so it is not searched.
        files = list_files(self.root) if self._is_whole else _documents_in(self.root)
        # A whole walk passes over a link to a folder that it has seen, such as val -> test.
        seen = {parts[0] for parts in set(map(self.parts, files)) if parts}
        for path in sorted(self.root.iterdir()):
            if path.name not in seen and _serves_splits(path.name) and path.is_dir():
                files += list_files(path)
        return files

    def _walk_up(self) -> list[Path]:
        above = (folder for folder in self.given.parents if folder.is_relative_to(self.root))
        return [
            *list_files(self.given),
            *(path for folder in above for path in _documents_in(folder)),
        ]

    def _sort(self, files: Sequence[Path]) -> None:
        folders = {parts[:n] for parts in set(map(self.parts, files)) for n in _depths(parts)}
        below = len(self.given.parts) - self._depth
        apart = {p for p in folders if len(p) > below and _is_apart(self.root.joinpath(*p))}
        for path in files:
            parts = self.parts(path)
            if path.name.lower() in SYSTEM_FILES:
                continue
            is_apart = apart and any(parts[:n] in apart for n in _depths(parts))
            if is_apart or self._matches(path, self.options.unused):
                self.left_out.append(path)
            else:
                self.files.append(path)

    def _matches(self, path: Path, patterns: Sequence[str]) -> bool:
        """Return whether a pattern names `path` or a folder above it, at any depth."""
        for pattern in patterns:
            wanted = (
                pattern.replace("\\", "/").removeprefix(self.root.as_posix()).removeprefix("./")
            )
            wanted, own = wanted.strip("/").lower(), f"/{self.relative(path).lower()}/"
            if wanted in ("", "."):
                return True
            if path != self.root and (f"/{wanted}/" in own or fnmatchcase(own, f"*/{wanted}/*")):
                return True
        return False

    def _find_split_folders(self) -> dict[tuple[str, ...], int]:
        """Return, for each folder within a split's folder, the depth of that."""
        if not self.splits_wanted:
            return {}
        folders = set(map(self.parts, self.files))
        mentions: dict[tuple[str, ...], set[str | None]] = defaultdict(set)
        for parts in folders:
            for depth, name in enumerate(parts):
                mentions[parts[:depth]].add(split_mentioned(name))
        # A folder that holds all images, such as "training data", may hold the real splits.
        wrapper = len(common_parts(set(map(self.parts, self.images))))
        depths = {}
        for parts in folders:
            found = [n for n in _depths(parts) if _is_split(parts[n - 1], mentions[parts[: n - 1]])]
            if found:
                depths[parts] = next((n for n in found if n > wrapper), found[-1])
        if stated := [pattern for split in SPLITS for pattern in self.options.folders(split)]:
            depths |= {parts: n for parts in folders if (n := self.depth_of(parts, stated))}
        return depths


def locate(data: Path) -> tuple[Path, str | None]:
    """Return the root of the data set, and the split that `data` names within it, if any."""
    if data.is_file():
        in_voc = tuple(part.lower() for part in data.parts[-3:-1]) == VOC_LISTS
        if not (in_voc and split_named(data.stem)):
            raise EdgeBayesError(f"{data}: is a file; DATA must be a folder")
        return data.parents[len(VOC_LISTS)], split_named(data.stem)
    split = split_named(data.name)
    if not split:
        return data, None
    inside = [path for path in data.iterdir() if path.is_dir()]
    inside += [p for path in inside if path.name.lower() in PHOTO_FOLDERS for p in path.iterdir()]
    if any(split_named(path.name) and path.is_dir() for path in inside):
        return data, None
    return data.parents[1 if data.parent.name.lower() in PHOTO_FOLDERS else 0], split


def common_parts(folders: Iterable[tuple[str, ...]]) -> tuple[str, ...]:
    """Return the parts with which all `folders` begin."""
    shared = []
    for names in zip(*folders, strict=False):
        if len(set(names)) > 1:
            break
        shared.append(names[0])
    return tuple(shared)


def _depths(parts: tuple[str, ...]) -> range:
    return range(1, len(parts) + 1)


def _serves_splits(name: str) -> bool:
    known = name.lower() in PHOTO_FOLDERS | MASK_FOLDERS | {VOC_LISTS[0]}
    return known or bool(split_named(name) or re.fullmatch(f"({MASK_WORD})(_dir)?", name.lower()))


def _documents_in(folder: Path) -> list[Path]:
    paths = sorted(folder.glob("[!.]*"))
    return [path for path in paths if path.suffix.lower() not in IMAGE_SUFFIXES and path.is_file()]


def _is_apart(folder: Path) -> bool:
    """Return whether `folder` holds unlabelled photos, or what one of our commands wrote."""
    if own_words(folder.name) in UNLABELLED:
        return True
    if _serves_splits(folder.name) or (folder / "images").is_dir():
        return False
    return any((folder / marker).exists() for marker in OUTPUT_MARKERS)


def _is_split(name: str, mentioned_beside: set[str | None]) -> bool:
    """Tell ISIC_Training_Input and TestDataset, which are splits, from "test visit"."""
    if not split_mentioned(name):
        return False
    plain = all(word in SPLIT_WORDS or re.fullmatch(FILLER_WORD, word) for word in words(name))
    has_role = has_word(f"{PHOTO_WORD}|{MASK_WORD}|data", name)
    return plain or has_role or len(mentioned_beside - {None}) > 1
