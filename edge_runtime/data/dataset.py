"""Listing the labelled photos of a DATA folder, or of one of its splits."""

import re
from dataclasses import dataclass, replace
from pathlib import Path

from edge_runtime.data.formats.find import has_outlines, pair_outlines
from edge_runtime.data.formats.truth import Annotation, GroundTruth, Size
from edge_runtime.data.layout import (
    find_split,
    keep_apart,
    list_splits,
    photo_folder,
    roots_of,
    split_of,
    split_photos,
    splits_mentioned,
    tables_of,
)
from edge_runtime.data.options import DEFAULT_OPTIONS, DataOptions
from edge_runtime.data.photo_tables import LABELS_NAME, read_groups, read_labels, usual_spellings
from edge_runtime.errors import EdgeBayesError, refuse
from edge_runtime.model_file import CLASSIFICATION, SEGMENTATION
from edge_runtime.names import key

NOT_A_CLASS = re.compile(r"(?i).*masks?|ground.?truths?|gt|labels|annotations|segmentations?")


@dataclass(frozen=True)
class Example:
    name: str
    """The photo's path below `images/`, without its ending."""
    photo: Path
    outline: Annotation | None = None
    label: str = ""
    site: str = ""
    patient: str = ""
    group: str = ""

    def truth(self, size: Size) -> GroundTruth:
        """At `size`, which is that of the upright photo."""
        assert self.outline
        return self.outline(size)


def task_of(folder: Path) -> str:
    """Outlines come first. Without them, labels.csv or a folder for each class gives labels."""
    folder = folder.absolute()
    photos = split_photos(folder)
    labelled = tables_of(folder, LABELS_NAME) or len(set(_class_folders(folder, photos))) > 1
    return CLASSIFICATION if labelled and not has_outlines(folder, photos) else SEGMENTATION


def list_examples(
    folder: Path, task: str = SEGMENTATION, data_options: DataOptions = DEFAULT_OPTIONS
) -> list[Example]:
    """Pair every photo with its annotation, or list all that do not pair."""
    problems: list[str] = []
    examples = gather_examples(folder, task, data_options, problems)
    refuse(problems)
    return examples


def gather_examples(
    folder: Path, task: str, data_options: DataOptions, problems: list[str]
) -> list[Example]:
    """The photos that do pair. What is wrong with the others is added to `problems`."""
    folder = folder.absolute()
    base, names = photo_folder(folder), dict[str, Path]()
    for path in split_photos(folder):
        first = names.setdefault(path.relative_to(base).with_suffix("").as_posix(), path)
        if first != path:
            problems.append(f"{path}: has the same name as {first.name}; rename one")
    if not names:
        raise EdgeBayesError(f"{base}: holds no photos")
    photos = [names[name] for name in sorted(names)]
    if task == SEGMENTATION:
        outlines = pair_outlines(folder, photos, data_options, problems)
        return [Example(n, p, outlines[p]) for n, p in sorted(names.items()) if p in outlines]
    rows = _labels(folder, photos, problems)
    return [Example(n, p, None, *rows[p]) for n, p in sorted(names.items()) if p in rows]


def _labels(
    folder: Path, photos: list[Path], problems: list[str]
) -> dict[Path, tuple[str, str, str]]:
    if tables := tables_of(folder, LABELS_NAME):
        rows, lack = read_labels(tables[0], problems), f"has no label in {tables[0]}"
    elif any(classes := _class_folders(folder, photos)):
        spelled, pairs = usual_spellings(classes), zip(photos, classes, strict=True)
        rows = {photo: (spelled[key(name)], "", "") for photo, name in pairs if name}
        lack = "lies in no class's folder"
        base = photo_folder(folder)
        places = {photo.parent.relative_to(base).as_posix() for photo in photos}
        if len(splits_mentioned(" ".join(places))) > 1:
            raise EdgeBayesError(
                f"{folder}: its folders mix splits and classes; arrange it as train/CLASS/"
            )
    else:
        raise EdgeBayesError(f"{folder}: has no {LABELS_NAME}, and no folder for each class")
    problems += [f"{photo}: {lack}" for photo in photos if photo not in rows]
    return rows


def _class_folders(folder: Path, photos: list[Path]) -> list[str]:
    """Blank for a photo that lies in none, and for all if the folders hold masks."""
    base = photo_folder(folder)
    folders = [photo.relative_to(base).parts[:-1] for photo in photos]
    if any(NOT_A_CLASS.fullmatch(name) for parts in set(folders) for name in parts):
        return [""] * len(photos)
    return ["".join(parts[:1]) for parts in folders]


@dataclass(frozen=True)
class Split:
    name: str
    folder: Path
    photos: list[Path]
    examples: list[Example]
    problems: list[str]

    def checked(self) -> list[Example]:
        """Return the examples, or raise one error for all of the problems."""
        refuse(self.problems)
        return self.examples


@dataclass(frozen=True)
class Dataset:
    root: Path
    task: str
    options: DataOptions
    splits: dict[str, Split]
    unused: list[str]
    named: str | None

    def split(self, *names: str) -> Split:
        """Return the first of `names` that DATA has, or all photos if they are not split."""
        for name in (self.named, *names, "all"):
            if name in self.splits:
                return self.splits[name]
        places = " or ".join(f"{name}/" for name in names)
        raise EdgeBayesError(f"{self.root}: has no {places}; name the folder to use, or add one")

    def keep_apart(self, out: Path) -> None:
        """Refuse an output folder among the photos."""
        keep_apart(self.root, out)


def read_dataset(
    data: Path,
    task: str | None = None,
    options: DataOptions = DEFAULT_OPTIONS,
    *,
    splits: bool = True,
) -> Dataset:
    """Return the labelled photos of `data`, by split."""
    data = data.absolute()
    named = None if data.is_dir() and list_splits(data) else split_of(data)
    root = roots_of(data)[-1] if named else data
    folders = (list_splits(root) if splits else {}) | ({named: data} if named else {})
    folders = folders or {"all": find_split(data, "train") if splits else data}
    task = task or task_of(folders[named] if named else next(iter(folders.values())))
    found = {}
    for name, folder in folders.items():
        problems: list[str] = []
        try:
            examples = gather_examples(folder, task, options, problems)
            patients = read_groups(folder, [each.photo for each in examples])
            examples = [
                replace(e, group=p or "") for e, p in zip(examples, patients, strict=True)
            ]
        except EdgeBayesError as error:
            examples, problems = [], [*problems, *(error.all_problems or [str(error)])]
        found[name] = Split(name, folder, split_photos(folder), examples, problems)
    return Dataset(root, task, options, found, [], named)
