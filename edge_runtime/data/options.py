"""What the user says about how to read a DATA folder."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, TypedDict, Unpack

from edge_runtime.errors import OptionError

DRAWN_ON = ("upright", "stored")
FOLDER_ROLES = ("photos", "masks", "classes", "patients", "unlabelled", "train", "val", "test")
NO_PATIENTS = (
    "none"  # As the folder of patients, it says that no folder or file is named after one.
)
COLUMN_ROLES = ("image", "label", "site", "patient", "split", "mask")


class DataKeywords(TypedDict, total=False):
    """The keywords of every function that reads DATA. `DataOptions` says what each means."""

    lesion: str | int | Sequence[str | int]
    ignore: str | int | Sequence[str | int]
    unannotated_healthy: bool
    drawn_on: str | None
    accept_drafts: bool
    folder: str | Sequence[str] | Mapping[str, str]
    column: str | Sequence[str] | Mapping[str, str]
    unused: str | Sequence[str]


@dataclass(frozen=True)
class DataOptions:
    """How to read DATA. A run stores these, so every field is plain JSON and has a default."""

    lesion: tuple[str, ...] = ()
    """The classes that are lesion. It may be empty where there is only one."""
    ignore: tuple[str, ...] = ()
    """The classes whose pixels are ignored. If it is empty, the format's unlabelled class is."""
    unannotated_healthy: bool = False
    """Whether a photo without an annotation is healthy."""
    drawn_on: str | None = None
    """Whether annotations were drawn on the "upright" photo or on its "stored" pixels."""
    accept_drafts: bool = False
    """Whether model-labelled draft outlines count as labels."""
    folder: tuple[str, ...] = ()
    """Each is ROLE=PATH, with one of `FOLDER_ROLES` and a path or pattern below DATA."""
    column: tuple[str, ...] = ()
    """Each is ROLE=NAME, with one of `COLUMN_ROLES` and the name of a table's column."""
    unused: tuple[str, ...] = ()
    """The files, folders and columns to leave out. Each may be a pattern with * and ?."""

    @classmethod
    def from_keywords(cls, **keywords: Unpack[DataKeywords]) -> "DataOptions":
        """Return the options that a caller gave. A bad value is a ValueError."""
        defaults = {field.name: field.default for field in fields(cls)}
        values: dict[str, Any] = {}
        for name, value in keywords.items():
            if name not in defaults:
                raise TypeError(f"unexpected keyword argument {name!r}")
            values[name] = _texts(value) if defaults[name] == () else value
        options = cls(**values)
        if options.drawn_on not in (None, *DRAWN_ON):
            raise OptionError(f"drawn_on must be upright or stored; got {options.drawn_on!r}")
        _require_roles("folder", options.folder, FOLDER_ROLES)
        _require_roles("column", options.column, COLUMN_ROLES)
        return options

    @classmethod
    def from_run(cls, stored: Mapping[str, Any]) -> "DataOptions":
        """Return the options that read a run's photos as its training read them."""
        keywords: Any = dict(stored)
        if "drawn_on" not in keywords:  # Runs that lack this key were read with these defaults.
            keywords |= {"unannotated_healthy": True, "drawn_on": "upright"}
        return cls.from_keywords(**keywords)

    def folders(self, role: str) -> list[str]:
        """Return the paths that the user gave for `role`."""
        return _with_role(self.folder, role)

    def columns(self, role: str) -> list[str]:
        """Return the names of the columns that the user gave for `role`."""
        return _with_role(self.column, role)


DEFAULT_OPTIONS = DataOptions()


def _texts(value: Any) -> tuple[str, ...]:
    if isinstance(value, Mapping):
        return tuple(f"{role}={name}" for role, names in value.items() for name in _texts(names))
    if isinstance(value, list | tuple):
        return tuple(map(str, value))
    return () if value is None else (str(value),)


def _require_roles(option: str, statements: Sequence[str], roles: Sequence[str]) -> None:
    for statement in statements:
        role, _, name = statement.partition("=")
        if role not in roles or not name:
            raise OptionError(
                f"{option} must be ROLE=NAME, where ROLE is one of {', '.join(roles)}; "
                f"got {statement!r}"
            )


def _with_role(statements: Sequence[str], role: str) -> list[str]:
    return [each.partition("=")[2] for each in statements if each.startswith(f"{role}=")]
