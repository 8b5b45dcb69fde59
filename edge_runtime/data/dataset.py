"""Reading a DATA folder: its splits, their labelled photos, and all that was not used."""

import logging
import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from edge_runtime.data.formats.truth import Annotation, GroundTruth, Size
from edge_runtime.data.layout.images import Images, sort_images
from edge_runtime.data.layout.inventory import Inventory, common_parts, locate
from edge_runtime.data.layout.labels import Labels
from edge_runtime.data.layout.leftovers import (
    doubt_outside_photos,
    doubt_unread_facts,
    doubt_unread_files,
    lack_of_targets,
    settle_accounts,
)
from edge_runtime.data.layout.outlines import Outlines
from edge_runtime.data.layout.patient_names import named_patients
from edge_runtime.data.layout.photo_index import PhotoIndex
from edge_runtime.data.layout.photo_tables import PhotoTables, merge_ids
from edge_runtime.data.layout.splits import (
    ALL,
    Statement,
    assign_splits,
    folder_of_split,
    named_split,
    stated_by_lists,
    stated_by_names,
    stated_by_tables,
)
from edge_runtime.data.layout.vocabulary import MAIN_PHOTO_FOLDERS, split_named
from edge_runtime.data.options import DEFAULT_OPTIONS, NO_PATIENTS, DataOptions
from edge_runtime.errors import EdgeBayesError, OptionError, refuse, shortened

Fields = dict[Path, dict[str, Any]]
"""For each photo, some of the fields of its `Example`."""


@dataclass(frozen=True)
class Example:
    """One photo with what is known of it. Whatever is unknown is blank."""

    name: str
    """The photo's path below `images/`, without its ending."""
    photo: Path
    outline: Annotation | None = None
    label: str = ""
    site: str = ""
    patient: str = ""
    """From the tables' columns of patients and lesions, or from the photo's path."""
    group: str = ""
    """From groups.csv."""

    def truth(self, size: Size) -> GroundTruth:
        """Return the ground truth at `size`, which is that of the upright photo."""
        assert self.outline
        return self.outline(size)


@dataclass(frozen=True)
class Split:
    """The photos of train, val or test, or all photos if DATA does not split them."""

    name: str
    folder: Path
    """A path from which `read_dataset` reads this split again."""
    photos: list[Path] = field(repr=False)
    """All of the split's photos, including those that have a problem."""
    examples: list[Example] = field(repr=False)
    problems: list[str]

    def checked(self) -> list[Example]:
        """Return the examples, or raise one error for all of the problems."""
        refuse(self.problems)
        return self.examples


@dataclass(frozen=True)
class Dataset:
    """All that `read_dataset` found."""

    root: Path
    task: str
    options: DataOptions
    splits: dict[str, Split]
    unused: list[str]
    """A line for each file or column that was not used."""
    notes: list[str]
    """Remarks on how DATA was read, such as the classes that were not taken as lesion."""
    named: str | None = None
    """The split that DATA's own path names, as DATA/val does."""

    def split(self, *names: str) -> Split:
        """Return the split that DATA names, or the first of `names`, or all unsplit photos."""
        for name in (self.named, *names, ALL):
            if name in self.splits:
                return self.splits[name]
        places = " or ".join(f"{name}/" for name in names)
        raise EdgeBayesError(f"{self.root}: has no {places}; name the folder to use, or add one")

    def log_remarks(self) -> None:
        """Log the notes, and all that was not used."""
        for line in self.notes + shortened([f"Not used: {line}" for line in self.unused]):
            logging.getLogger("edgebayes").info(line)

    def keep_apart(self, out: Path) -> None:
        """Refuse an output folder among the photos, where its pictures would pass for photos."""
        for split in self.splits.values():
            if out.resolve().is_relative_to(_photo_folder(self.root, split.photos).resolve()):
                raise EdgeBayesError(
                    f"{out}: lies among the photos of {self.root}; choose another --out"
                )


