"""The tables with a row per photo: `labels.csv` and `groups.csv`."""

from collections.abc import Sequence
from pathlib import Path

from edge_runtime.data.layout import tables_of
from edge_runtime.data.photo_index import PhotoIndex
from edge_runtime.data.tables import read_table
from edge_runtime.data.tables import usual_spellings as usual_spellings
from edge_runtime.errors import EdgeBayesError, refuse
from edge_runtime.model_file import CLASSIFICATION
from edge_runtime.names import key

LABELS_NAME, GROUPS_NAME = "labels.csv", "groups.csv"


def read_groups(folder: Path, photos: Sequence[Path]) -> list[str | None]:
    """The group of each of the photos in `folder`, or None where it is unknown."""
    groups: dict[Path, str] = {}
    for table in tables_of(folder.absolute(), GROUPS_NAME):
        problems: list[str] = []
        rows = _by_photo(table, ("group",), (), problems)
        refuse(problems)
        if not rows:
            raise EdgeBayesError(f"{table}: gives no photo a group; fill it in or remove it")
        groups = {photo: key(group) for photo, (group,) in rows.items()} | groups
    return [groups.get(photo.absolute()) for photo in photos]


def read_patients(folder: Path, task: str, photos: Sequence[Path]) -> list[str | None]:
    """As `read_groups`, but the patient column of a classifier's labels.csv comes first."""
    tables = tables_of(folder.absolute(), LABELS_NAME) if task == CLASSIFICATION else []
    named = {photo: row[2] for table in tables[:1] for photo, row in read_labels(table, []).items()}
    pairs = zip(photos, read_groups(folder, photos), strict=True)
    return [named.get(photo.absolute()) or group for photo, group in pairs]


def read_labels(table: Path, problems: list[str]) -> dict[Path, tuple[str, str, str]]:
    """The label, site and patient by each photo's absolute path. The last two may be blank."""
    rows = _by_photo(table, ("label",), ("site", "patient"), problems)
    labels, sites = (usual_spellings(row[column] for row in rows.values()) for column in (0, 1))
    return {
        photo: (labels[key(label)], sites[key(site)], key(patient))
        for photo, (label, site, patient) in rows.items()
    }


def _by_photo(
    table: Path, columns: Sequence[str], optional: Sequence[str], problems: list[str]
) -> dict[Path, list[str]]:
    """Rows whose first column is blank are left out."""
    index = PhotoIndex.of(table.parent)
    rows: dict[Path, list[str]] = {}
    for line, (image, *cells) in read_table(table, ("image", *columns), optional):
        try:
            photo = index.find(image).absolute()
        except EdgeBayesError as error:
            problems.append(f"{table}: line {line}: {error}")
            continue
        if cells[0]:
            pairs = zip([*columns, *optional], rows.setdefault(photo, cells), cells, strict=True)
            problems += [
                f"{table}: line {line}: {image!r} already has another {column}"
                for column, first, second in pairs
                if key(first) != key(second)
            ]
    return rows
