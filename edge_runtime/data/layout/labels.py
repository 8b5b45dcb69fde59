"""The labels of photos, for classification: from tables, or from a folder for each class."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import dropwhile
from pathlib import Path
from typing import Any

from edge_runtime.data.layout.inventory import UNLABELLED, Inventory, common_parts
from edge_runtime.data.layout.photo_tables import Fact, PhotoTables
from edge_runtime.data.layout.splits import Statement
from edge_runtime.data.layout.table_finding import LABELS_NAME
from edge_runtime.data.layout.vocabulary import (
    MASK_WORD,
    PHOTO_WORD,
    has_word,
    is_structure,
    own_words,
    some,
)
from edge_runtime.data.tables import usual_spellings
from edge_runtime.model_file import CLASSIFICATION
from edge_runtime.names import key

NO_CLASS_WORD = (
    r"parts?|batch|folds?|patients?|subjects?|visits?|sessions?|cameras?|clinics?|hospitals?"
    r"|data|dataset|unlabell?ed|unsorted|new folder|thumbnails?|previews?|backup|copy"
    rf"|{MASK_WORD}"
)
NUMBERED_CLASS = re.compile(r"(class|grade|stage|type|level|category|label|score|c|t|g)?")


class Labels:
    """What classification learns from."""

    task = CLASSIFICATION

    def __init__(self, inventory: Inventory, tables: PhotoTables, photos: Sequence[Path]) -> None:
        self._inventory, self._tables = inventory, tables
        expected = [photo for photo in photos if photo not in inventory.unlabelled]
        self._folders = class_folders(inventory, expected) or class_folders(inventory, photos)
        self._stated = bool(inventory.options.folders("classes"))
        self._sources = [] if self._stated else tables.gives("label")
        self._labels: dict[Path, str] = {}
        self._sites: dict[Path, str] = {}

    @property
    def is_present(self) -> bool:
        """Whether DATA holds labels at all."""
        has_table = any(path.name.lower() == LABELS_NAME for path in self._inventory.documents)
        return bool(self._sources) or has_table or len(set(self._folders.values())) > 1

    @property
    def by_default(self) -> bool:
        """Whether a photo gets a label without any file that names it."""
        return not self._sources

    def find(self) -> set[Path]:
        """Read the labels, and return the photos that have one."""
        labels = self._folders
        if self._sources:
            labels = self._reconcile(self._tables.facts("label"))
        elif not self._stated:
            self._doubt_folders()
        sites = {photo: fact.value for photo, fact in self._tables.facts("site").items()}
        self._labels, self._sites = _spelled(labels), _spelled(sites)
        return set(labels)

    def splits(self) -> Iterator[Statement]:
        """Yield nothing, since the tables have already said which splits they give."""
        yield from ()

    def read(self, photos: Sequence[Path]) -> dict[Path, dict[str, Any]]:
        """Return the fields of an `Example` for each of one split's photos that has a label."""
        reported = {about for about, _ in self._inventory.problems}
        names = " or ".join(str(table.path) for table in self._sources)
        lack = f"has no label in {names}" if names else "lies in no class's folder"
        for photo in photos:
            if photo not in self._labels and photo not in reported:
                self._inventory.report(photo, f"{photo}: {lack}")
        return {
            photo: {"label": self._labels[photo], "site": self._sites.get(photo, "")}
            for photo in photos
            if photo in self._labels
        }

    def _reconcile(self, facts: dict[Path, Fact]) -> dict[Path, str]:
        """Return the tables' labels, once the folders have been found not to contradict them."""
        # Roboflow gives the photos that nobody has labelled a class of their own.
        labels = {p: fact.value for p, fact in facts.items() if key(fact.value) not in UNLABELLED}
        known = set(map(key, set(labels.values())))
        pairs = {(key(self._folders[p]), key(labels[p])) for p in labels if p in self._folders}
        folders = {folder for folder, _ in pairs}
        if folders & known:
            for photo, folder in self._folders.items():
                if photo in labels and key(folder) in known - {key(labels[photo])}:
                    problem = (
                        f"lies in {folder}/, but {facts[photo].source} labels it {labels[photo]!r}"
                    )
                    self._inventory.report(photo, f"{photo}: {problem}")
            return labels
        # A table with a row for each folder says what that folder holds.
        is_stated = self._inventory.options.columns("label") or any(
            table.path.name.lower() == LABELS_NAME
            or folders <= {key(row.name) for row in table.rows}
            for table in self._sources
        )
        if is_stated or len(folders) < 2 or _unlike_classes(set(self._folders.values())):
            return labels
        if len(pairs) != len(folders) or len(pairs) != len(known):  # Or else only the names differ.
            self._inventory.report(
                None,
                f"{self._sources[0].path}: labels the photos otherwise than their folders "
                f"({some(folders)}) do; choose with --column label=NAME or --folder classes=.",
            )
        return self._folders

    def _doubt_folders(self) -> None:
        """Report signs that the folders are something else than classes."""
        names, root = set(self._folders.values()), self._inventory.root
        advice = "If they are classes, give --folder classes=."
        if len(names) > 1 and _unlike_classes(names):
            self._inventory.report(
                None,
                f"{root}: has no outlines and no column of labels, and its folders "
                f"({some(names)}) do not look like classes. {advice}",
            )
            return
        # Where several folders hold the same subfolders, those may be the classes.
        owners: dict[str, set[str]] = defaultdict(set)
        for photo, name in self._folders.items():
            for below in dropwhile(name.__ne__, self._inventory.parts(photo)):
                if below != name and not is_structure(below):
                    owners[key(below)].add(name)
        repeated = {name for name, own in owners.items() if len(own) > 1}
        if len(repeated) > 1 and not _unlike_classes(repeated):
            self._inventory.report(
                None,
                f"{root}: {some(names)} hold the same subfolders ({some(repeated)}); "
                "give --folder classes=. if the first are the classes, or --folder classes='*'",
            )
        for table in self._tables.tables if len(names) > 1 else ():
            header, rows = table.columns.header, [row.cells for row in table.rows]
            cells = {place: {key(row[place]) for row in rows} for place in table.columns.unknown}
            doubtful = [
                header[p] for p, values in cells.items() if 1 < len(values) <= len(rows) / 2
            ]
            if doubtful and not any(values <= set(map(key, names)) for values in cells.values()):
                self._inventory.report(
                    None,
                    f"{table.path}: names the photos, and {some(doubtful)} may hold their label; "
                    f"give --column label=NAME. The folders are {some(names)}. {advice}",
                )


