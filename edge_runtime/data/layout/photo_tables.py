"""Reading every table that names the photos, whatever its own name."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from edge_runtime.data.groups import link
from edge_runtime.data.layout.columns import (
    Columns,
    assign_columns,
    holds_splits,
    is_left_out,
    role_named,
    split_in,
)
from edge_runtime.data.layout.inventory import Inventory
from edge_runtime.data.layout.photo_index import NoSuchPhotoError, PhotoIndex, split_name
from edge_runtime.data.layout.vocabulary import split_mentioned
from edge_runtime.data.options import COLUMN_ROLES
from edge_runtime.data.tables import DELIMITERS, NoHeaderError, Rows, as_flag, read_rows
from edge_runtime.errors import EdgeBayesError
from edge_runtime.files import read_text
from edge_runtime.names import key

LABELS_NAME, GROUPS_NAME, PAIRS_NAME = "labels.csv", "groups.csv", "pairs.csv"
FOUND_GROUPS_NAME = "groups-found.csv"
# The groups that `check` found count once they are renamed, and a challenge's template never does.
NO_FACTS = re.compile(rf"(?i)^{FOUND_GROUPS_NAME}$|submission")
REQUIRED = {LABELS_NAME: "label", GROUPS_NAME: "group", PAIRS_NAME: "label_file"}
TABLE_SUFFIXES = (".csv", ".tsv", ".txt")
VIA_COLUMN = "region_shape_attributes"
ID_ROLES = ("patient", "lesion", "group")
# What R, pandas, databases and spreadsheets write in an empty cell. "None" may be a diagnosis.
MISSING = re.compile(r"(?i)n\.?[/ ]?a\.?|nan|null|<na>|#[a-z/0]+[!?]|#n/a|\\n|[-\u2013\u2014?.]+")
NO_ID = re.compile(r"(?i)none|nil|unknown|unk|missing|not (available|known|recorded)")
ROUNDED_ID = re.compile(r"(?i)\d([.,]\d+)?e\+\d+")
SAMPLED_ROWS = 200
WEAK_IMAGE_NAMES = ("id", "name")


class Fact(NamedTuple):
    """What one file says of a photo."""

    value: str
    source: Path


@dataclass
class Table:
    path: Path
    columns: Columns
    rows: list[tuple[int, str, Path, list[str]]] = field(default_factory=list)
    """For each row that names a photo: its line, the name as written, the photo and the cells."""
    problems: list[str] = field(default_factory=list)
    """What is wrong with the other rows."""
    strays: list[str] = field(default_factory=list)
    """The problems of rows whose photo is not here."""

    def gives(self, role: str) -> bool:
        """Return whether the table has a column for `role`."""
        return role in self.columns.roles or (role == "label" and bool(self.columns.one_hot))


class PhotoTables:
    """The tables of DATA. A table and its faults count only once a role is asked of it."""

    def __init__(self, inventory: Inventory, index: PhotoIndex, photos: Sequence[Path]) -> None:
        self._inventory, self._index, self._photos = inventory, index, photos
        self._asked: set[str] = set()
        self.tables: list[Table] = []
        stems = {key(photo.stem) for photo in photos}
        for path in inventory.documents:
            is_table = path.suffix.lower() in TABLE_SUFFIXES and not NO_FACTS.search(path.name)
            if is_table and (path.suffix.lower() != ".txt" or key(path.stem) not in stems):
                self._read(path)
        # Where tables contradict each other, labels.csv and a split's own table stand.
        self.tables.sort(key=lambda t: (t.path.name.lower() not in REQUIRED, -len(t.path.parts)))
        names = {key(name) for table in self.tables for name in table.columns.header}
        for role in COLUMN_ROLES:
            for name in inventory.options.columns(role):
                if key(name) not in names:
                    inventory.report(
                        None, f"{inventory.root}: no table of photos has the column {name!r}"
                    )

    def gives(self, role: str) -> list[Table]:
        """Return the tables that have a column for `role`."""
        return [table for table in self.tables if table.gives(role)]

    def facts(self, role: str) -> dict[Path, Fact]:
        """Return the value of `role` for each photo that has one. Two values are a problem."""
        found: dict[Path, Fact] = {}
        for table, line, name, photo, value in self._values(role):
            first = found.setdefault(photo, Fact(value, table.path))
            if key(first.value) != key(value):
                where = "" if first.source == table.path else f" in {first.source}"
                self._inventory.report(
                    photo,
                    f"{table.path}: line {line}: {name!r} already has another {role}{where}: "
                    f"{first.value!r}, not {value!r}",
                )
        return found

    def masks(self, masks: Sequence[Path]) -> dict[Path, Path]:
        """Return the photo of each mask that a table names."""
        tables = self.gives("mask")
        index = PhotoIndex(self._inventory, masks if tables else ())
        for table in tables:  # A column named mask may as well hold run lengths, or yes and no.
            place, required = table.columns.roles["mask"][0], table.path.name.lower() == PAIRS_NAME
            if not (required or any(index.holds(row[3][place]) for row in table.rows)):
                table.columns.unused += table.columns.roles.pop("mask")
        listed: dict[Path, Path] = {}
        for table, line, _, photo, name in self._values("mask"):
            try:
                mask = index.find(name, table.path)
                if mask and listed.setdefault(mask, photo) != photo:
                    raise EdgeBayesError(f"{name!r} already belongs to another photo")
            except EdgeBayesError as error:
                cause = str(error).replace("a photo here", "a mask here")
                self._inventory.report(photo, f"{table.path}: line {line}: {cause}")
        return listed

    def patients(self) -> dict[Path, str]:
        """Return each photo's patient. Photos that share any id, even through others, share one."""
        ids: dict[Path, dict[str, str]] = defaultdict(dict)
        for role in ("patient", "lesion"):
            for table, line, name, photo, value, column in self._cells(role):
                kind = role if len(table.columns.roles[role]) == 1 else f"{role} {column}"
                if ids[photo].setdefault(kind, value) != value:
                    problem = f"{table.path}: line {line}: {name!r} already has another {role}"
                    self._inventory.report(photo, problem)
        return _merge_ids(ids)

    def account(self) -> None:
        """Report the faults of the tables that were used, and name the columns that were not."""
        for table in self.tables:
            path, columns = table.path, table.columns
            doubts = [text for role, text in columns.doubts.items() if role in self._asked]
            for text in doubts:
                self._inventory.report(path, f"{path}: {text}")
            is_list = table.rows and split_mentioned(path.stem) and "split" in self._asked
            if not (is_list or any(map(table.gives, self._asked))):
                continue
            self._inventory.used.add(path)
            for problem in [*table.problems, *self._stray_rows(table)]:
                self._inventory.report(path, problem)
            idle = [p for role in columns.roles.keys() - self._asked for p in columns.roles[role]]
            if "label" not in self._asked:
                idle += columns.one_hot
            names = [columns.header[p] or f"number {p + 1}" for p in sorted(columns.unused + idle)]
            if names:
                self._inventory.unused_parts.append(f"{path}: the columns {', '.join(names)}")

    def _stray_rows(self, table: Table) -> list[str]:
        """Return the problems of rows without a photo, unless the table is of a larger set."""
        split = self._inventory.split_of(table.path) or split_mentioned(table.path.stem)
        named = {photo for _, _, photo, _ in table.rows}
        if not table.strays or table.path.name.lower() in REQUIRED or not named:
            return table.strays
        splits = {split} if split else set(map(self._inventory.split_of, named))
        if any(
            p not in named and self._inventory.split_of(p) in {*splits, None} for p in self._photos
        ):
            return table.strays
        self._inventory.unused_parts.append(
            f"{table.path}: {len(table.strays)} rows of other photos"
        )
        return []

    def _values(self, role: str) -> Iterator[tuple[Table, int, str, Path, str]]:
        for table, line, name, photo, value, _ in self._cells(role):
            yield table, line, name, photo, value

    def _cells(self, role: str) -> Iterator[tuple[Table, int, str, Path, str, str]]:
        """Yield each filled cell of `role`, with its table, line, photo and column."""
        self._asked.add(role)
        for table in self.gives(role):
            header = table.columns.header
            for line, name, photo, cells in table.rows:
                is_one_hot = role == "label" and table.columns.one_hot
                if is_one_hot and (label := self._one_hot(table, line, photo, cells)):
                    yield table, line, name, photo, label, ""
                for place in table.columns.roles.get(role, ()):
                    value = cells[place]
                    if "\n" in value:
                        problem = f"{table.path}: a quote in line {line} is not closed"
                        self._inventory.report(table.path, problem)
                    elif role in ID_ROLES and ROUNDED_ID.fullmatch(value):
                        cause = f"a spreadsheet has rounded the id {value}; save the column as text"
                        self._inventory.report(table.path, f"{table.path}: line {line}: {cause}")
                    elif value := _id(value) if role in ID_ROLES else value:
                        yield table, line, name, photo, value, key(header[place])

    def _one_hot(self, table: Table, line: int, photo: Path, cells: list[str]) -> str | None:
        places, header = table.columns.one_hot, table.columns.header
        marked = [place for place in places if cells[place] and as_flag(cells[place]) is not False]
        if len(marked) == 1 and as_flag(cells[marked[0]]):
            return header[marked[0]]
        found = ", ".join(f"{header[place]} is {cells[place]}" for place in marked) or "none is"
        self._inventory.report(
            photo, f"{table.path}: line {line}: exactly one label's column must be 1, but {found}"
        )
        return None

    def _read(self, path: Path) -> None:
        required = REQUIRED.get(path.name.lower())
        try:
            (_, header), *rows = self._find_header(path, f"the columns image, {required}")
        except EdgeBayesError as error:
            # Another table's faults matter only if it names photos, which `leftovers` finds out.
            if required:
                self._inventory.report(path, str(error))
                self._inventory.used.add(path)
            elif not isinstance(error, NoHeaderError):
                self._inventory.unreadable[path] = str(error)
            elif path.suffix.lower() != ".txt" and any(
                mark in read_text(path) for mark in DELIMITERS
            ):
                self._inventory.unreadable[path] = f"{path}: has no header; add one"
            return
        rows = [(line, ["" if MISSING.fullmatch(c) else c for c in cells]) for line, cells in rows]
        cells = [[row[place] for _, row in rows] for place in range(len(header))]
        image = self._image_column(header, cells)
        if VIA_COLUMN in map(key, header):
            return
        if image is None:
            if required or any(map(holds_splits, cells)):
                advice = "name it with --column image=NAME, or leave the table out with --unused"
                self._inventory.report(
                    path, f"{path}: has no column that names the photos; {advice}"
                )
            return
        groups = path.name.lower() == GROUPS_NAME
        table = Table(
            path, assign_columns(header, cells, image, self._inventory.options, groups=groups)
        )
        self._find_photos(table, rows, image)
        self._doubt_further_photos(table, cells, image)
        # A table beside a split's folder may well be about other photos altogether.
        if table.rows or required or (table.strays and self._inventory.is_own(path)):
            self.tables.append(table)
        if required == "label" and not table.gives("label"):
            table.columns.doubts["label"] = "has no column of labels; give --column label=NAME"
        ids = [place for role in ID_ROLES for place in table.columns.roles.get(role, ())]
        if groups and not any(any(cells[place]) for place in ids):
            self._inventory.report(path, f"{path}: gives no photo a group; fill it in or remove it")

    def _find_header(self, path: Path, wanted: str) -> Rows:
        """Return the rows from the one most like a header, since titles may precede it."""

        def roles(keys: list[str]) -> set[str | None]:
            return {role_named(name, self._inventory.options) for name in keys if name}

        def is_wide(keys: list[str]) -> bool:
            return sum(map(bool, keys)) > 1 and not any(map(self._index.holds, keys))

        tests: list[Callable[[list[str]], bool]] = [
            lambda keys: (
                "image" in roles(keys) and ("group" in keys or len(roles(keys) - {None}) > 1)
            ),
            lambda keys: is_wide(keys) and "image" in roles(keys),
            lambda keys: is_wide(keys) and ("group" in keys or any(roles(keys))),
            is_wide,
            lambda keys: "image" in roles(keys),
        ]
        return read_rows(path, tests, wanted)

    def _image_column(self, header: list[str], cells: Sequence[Sequence[str]]) -> int | None:
        """Return the column that names most photos. Bare numbers count only under such a name."""
        scores = {}
        for place, name in enumerate(header):
            role = role_named(name, self._inventory.options)
            sample = cells[place][:: max(1, len(cells[place]) // SAMPLED_ROWS)]
            hits = [cell for cell in sample if cell and self._index.holds(cell)]
            is_telling = hits and (key(name) in WEAK_IMAGE_NAMES or not "".join(hits).isdecimal())
            if role == "image":
                has_endings = any(split_name(cell)[1] != key(cell) for cell in hits)
                scores[place] = (bool(hits), True, len(hits), has_endings)
            elif is_telling and role != "mask" and not self._inventory.options.columns("image"):
                scores[place] = (True, False, len(hits), role is None)
        return max(scores, key=scores.__getitem__, default=None)

    def _doubt_further_photos(
        self, table: Table, cells: Sequence[Sequence[str]], image: int
    ) -> None:
        """Report an unused column that names more photos, to which the row's facts may apply."""
        for place in table.columns.unused:
            name = table.columns.header[place]
            pairs = islice(zip(cells[place], cells[image], strict=True), SAMPLED_ROWS)
            others = (cell for cell, own in pairs if split_name(cell)[1] != split_name(own)[1])
            if not is_left_out(name, self._inventory.options) and any(
                self._index.holds(cell) and not cell.isdecimal() for cell in others
            ):
                table.problems.append(
                    f"{table.path}: its column {name!r} names photos too; give each photo a row "
                    f"of its own, or give --unused {name!r}"
                )

    def _find_photos(self, table: Table, rows: Rows, image: int) -> None:
        places = table.columns.roles.get("split", [])
        for line, cells in rows:
            split = split_in(cells[places[0]]) if places else None
            try:
                if photo := self._index.find(cells[image], table.path, split=split):
                    table.rows.append((line, cells[image], photo, cells))
            except EdgeBayesError as error:
                filled = [cells[p] for places in table.columns.roles.values() for p in places]
                if cells[image] or any(filled):
                    lines = table.strays if isinstance(error, NoSuchPhotoError) else table.problems
                    lines.append(f"{table.path}: line {line}: {error}")


def _id(cell: str) -> str:
    """Return an id as it is compared. pandas writes 12 as 12.0 in a column that has blanks."""
    if NO_ID.fullmatch(cell):
        return ""
    return re.sub(r"^(\d+)[.,]0$", r"\1", key(unicodedata.normalize("NFKC", cell)))


def _merge_ids(ids: dict[Path, dict[str, str]]) -> dict[Path, str]:
    """Name each photo after the first id of all the photos that share any id with it."""
    kinds = sorted({kind for own in ids.values() for kind in own}, reverse=True)
    if len(kinds) < 2:
        return {photo: own[kinds[0]] for photo, own in ids.items()}
    labellings = [[own.get(kind) for own in ids.values()] for kind in kinds]
    # Lesions and visits may be numbered anew for each patient. Such a number joins nobody.
    for kind, labels in zip(kinds[1:], labellings[1:], strict=True):
        owners: dict[str | None, set[str]] = defaultdict(set)
        for label, patient in zip(labels, labellings[0], strict=True):
            owners[label].update(filter(None, [patient]))
        if kind.startswith("lesion") and kinds[0].startswith("patient"):
            labels[:] = [label if len(owners[label]) < 2 else None for label in labels]
    numbers = link(*labellings).tolist()
    names: dict[int, str] = {}
    for kind, labels in zip(kinds, labellings, strict=True):
        for number, label in zip(numbers, labels, strict=True):
            if label:
                names.setdefault(number, label if kind == kinds[0] else f"{kind} {label}")
    return {photo: names.get(number, "") for photo, number in zip(ids, numbers, strict=True)}
