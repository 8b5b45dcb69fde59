"""Reading a DATA folder: its splits, their labelled photos, and all that was not used."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from edge_runtime.data.formats.truth import Annotation, GroundTruth, Size
from edge_runtime.data.layout.images import sort_images
from edge_runtime.data.layout.inventory import Inventory, common_parts
from edge_runtime.data.layout.labels import Labels
from edge_runtime.data.layout.leftovers import doubt_outside_photos, doubt_unread_files, name_unused
from edge_runtime.data.layout.outlines import Outlines
from edge_runtime.data.layout.photo_index import PhotoIndex
from edge_runtime.data.layout.photo_tables import PhotoTables
from edge_runtime.data.layout.splits import ALL, assign_splits, stated_by_lists, stated_by_tables
from edge_runtime.data.layout.vocabulary import MAIN_PHOTO_FOLDERS, split_mentioned, split_named
from edge_runtime.data.options import DEFAULT_OPTIONS, DataOptions
from edge_runtime.errors import EdgeBayesError, OptionError, refuse, shortened
from edge_runtime.names import key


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
    """From the tables' columns of patients and lesions."""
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
    """Remarks on the outlines, such as the classes that were not taken as lesion."""
    named: str | None = None
    """The split that DATA's own path names, as DATA/val does."""

    def split(self, *names: str) -> Split:
        """Return the split that DATA names, or the first of `names`, or all unsplit photos."""
        for name in (self.named, *names, ALL):
            if name in self.splits:
                return self.splits[name]
        places = " or ".join(f"{name}/" for name in names)
        raise EdgeBayesError(f"{self.root}: has no {places}; name the folder to use, or add one")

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
    images = sort_images(inventory)
    if not images.photos:
        raise EdgeBayesError(f"{data}: holds no photos")
    index = PhotoIndex(inventory, images.photos)
    tables = PhotoTables(inventory, index, images.photos)
    kinds = Outlines(inventory, tables, index, images), Labels(inventory, tables, images.photos)
    if task not in (None, *(kind.task for kind in kinds)):
        raise OptionError(f"task must be segmentation or classification; got {task!r}")
    present = (kind for kind in kinds if kind.task == task or (not task and kind.is_present))
    targets = next(present, kinds[0])
    labelled = targets.find()

    statements = []
    if splits:
        statements += [*stated_by_tables(inventory, tables), *targets.splits()]
        taken = {table.path for table in tables.tables if table.rows}
        statements += stated_by_lists(inventory, index, taken)
    members = assign_splits(inventory, images.photos, labelled, statements)
    patients, groups = tables.patients(), tables.facts("group")
    examples = {}
    for split, photos in members.items():
        names = _name_photos(inventory, photos)
        fields = targets.read(photos) if targets.is_present or labelled else {}
        examples[split] = [
            Example(
                name,
                photo,
                patient=patients.get(photo, ""),
                group=key(groups[photo].value) if photo in groups else "",
                **fields[photo],
            )
            for name, photo in sorted(names.items())
            if photo in fields
        ]

    tables.account()
    doubt_unread_files(inventory, images.photos)
    if targets.by_default:
        doubt_outside_photos(inventory, images.photos, images.outside)
    problems = _problems_by_split(inventory, members, set(images.photos))
    blamed = (
        about for about, line in inventory.problems if any(line in p for p in problems.values())
    )
    used = inventory.used.union(*members.values(), filter(None, blamed))
    unused = [*name_unused(inventory, used), *inventory.unused_parts]
    if not (targets.is_present or labelled):
        problems = {
            split: lines | _no_labels(inventory, unused) for split, lines in problems.items()
        }
    found = {
        split: Split(
            split,
            _split_folder(inventory, split, members),
            photos,
            examples[split],
            list(problems[split]),
        )
        for split, photos in members.items()
    }
    # A list may have divided the folder that DATA names.
    is_whole = inventory.given.is_file() or all(
        inventory.split_of(photos[0]) != inventory.named_split
        for split, photos in members.items()
        if split != inventory.named_split
    )
    named = inventory.named_split if is_whole else None
    if named and named not in found and splits:
        raise EdgeBayesError(f"{data}: holds no photos")
    return Dataset(
        inventory.root,
        targets.task,
        options,
        found,
        unused,
        list(dict.fromkeys(inventory.notes)),
        named,
    )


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


def _problems_by_split(
    inventory: Inventory, members: dict[str, list[Path]], photos: set[Path]
) -> dict[str, dict[str, None]]:
    """Return each split's problems in order: those of its own files, and those of shared ones."""
    split_of = {photo: split for split, own in members.items() for photo in own}
    problems: dict[str, dict[str, None]] = {split: {} for split in members}
    for about, problem in inventory.problems:
        concerned = list(members)
        if about in photos:
            concerned = [split_of[about]] if about in split_of else []
        elif about and (own := inventory.split_of(about) or split_mentioned(about.stem)) in members:
            concerned = [str(own)]
        elif about and inventory.named_split and inventory.split_of(about):
            concerned = []
        for split in concerned:
            problems[split][problem] = None
    return problems


def _split_folder(inventory: Inventory, split: str, members: dict[str, list[Path]]) -> Path:
    """Return the split's own folder, if that alone leads to the same photos, or else DATA."""
    places = defaultdict(set)
    for name, photos in members.items():
        places[name].update(map(inventory.split_folder, photos))
    own, *others = places.pop(split)
    folder = inventory.root.joinpath(*own)
    is_alone = own and not others and not any(own in each for each in places.values())
    return (
        folder if is_alone and inventory.is_seen_from(folder, inventory.used) else inventory.given
    )


def _no_labels(inventory: Inventory, unused: Sequence[str]) -> dict[str, None]:
    problem = (
        f"{inventory.given}: has no masks, no outlines from a labelling tool, no column of labels "
        "and no folder for each class; --folder and --column can say where they are"
    )
    if unused:
        problem += ". Not used: " + "; ".join(shortened(unused))
    return {problem: None}


def list_examples(
    folder: Path, task: str = "segmentation", data_options: DataOptions = DEFAULT_OPTIONS
) -> list[Example]:
    return read_dataset(folder, task, data_options).split("train").checked()