def read_dataset(
    data: str | os.PathLike[str],
    task: str | None = None,
    options: DataOptions = DEFAULT_OPTIONS,
    *,
    splits: bool = True,
) -> Dataset:
    """Find the photos of `data` with their outlines or labels, patients and splits.

    The photos are not decoded yet. A problem does not raise an error here, but is listed with each
    split that it concerns, so that all can be shown at once.

    Args:
        data: A DATA folder, or the folder of one of its splits.
        task: By default segmentation if there are outlines, and otherwise classification.
        splits: If false, folders and lists that name splits mean nothing.
    """
    inventory = Inventory(Path(data), options, splits=splits)
    images = _find_images(inventory)
    index = PhotoIndex(inventory, images.photos, images.outside)
    tables = PhotoTables(inventory, index, images.photos)
    kinds = Outlines(inventory, tables, index, images), Labels(inventory, tables, images.photos)
    if task not in (None, *(kind.task for kind in kinds)):
        raise OptionError(f"task must be segmentation or classification; got {task!r}")
    chosen = (kind for kind in kinds if kind.task == task or (not task and kind.is_present))
    targets = next(chosen, kinds[0])
    labelled = targets.find()
    has_targets = bool(labelled) or targets.is_present

    statements: list[Statement] = []
    if splits:
        statements += [*stated_by_tables(inventory, tables), *targets.splits()]
        taken = {table.path for table in tables.tables if table.rows}
        statements += stated_by_lists(inventory, index, taken)
        statements = statements or stated_by_names(inventory, images.photos)
    unlabelled = inventory.unlabelled.intersection(images.photos) - labelled if labelled else set()
    if unlabelled:
        inventory.notes.append(f"{len(unlabelled)} photos are unlabelled")
    expected = [photo for photo in images.photos if photo not in unlabelled]
    members = assign_splits(inventory, expected, labelled, statements)
    known: Fields = {}
    for photos in members.values() if has_targets else ():
        known |= targets.read(photos)
    ids = _read_ids(inventory, tables, {p: own.get("label", "") for p, own in known.items()})
    examples = {split: _examples(inventory, own, known, ids) for split, own in members.items()}

    tables.account()
    doubt_unread_files(inventory, images.photos)
    doubt_unread_facts(
        inventory, has_patients=bool(ids), has_splits=not splits or ALL not in members
    )
    if targets.by_default:
        doubt_outside_photos(inventory, images.photos, images.outside)
    lack = None if has_targets else lack_of_targets(inventory, tables.tables, task)
    problems, unused = settle_accounts(inventory, images.photos, members, lack)
    found = {
        split: Split(
            split,
            folder_of_split(inventory, split, members),
            photos,
            examples[split],
            problems[split],
        )
        for split, photos in members.items()
    }
    notes = list(dict.fromkeys(inventory.notes))
    return Dataset(
        inventory.root, targets.task, options, found, unused, notes, named_split(inventory, members)
    )


def read_unlabelled(
    folder: str | os.PathLike[str], options: DataOptions = DEFAULT_OPTIONS
) -> list[Example]:
    """Return every photo below `folder`, with its patient but without any label.

    The patients may be stated in `folder`, or in the DATA folder in which it lies. `options` are
    those of DATA: if they give it a folder for each patient, `folder` is taken to have that too.
    """
    given = Path(folder).absolute()
    root = locate(given.parent)[0]
    place = given.relative_to(root).as_posix()
    patients = {name if name == NO_PATIENTS else place for name in options.folders("patients")}
    options = DataOptions(
        folder=tuple(f"patients={name}" for name in patients),
        column=options.column,
        unused=tuple(name for name in options.unused if Path(name).name != given.name),
    )
    inventory = Inventory(given, options, splits=False, root=root)
    images = _find_images(inventory)
    photos = sorted(images.photos + images.outside)
    tables = PhotoTables(inventory, PhotoIndex(inventory, photos), photos)
    ids = _read_ids(inventory, tables, dict.fromkeys(photos, ""))
    tables.account()
    # The tables above `folder` name other photos too, and are checked with those.
    own = {path for path in inventory.documents if path.is_relative_to(given)}
    refuse([problem for about, problem in inventory.problems if about in own])
    names = (photo.relative_to(given).with_suffix("").as_posix() for photo in photos)
    return [
        Example(name, photo, **ids.get(photo, {}))
        for name, photo in zip(names, photos, strict=True)
    ]


def _find_images(inventory: Inventory) -> Images:
    images = sort_images(inventory)
    if not any(map(inventory.is_own, images.photos)):
        raise EdgeBayesError(f"{inventory.given}: holds no photos")
    return images


def _read_ids(inventory: Inventory, tables: PhotoTables, labels: dict[Path, str]) -> Fields:
    """Return the patients and groups. `labels` has each photo that needs them, with any label."""
    stated, groups = tables.patient_ids(), tables.facts("group")
    known = {photo for photo, own in stated.items() if any(k.startswith("patient") for k in own)}
    if inventory.options.folders("patients") or labels.keys() - known - groups.keys():
        for photo, patient in named_patients(inventory, labels).items():
            stated[photo] = {"patient": patient, "path": patient} | stated.get(photo, {})
    ids: Fields = defaultdict(dict)
    for photo, patient in merge_ids(stated).items():
        ids[photo]["patient"] = patient
    for photo, fact in groups.items():
        ids[photo]["group"] = fact.value
    return ids


def _examples(
    inventory: Inventory, photos: Sequence[Path], targets: Fields, ids: Fields
) -> list[Example]:
    return [
        Example(name, photo, **targets[photo], **ids.get(photo, {}))
        for name, photo in sorted(_name_photos(inventory, photos).items())
        if photo in targets
    ]


def _photo_folder(root: Path, photos: Sequence[Path]) -> Path:
    """Return the folder that holds all `photos`, up to the last that is images/ or a split's."""
    shared = common_parts({photo.parts[len(root.parts) : -1] for photo in photos})
    for name in shared:
        if name.lower() not in MAIN_PHOTO_FOLDERS and not split_named(name):
            break
        root /= name
    return root


def _name_photos(inventory: Inventory, photos: Sequence[Path]) -> dict[str, Path]:
    """Return the photos by name. Runs store these names, so the rule must not change."""
    base = _photo_folder(inventory.root, photos)
    if not inventory.splits_wanted and base != inventory.given and split_named(base.name):
        base = base.parent
    names: dict[str, Path] = {}
    for photo in photos:
        first = names.setdefault("/".join([*photo.parts[len(base.parts) : -1], photo.stem]), photo)
        if first != photo:
            inventory.report(photo, f"{photo}: has the same name as {first.name}; rename one")
    return names
