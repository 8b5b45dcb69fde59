"""Deciding what each column of a table of photos holds."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from edge_runtime.data.layout.vocabulary import (
    PERSON_WORD,
    SPLIT_WORDS,
    has_word,
    split_named,
    words,
)
from edge_runtime.data.options import COLUMN_ROLES, DataOptions
from edge_runtime.data.tables import as_flag
from edge_runtime.names import key

ID = r"(id|ids|no|nr|num|number|code|uid|key|name|identifier)"
# The names of each role's column, without spaces, punctuation or capitals.
NAMES = {
    "image": rf"(image|img|photo|picture|file|isic)s?({ID}|(file)?(path|name)?)|path|fname",
    "mask": r"(mask|segmentation)s?(path|file|filename|name)?|labelfile",
    "patient": rf"{ID}?({PERSON_WORD}){ID}?|(case|pat|pt|p|subj|video|sequence){ID}|mrn",
    "lesion": rf"(lesion|wound|polyp|visit|exam){ID}",
    "split": r"(data)?split",
    "label": r"(label|class|category|lesiontype)(s|name)?|dx|diagnosis|diagnostic|target|choice",
    "site": (
        r"(anatom|anatomic|anatomical|body|lesion|oral)?(site|location|locali[sz]ation|region)"
        r"(general|generalchallenge)?"
    ),
}
# A column with such a word may hold a role, so it stops the command while that role is unfilled.
HINTS = {
    "patient": rf"({PERSON_WORD}|case|group|paciente|patiente?n)s?",
    "split": r"split|partition|holdout|train|training|val|valid|validation|test",
    "site": r"site|location|locali[sz]ation|anatomy|anatomical",
}
# These describe a patient or a file, and so hold no role whatever other words go with them.
ATTRIBUTES = (
    r"age|sex|gender|weight|height|width|size|date|time|year|notes?|comments?|remarks?|source|url"
    r"|license|licence|attribution|copyright|camera|device|consent|smoker|smoking|history|result"
)
# These tell patients apart, though no word of theirs says so.
PERSONAL = r"(full|first|last|family|sur)?name|initials|[a-z]{1,3}id|nhs|ssn|dob"
CODE = r"[^\W\d]+[- ]?\d[-/\d]*|\d{5,}|\d{3,}/\d+"  # P01, OP-12-7, 88120 or 4411/23.
ID_ROLES = ("patient", "lesion", "group")
CELL_SPLITS = SPLIT_WORDS | {"dev": "val"}
# An id that on average repeats more often than this is a clinic's or a class's.
MOST_PHOTOS_OF_A_PATIENT = 50


@dataclass
class Columns:
    """The places of the columns that hold each role."""

    header: Sequence[str]
    roles: dict[str, list[int]] = field(default_factory=dict)
    one_hot: list[int] = field(default_factory=list)
    """A column for each label, of which each row marks one."""
    unused: list[int] = field(default_factory=list)
    unknown: list[int] = field(default_factory=list)
    """Those of `unused` that the user has not left out, and that are no known attribute."""
    doubts: dict[str, str] = field(default_factory=dict)
    """By role, why a column may hold it, and what to do."""


def role_named(name: str, options: DataOptions) -> str | None:
    """Return the role that a column's name gives it. What the user states comes first."""
    for stated in COLUMN_ROLES:
        if key(name) in map(key, options.columns(stated)):
            return stated
    compact = "".join(words(name))
    role = next((role for role, names in NAMES.items() if re.fullmatch(names, compact)), None)
    if role is None or is_left_out(name, options):
        return None
    return None if role not in ("image", "patient", "lesion") and options.columns(role) else role


def is_left_out(name: str, options: DataOptions) -> bool:
    """Return whether --unused names this column."""
    return any(fnmatchcase(key(name), key(pattern)) for pattern in options.unused)


def split_in(cell: str) -> str | None:
    """Return the split that a cell names."""
    return CELL_SPLITS.get(key(cell)) or split_named(cell)


