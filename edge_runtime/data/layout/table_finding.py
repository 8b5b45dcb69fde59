"""Finding every table that names the photos, whatever its own name."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import islice, pairwise, product
from pathlib import Path
from typing import NamedTuple

from edge_runtime.data.layout.columns import (
    ID_ROLES,
    Columns,
    assign_columns,
    holds_splits,
    is_left_out,
    role_named,
    split_in,
)
from edge_runtime.data.layout.inventory import Inventory
from edge_runtime.data.layout.photo_index import NoSuchPhotoError, PhotoIndex, split_name
from edge_runtime.data.options import COLUMN_ROLES, DataOptions
from edge_runtime.data.tables import DELIMITERS, NoHeaderError, Rows, read_rows
from edge_runtime.errors import EdgeBayesError
from edge_runtime.files import read_text
from edge_runtime.names import key

LABELS_NAME, GROUPS_NAME, PAIRS_NAME = "labels.csv", "groups.csv", "pairs.csv"
REQUIRED_COLUMNS = {LABELS_NAME: "label", GROUPS_NAME: "group", PAIRS_NAME: "label_file"}
FOUND_GROUPS_NAME = "groups-found.csv"
# The groups that `check` found count once they are renamed, and a challenge's template never does.
NO_FACTS = re.compile(rf"(?i)^{FOUND_GROUPS_NAME}$|submission")
TABLES, PLAIN_TEXTS = (".csv", ".tsv", ".tab"), (".txt", "")
VIA_COLUMN = "region_shape_attributes"
# What R, pandas, databases and spreadsheets write in an empty cell. "None" may be a diagnosis.
MISSING = re.compile(r"(?i)n\.?[/ ]?a\.?|nan|null|<na>|#[a-z/0]+[!?]|#n/a|\\n|[-\u2013\u2014?.]+")
WEAK_IMAGE_NAMES = ("id", "name")
SAMPLED_ROWS = 200


class Row(NamedTuple):
    line: int
    name: str
    """The photo's name, as it is written."""
    photo: Path
    cells: list[str]


@dataclass
class Table:
    path: Path
    columns: Columns
    rows: list[Row] = field(default_factory=list)
    """The rows that name a photo."""
    strays: list[str] = field(default_factory=list)
    """A problem for each row whose photo is not here."""
    problems: list[str] = field(default_factory=list)
    """All else that is wrong with the table."""

    @property
    def has_reserved_name(self) -> bool:
        """Whether the table's name, such as labels.csv, shows that it was written for us."""
        return self.path.name.lower() in REQUIRED_COLUMNS

    def gives(self, role: str) -> bool:
        """Return whether the table has a column for `role`."""
        return role in self.columns.roles or (role == "label" and bool(self.columns.one_hot))


def find_tables(inventory: Inventory, index: PhotoIndex) -> list[Table]:
    """Return the tables of photos. Those that should prevail in a contradiction come first."""
    tables = []
    for path in inventory.documents:
        suffix = path.suffix.lower()
        is_text = suffix in TABLES or (suffix in PLAIN_TEXTS and not index.holds(path.stem))
        if is_text and not NO_FACTS.search(path.name) and (table := _read(inventory, index, path)):
            tables.append(table)
    names = {key(name) for table in tables for name in table.columns.header}
    for name in (name for role in COLUMN_ROLES for name in inventory.options.columns(role)):
        if key(name) not in names:
            inventory.report(None, f"{inventory.root}: no table of photos has the column {name!r}")
    return sorted(tables, key=lambda table: (not table.has_reserved_name, -len(table.path.parts)))


def _read(inventory: Inventory, index: PhotoIndex, path: Path) -> Table | None:
    options, required = inventory.options, REQUIRED_COLUMNS.get(path.name.lower())
    try:
        tests = _header_tests(index, options)
        (_, header), *rows = read_rows(path, tests, f"the columns image, {required}")
    except EdgeBayesError as error:
        _note_failure(inventory, path, error)
        return None
    if VIA_COLUMN in map(key, header):
        return None
    patients = [p for p, name in enumerate(header) if role_named(name, options) == "patient"]
    merged = [header[p] for p in patients if _was_merged([cells[p] for _, cells in rows])]
    rows = [(line, ["" if MISSING.fullmatch(c) else c for c in cells]) for line, cells in rows]
    cells = [[row[place] for _, row in rows] for place in range(len(header))]
    images = _image_columns(index, options, header, cells)
    # Without a column of photos, a row may stand for all that lie in its patient's folder.
    folders = [p for p in patients if not images and any(map(index.in_folder, cells[p]))]
    if not (images or folders):
        if required or any(map(holds_splits, cells)):
            advice = "name it with --column image=NAME, or leave the table out with --unused"
            inventory.report(path, f"{path}: has no column that names the photos; {advice}")
        elif patients and rows and inventory.is_own(path):
            inventory.patient_tables.append(path)
        return None
    table = Table(path, assign_columns(header, cells, images, options, groups=required == "group"))
    for place in folders[:1]:
        for line, row in rows:
            table.rows += [Row(line, row[place], p, row) for p in index.in_folder(row[place])]
    if images:
        _find_photos(index, table, rows, images)
        _doubt_further_photos(index, options, table, cells, images[0])
    table.problems += [
        f"{path}: its column {name!r} is empty below each patient, as merged cells leave it; "
        "fill in every row, with NA where the patient is not known"
        for name in merged
    ]
    if required == "label" and not table.gives("label"):
        table.columns.doubts["label"] = "has no column of labels; give --column label=NAME"
    ids = [place for role in ID_ROLES for place in table.columns.roles.get(role, ())]
    if required == "group" and not any(any(cells[place]) for place in ids):
        inventory.report(path, f"{path}: gives no photo a group; fill it in or remove it")
    # A table beside a split's folder may well be about other photos altogether.
    is_faulty = (table.strays or table.problems) and inventory.is_own(path)
    return table if table.rows or required or is_faulty else None


