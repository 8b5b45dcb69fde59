"""What the tables say of each photo: its label, site, patient, split and mask."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from edge_runtime.data.groups import link
from edge_runtime.data.layout.columns import ID_ROLES
from edge_runtime.data.layout.inventory import Inventory
from edge_runtime.data.layout.photo_index import PhotoIndex
from edge_runtime.data.layout.table_finding import PAIRS_NAME, Row, Table, find_tables
from edge_runtime.data.layout.vocabulary import split_mentioned
from edge_runtime.data.tables import as_flag
from edge_runtime.errors import EdgeBayesError
from edge_runtime.names import key

NO_ID = re.compile(r"(?i)none|nil|unknown|unk|missing|not (available|known|recorded)")
ROUNDED_ID = re.compile(r"(?i)\d([.,]\d+)?e\+\d+")


class Fact(NamedTuple):
    """What one file says of a photo."""

    value: str
    source: Path


class PhotoTables:
    """The tables of DATA. A table and its faults count only once a role is asked of it."""

    def __init__(self, inventory: Inventory, index: PhotoIndex, photos: Sequence[Path]) -> None:
        self._inventory, self._photos = inventory, photos
        self._asked: set[str] = set()
        self.tables = find_tables(inventory, index)

    def gives(self, role: str) -> list[Table]:
        """Return the tables that have a column for `role`."""
        return [table for table in self.tables if table.gives(role)]

    def facts(self, role: str) -> dict[Path, Fact]:
        """Return the value of `role` for each photo that has one. Two values are a problem."""
        found: dict[Path, Fact] = {}
        for table, row, _, value in self._cells(role):
            first = found.setdefault(row.photo, Fact(value, table.path))
            if first.value != value and key(first.value) != key(value):
                where = "" if first.source == table.path else f" in {first.source}"
                values = f"{first.value!r}, not {value!r}"
                self._report(
                    table, row, f"{row.name!r} already has another {role}{where}: {values}"
                )
        return found

    def masks(self, masks: Sequence[Path]) -> dict[Path, Path]:
        """Return the photo of each mask that a table names."""
        tables = self.gives("mask")
        index = PhotoIndex(self._inventory, masks if tables else (), kind="mask")
        for table in tables:  # A column named mask may as well hold run lengths, or yes and no.
            cells = (row.cells[table.columns.roles["mask"][0]] for row in table.rows)
            if table.path.name.lower() != PAIRS_NAME and not any(map(index.holds, cells)):
                table.columns.unused += table.columns.roles.pop("mask")
        listed: dict[Path, Path] = {}
        for table, row, _, name in self._cells("mask"):
            try:
                mask = index.find(name, table.path)
            except EdgeBayesError as error:
                self._report(table, row, str(error))
                continue
            if mask and listed.setdefault(mask, row.photo) != row.photo:
                self._report(table, row, f"{name!r} already belongs to another photo")
        return listed

    def patient_ids(self) -> dict[Path, dict[str, str]]:
        """Return each photo's ids of patients and lesions, by their kind."""
        ids: dict[Path, dict[str, str]] = defaultdict(dict)
        for role in ("patient", "lesion"):
            for table, row, column, value in self._cells(role):
                kind = role if len(table.columns.roles[role]) == 1 else f"{role} {key(column)}"
                if ids[row.photo].setdefault(kind, value) != value:
                    self._report(table, row, f"{row.name!r} already has another {role}")
        return ids

    def account(self) -> None:
        """Report the faults of the tables that were used, and name the columns that were not."""
        for table in self.tables:
            path, columns = table.path, table.columns
            for role, doubt in columns.doubts.items():
                if role in self._asked:
                    self._inventory.report(path, f"{path}: {doubt}")
            is_list = table.rows and split_mentioned(path.stem) and "split" in self._asked
            if not (is_list or any(map(table.gives, self._asked))):
                continue
            self._inventory.used.add(path)
            problems = table.problems + table.strays
            if table.strays and self._is_of_a_larger_set(table):
                problems = table.problems
                self._inventory.unused_parts.append(
                    f"{path}: {len(table.strays)} rows of other photos"
                )
            for problem in problems:
                self._inventory.report(path, problem)
            idle = [p for role in columns.roles.keys() - self._asked for p in columns.roles[role]]
            if "label" not in self._asked:
                idle += columns.one_hot
            names = [columns.header[p] or f"number {p + 1}" for p in sorted(columns.unused + idle)]
            if names:
                self._inventory.unused_parts.append(f"{path}: the columns {', '.join(names)}")

    def _is_of_a_larger_set(self, table: Table) -> bool:
        """Return whether no photo lacks a row, so that a row without a photo is no misspelling."""
        split_of, named = self._inventory.split_of, {row.photo for row in table.rows}
        if table.has_reserved_name or not named:
            return False
        own = split_of(table.path) or split_mentioned(table.path.stem)
        splits = {own, None} if own else {*map(split_of, named), None}
        return all(photo in named or split_of(photo) not in splits for photo in self._photos)

    def _cells(self, role: str) -> Iterator[tuple[Table, Row, str, str]]:
        """Yield the table, row, column name and value of each filled cell of `role`."""
        self._asked.add(role)
        for table in self.gives(role):
            is_one_hot = role == "label" and table.columns.one_hot
            for row in table.rows:
                if is_one_hot and (label := self._one_hot(table, row)):
                    yield table, row, label, label
                for place in table.columns.roles.get(role, ()):
                    value = row.cells[place]
                    if "\n" in value:
                        problem = f"{table.path}: a quote in line {row.line} is not closed"
                        self._inventory.report(table.path, problem)
                    elif role in ID_ROLES and ROUNDED_ID.fullmatch(value):
                        cause = f"a spreadsheet has rounded the id {value}; save the column as text"
                        self._report(table, row, cause)
                    elif value := _id(value) if role in ID_ROLES else value:
                        yield table, row, table.columns.header[place], value

    def _one_hot(self, table: Table, row: Row) -> str | None:
        marks = [(table.columns.header[place], row.cells[place]) for place in table.columns.one_hot]
        marks = [(label, cell) for label, cell in marks if cell and as_flag(cell) is not False]
        if len(marks) == 1 and as_flag(marks[0][1]):
            return marks[0][0]
        found = ", ".join(f"{label} is {cell}" for label, cell in marks) or "none is"
        self._report(table, row, f"exactly one label's column must be 1, but {found}")
        return None

    def _report(self, table: Table, row: Row, cause: str) -> None:
        self._inventory.report(row.photo, f"{table.path}: line {row.line}: {cause}")


def _id(cell: str) -> str:
    """Return an id as it is compared. pandas writes 12 as 12.0 in a column that has blanks."""
    if NO_ID.fullmatch(cell):
        return ""
    return re.sub(r"^(\d+)[.,]0$", r"\1", key(unicodedata.normalize("NFKC", cell)))


def merge_ids(ids: dict[Path, dict[str, str]]) -> dict[Path, str]:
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
