"""Giving each photo its split, from its folder or from a file that lists it."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path

from edge_runtime.data.layout.columns import split_in
from edge_runtime.data.layout.inventory import IMAGE_SUFFIXES, VOC_LISTS, Inventory
from edge_runtime.data.layout.photo_index import PhotoIndex
from edge_runtime.data.layout.photo_tables import Fact, PhotoTables
from edge_runtime.data.layout.vocabulary import SPLITS, split_mentioned, split_named
from edge_runtime.data.tables import read_lines
from edge_runtime.errors import EdgeBayesError
from edge_runtime.names import key

ALL = "all"
"""The name of the one split of photos that are not split."""
LIST_SUFFIXES = (".txt", ".lst", ".list", ".csv")

Statement = tuple[Path, Fact]
"""A photo, and the split that a file gives it."""


def stated_by_tables(inventory: Inventory, tables: PhotoTables) -> Iterator[Statement]:
    """Yield what split columns say, and for other rows what their table's name says."""
    facts = tables.facts("split")
    for photo, (value, source) in facts.items():
        if split := split_in(value):
            yield photo, Fact(split, source)
        else:
            problem = f"{source}: the split of {photo.name} is {value!r}; write train, val or test"
            inventory.report(None, problem)
    for table in tables.tables:
        if split := split_mentioned(table.path.stem):
            photos = (row.photo for row in table.rows if row.photo not in facts)
            yield from ((photo, Fact(split, table.path)) for photo in photos)


def stated_by_lists(
    inventory: Inventory, index: PhotoIndex, taken: Collection[Path]
) -> Iterator[Statement]:
    """Yield what files such as train.txt say, with a photo on each line. `taken` are no lists."""
    lists = [
        path
        for path in inventory.documents
        if path.suffix.lower() in LIST_SUFFIXES
        and path not in taken
        and split_mentioned(path.stem)
        and not index.holds(path.stem)
    ]
    # Pascal VOC has other lists for its other tasks.
    voc = [path for path in lists if tuple(map(key, inventory.parts(path)[-2:])) == VOC_LISTS]
    for path in voc or lists:
        try:
            texts = read_lines(path)
        except EdgeBayesError as error:
            inventory.report(None, str(error))
            continue
        lines = [(line, _photo_in(text, index)) for line, text in texts]
        found = [line for line, name in lines if index.holds(name)]
        if not (found or split_named(path.stem)):
            continue
        inventory.used.add(path)
        if path in inventory.unreadable and not all(_ends_with_image(text) for _, text in texts):
            inventory.report(path, inventory.unreadable[path])  # Its other cells would be lost.
        if not (lines or voc):
            inventory.report(None, f"{path}: lists no photo; fill it in or remove it")
        for line, name in lines:
            is_title = found and line < found[0] and not re.search(r"\d|\.\w+$", name)
            try:
                if not is_title and (photo := index.find(name, path)):
                    yield photo, Fact(str(split_mentioned(path.stem)), path)
            except EdgeBayesError as error:
                inventory.report(path, f"{path}: line {line}: {error}")


def stated_by_names(inventory: Inventory, photos: Sequence[Path]) -> list[Statement]:
    """Return what names such as train_1.bmp and testA_1.bmp say, if no folder gives a split."""
    named = {photo: split for photo in photos if (split := split_mentioned(photo.stem))}
    if any(map(inventory.split_of, photos)) or not set(named.values()) > {"train"}:
        return []
    return [(photo, Fact(split, photo)) for photo, split in named.items()]


def _ends_with_image(line: str) -> bool:
    return line.strip("\"',; ").lower().endswith(tuple(IMAGE_SUFFIXES))


def _photo_in(line: str, index: PhotoIndex) -> str:
    """Return a line's photo. A mask or a class number may follow it."""
    fields = (line, re.split(r"[,;\t|]", line)[0], line.split()[0])
    return next(filter(index.holds, (field.strip("\"' ") for field in fields)), line)


def assign_splits(
    inventory: Inventory,
    photos: Sequence[Path],
    labelled: Collection[Path],
    statements: Iterable[Statement],
) -> dict[str, list[Path]]:
    """Return the photos of each split. The others are not used, or are a problem."""
    placed = {photo: split for photo in photos if (split := inventory.split_of(photo))}
    stated = _agree(inventory, placed, statements)
    splits = placed | {photo: fact.value for photo, fact in stated.items()}
    found = {name: [photo for photo in photos if splits.get(photo) == name] for name in SPLITS}
    rest = [photo for photo in photos if photo not in splits]
    is_optional = inventory.named_split != "test" and len(found["test"]) < len(photos)
    if is_optional and not any(photo in labelled for photo in found["test"]):
        found["test"] = []  # Challenges hand out their test photos without labels.
    found = {name: members for name, members in found.items() if members}
    if not found:
        return {ALL: rest}
    if len(found) == 1 and not rest and not _is_plainly_split(inventory, *found.values()):
        return {ALL: found.popitem()[1]}
    if "train" not in found and any(photo in labelled for photo in rest):
        return {"train": rest, **found}
    # Lists may leave photos out on purpose, as Pascal VOC's do.
    by_lists = stated and all(fact.source.suffix.lower() == ".txt" for fact in stated.values())
    if not (by_lists or inventory.named_split):
        for photo in rest:
            if photo in labelled or inventory.options.unannotated_healthy:
                advice = "give it one, as with --folder train=PATH, or leave it out with --unused"
                inventory.report(None, f"{photo}: is in no split, though others are; {advice}")
    return found


def folder_of_split(inventory: Inventory, split: str, members: dict[str, list[Path]]) -> Path:
    """Return the split's own folder, if that alone leads to the same photos, or else DATA."""
    places = {name: set(map(inventory.split_folder, photos)) for name, photos in members.items()}
    own, *others = places.pop(split)
    folder = inventory.root.joinpath(*own)
    if not own or others or any(own in each for each in places.values()):
        return inventory.given
    return folder if inventory.is_seen_from(folder, inventory.used) else inventory.given


def named_split(inventory: Inventory, members: dict[str, list[Path]]) -> str | None:
    """Return the split that the path of DATA names, unless a list has divided that folder."""
    named = inventory.named_split
    others = (photos[0] for split, photos in members.items() if split != named)
    return None if named in map(inventory.split_of, others) else named


def _agree(
    inventory: Inventory, placed: dict[Path, str], statements: Iterable[Statement]
) -> dict[Path, Fact]:
    """Return the split that files give each photo, and report those that contradict each other."""
    stated: dict[Path, Fact] = {}
    with_folders = set(placed.values())
    for photo, fact in statements:
        own = placed.get(photo)
        # A list may take val or test out of the folder train/, if they have no folder themselves.
        if own and own != fact.value and (own != "train" or fact.value in with_folders):
            inventory.report(
                None, f"{photo}: lies in {own}, but {fact.source} puts it in {fact.value}"
            )
        elif (first := stated.setdefault(photo, fact)).value != fact.value:
            inventory.report(
                None,
                f"{photo}: is in {first.value} by {first.source}, but in {fact.value} by "
                f"{fact.source}; correct one, or leave it out with --unused",
            )
    return stated


def _is_plainly_split(inventory: Inventory, photos: Sequence[Path]) -> bool:
    """A lone train/ is a split, but a lone train.json or ISIC_Training_Input/ is the whole set."""
    folder = inventory.split_folder(photos[0])
    is_stated = inventory.named_split or any(map(inventory.options.folders, SPLITS))
    return bool(is_stated or (folder and split_named(folder[-1])))