def assign_columns(
    header: Sequence[str],
    cells: Sequence[Sequence[str]],
    images: Collection[int],
    options: DataOptions,
    *,
    groups: bool,
) -> Columns:
    """Give each column a role. `cells` holds each column's; `groups` is true for groups.csv."""
    columns = Columns(header)
    for place, name in enumerate(header):
        role, filled = role_named(name, options), set(cells[place]) - {""}
        if place in images or not (role or filled):
            continue
        left_out = not role and is_left_out(name, options)
        if groups and not left_out and re.fullmatch(f"group{ID}?", "".join(words(name))):
            role = "group"
        elif not left_out and not options.columns("split") and holds_splits(cells[place]):
            role = "split"
        if role and role != "image":
            columns.roles.setdefault(role, []).append(place)
            continue
        columns.unused.append(place)
        if not (role or left_out or any(re.fullmatch(ATTRIBUTES, word) for word in words(name))):
            columns.unknown.append(place)
    for role in ("label", "site", "split", "mask", "group"):
        _choose_one(columns, cells, role)
    if "label" not in columns.roles:
        _find_one_hot(columns, cells)
    _doubt_unknown(columns, cells)
    return columns


def holds_splits(cells: Sequence[str]) -> bool:
    """Return whether most of a column's filled cells name splits."""
    splits = {cell for cell in set(cells) if split_in(cell)}
    return sum(cell in splits for cell in cells) * 2 > sum(map(bool, cells))


def _choose_one(columns: Columns, cells: Sequence[Sequence[str]], role: str) -> None:
    """Keep one of several columns for a role: that of its very name, or any if they agree."""
    places = columns.roles.get(role, [])
    if len(places) < 2:
        return
    named = [place for place in places if key(columns.header[place]) == role]
    # Of a class's number and its name, the name says more.
    first = named[0] if named else min(places, key=lambda p: "".join(cells[p]).isdecimal())
    combined = len(set(zip(*(cells[place] for place in places), strict=True)))
    agree = all(len(set(cells[place])) == combined for place in places)
    if len(named) > 1:
        columns.doubts[role] = f"has two columns named {role}"
    elif not (named or agree):
        names = " and ".join(repr(columns.header[place]) for place in places)
        columns.doubts[role] = f"has the columns {names}; choose one with --column {role}=NAME"
    columns.roles[role] = [first]
    columns.unused += [place for place in places if place != first]


def _find_one_hot(columns: Columns, cells: Sequence[Sequence[str]]) -> None:
    def is_binary(place: int) -> bool:
        odd = {cell for cell in set(cells[place]) if cell and as_flag(cell) is None}
        return sum(cell in odd for cell in cells[place]) * 2 < len(cells[place])

    binary = [place for place in columns.unknown if columns.header[place] and is_binary(place)]
    if len(binary) < 2 or any(split_in(columns.header[place]) for place in binary):
        return
    rows = zip(*(cells[place] for place in binary), strict=True)
    marks = [sum(bool(as_flag(cell)) for cell in row) for row in rows]
    if marks.count(1) * 2 >= len(marks):
        columns.one_hot = binary
        columns.unused = [place for place in columns.unused if place not in binary]
        columns.unknown = [place for place in columns.unknown if place not in binary]


def _doubt_unknown(columns: Columns, cells: Sequence[Sequence[str]]) -> None:
    filled = set(columns.roles)
    if "group" in filled:
        filled.add("patient")
    for place in columns.unknown:
        name = columns.header[place]
        roles = [r for r, hint in HINTS.items() if any(re.fullmatch(hint, w) for w in words(name))]
        if has_word(NAMES["label"], name):  # As Fitzpatrick17k's three_partition_label is.
            roles = [role for role in roles if role != "split"]
        elif "lesion" not in filled and _is_repeated_id(name, cells[place]):
            roles.append("patient")
        for role in (role for role in roles if role not in filled):
            columns.doubts.setdefault(
                role,
                f"its column {name!r} may hold the {role}; give --column {role}={name!r} "
                f"if it does, or --unused {name!r}",
            )


def _is_repeated_id(name: str, cells: Sequence[str]) -> bool:
    """Return whether a column holds ids, by its name or by values such as P01, and repeats them."""
    own, filled = words(name), list(filter(None, cells))
    if any(re.fullmatch(NAMES["site"], word) for word in own):
        return False
    is_id = any(re.fullmatch(ID, word) and word != "name" for word in own)
    is_id = is_id or bool(re.fullmatch(PERSONAL, "".join(own)))
    is_id = is_id or all(re.fullmatch(CODE, cell) for cell in set(filled))
    return is_id and max(1, len(filled) / MOST_PHOTOS_OF_A_PATIENT) < len(set(filled)) < len(filled)