def class_folders(inventory: Inventory, photos: Sequence[Path]) -> dict[Path, str]:
    """Return the first folder of each photo that tells it from others, and is no split."""
    places: dict[tuple[str, ...], tuple[str, ...]] = {}
    for photo in photos:
        if (parts := inventory.parts(photo)) not in places:
            start = inventory.depth_of(parts, inventory.options.folders("classes"))
            split = len(inventory.split_folder(photo)) - 1
            others = (name for depth, name in enumerate(parts) if start <= depth != split)
            places[parts] = tuple(name for name in others if not is_structure(name))
    filled = set(filter(None, places.values()))
    shared = min([len(common_parts(filled)), *(len(parts) - 1 for parts in filled)])
    return {photo: parts[shared] for photo in photos if (parts := places[inventory.parts(photo)])}


def _unlike_classes(names: set[str]) -> bool:
    """Return whether folders are named as parts of a download, patients or kinds of file are."""
    if any(has_word(NO_CLASS_WORD, name) and not _is_described(name) for name in names):
        return True
    if any(has_word(PHOTO_WORD, name) and not own_words(name) for name in names):
        return True
    stems = {re.sub(r"[\d\W_]+", "", name.casefold()) for name in names}
    return len(stems) == 1 < len(names) and not NUMBERED_CLASS.fullmatch(stems.pop())


def _is_described(name: str) -> bool:
    """Return whether a folder's name says more than its kind, as "cancer patients" does."""
    rest = re.sub(rf"\b({NO_CLASS_WORD})\b", "", own_words(name))
    return bool(re.fullmatch(r"[^\d]{3,}", rest.strip())) and not has_word(MASK_WORD, name)


def _spelled(values: dict[Path, str]) -> dict[Path, str]:
    spellings = usual_spellings(values.values())
    usual = {value: spellings[key(value)] for value in set(values.values())}
    return {photo: usual[value] for photo, value in values.items()}