def _was_merged(cells: Sequence[str]) -> bool:
    """Return whether each id stands once, and several have empty cells below them."""
    ids = [cell for cell in cells if cell]
    gaps = sum(bool(above) and not below for above, below in pairwise(cells))
    return gaps > 1 and bool(cells[0]) and len(set(ids)) == len(ids)


def _note_failure(inventory: Inventory, path: Path, error: EdgeBayesError) -> None:
    if path.name.lower() in REQUIRED_COLUMNS:
        inventory.report(path, str(error))
        inventory.used.add(path)
    elif not isinstance(error, NoHeaderError):
        inventory.unreadable[path] = str(error)
    elif path.suffix.lower() in TABLES and not set(DELIMITERS).isdisjoint(read_text(path)):
        inventory.unreadable[path] = f"{path}: has no header; add one"


def _header_tests(index: PhotoIndex, options: DataOptions) -> list[Callable[[list[str]], bool]]:
    """Return tests for a header from the strictest down, so that no title passes for one."""

    def roles(keys: list[str]) -> set[str]:
        named = (role_named(name, options) for name in keys if name)
        return set(filter(None, named)) | {"group"}.intersection(keys)

    def is_wide(keys: list[str]) -> bool:
        return sum(map(bool, keys)) > 1 and not any(map(index.holds, keys))

    return [
        lambda keys: roles(keys) > {"image"},
        lambda keys: is_wide(keys) and "image" in roles(keys),
        lambda keys: is_wide(keys) and bool(roles(keys)),
        is_wide,
        lambda keys: "image" in roles(keys),
    ]


def _image_columns(
    index: PhotoIndex, options: DataOptions, header: list[str], cells: Sequence[Sequence[str]]
) -> list[int]:
    """Return the columns that the user stated, or else the one that names most photos.

    Bare numbers count only under a name such as `image` or `id`.
    """
    stated = set(map(key, options.columns("image")))
    if places := [place for place, name in enumerate(header) if key(name) in stated]:
        return places
    scores = {}
    for place, name in enumerate(header):
        role = role_named(name, options)
        sample = cells[place][:: max(1, len(cells[place]) // SAMPLED_ROWS)]
        hits = [cell for cell in sample if cell and index.holds(cell)]
        is_telling = hits and (key(name) in WEAK_IMAGE_NAMES or not "".join(hits).isdecimal())
        if role == "image":
            has_endings = any(split_name(cell)[1] != key(cell) for cell in hits)
            scores[place] = (bool(hits), True, len(hits), has_endings)
        elif is_telling and role != "mask":
            scores[place] = (True, False, len(hits), role is None)
    return [max(scores, key=scores.__getitem__)] if scores else []


def _find_photos(index: PhotoIndex, table: Table, rows: Rows, images: Sequence[int]) -> None:
    splits = table.columns.roles.get("split", [])
    with_role = [*images, *(place for places in table.columns.roles.values() for place in places)]
    for (line, cells), image in product(rows, images):
        if not cells[image] and any(cells[place] for place in images):
            continue
        split = split_in(cells[splits[0]]) if splits else None
        try:
            if photo := index.find(cells[image], table.path, split=split):
                table.rows.append(Row(line, cells[image], photo, cells))
        except EdgeBayesError as error:
            if any(cells[place] for place in with_role):
                lines = table.strays if isinstance(error, NoSuchPhotoError) else table.problems
                lines.append(f"{table.path}: line {line}: {error}")


def _doubt_further_photos(
    index: PhotoIndex,
    options: DataOptions,
    table: Table,
    cells: Sequence[Sequence[str]],
    image: int,
) -> None:
    """Report an unused column that names more photos, to which the row's facts may apply."""
    for place in table.columns.unused:
        name = table.columns.header[place]
        pairs = islice(zip(cells[place], cells[image], strict=True), SAMPLED_ROWS)
        others = (cell for cell, own in pairs if split_name(cell)[1] != split_name(own)[1])
        names_photos = any(index.holds(cell) and not cell.isdecimal() for cell in others)
        if names_photos and not is_left_out(name, options):
            table.problems.append(
                f"{table.path}: its column {name!r} names photos too; name each such column with "
                f"--column image=NAME, or give --unused {name!r}"
            )
