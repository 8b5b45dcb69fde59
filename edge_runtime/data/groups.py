"""Grouping photos by patient, so that no split has one patient on both sides.

Every command groups photos here: `identify` each photo, then `group_photos` within one set, or
`find_overlap` between two.
"""

import base64
import hashlib
import re
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edge_runtime.data.duplicates import (
    HASHED_SIDE,
    Groups,
    connected_components,
    hash_photo,
    near_duplicate_groups,
)
from edge_runtime.data.sessions import Shot, read_shot, session_neighbours
from edge_runtime.image.io import Photo, load_photo

__all__ = [
    "Grouping",
    "Groups",
    "Identity",
    "Overlap",
    "Reason",
    "find_overlap",
    "group_photos",
    "identify",
    "link",
]

FOUND_PREFIX = "found-"
ROBOFLOW_COPY = re.compile(r"(.+?)\.rf\.[0-9a-f]{32}", re.IGNORECASE)

Labelling = Sequence[Hashable]
"""A label for each photo. Equal labels join photos; None and "" join nothing."""


class Reason(StrEnum):
    """Why photos were joined, from the most direct evidence to the least."""

    COPY = "exact copy"
    NEAR_DUPLICATE = "near-duplicate"
    ROBOFLOW = "Roboflow name"
    PATIENT = "patient"
    GROUP = "groups.csv"
    SESSION = "camera and time"
    CHAIN = "other photos"


RELATIONS = {
    Reason.COPY: "is a copy of",
    Reason.NEAR_DUPLICATE: "is nearly the same as",
    Reason.ROBOFLOW: "is by its Roboflow name from the same photo as",
    Reason.PATIENT: "shows the same patient as",
    Reason.GROUP: "is in the same group as",
    Reason.SESSION: "was taken in the same capture session as",
    Reason.CHAIN: "is joined through other photos to",
}


@dataclass(frozen=True, slots=True)
class Identity:
    """All that grouping needs to know of a photo.

    It identifies the photo and its patient, so a run folder may store it but a model file may not.
    """

    file_name: str
    sha256: str
    perceptual_hash: bytes
    shot: Shot | None = None
    patient: str = ""
    """The patient that a table of labels states."""
    group: str = ""
    """The group that groups.csv states."""

    def to_json(self) -> dict[str, str]:
        """Return the identity as about 500 bytes of strings, which `from_json` reads."""
        content = {
            "file_name": self.file_name,
            "sha256": self.sha256,
            "perceptual_hash": base64.b64encode(self.perceptual_hash).decode(),
            "patient": self.patient,
            "group": self.group,
        }
        if self.shot:
            content |= {"camera": self.shot.camera, "time": self.shot.time.isoformat()}
        return content

    @classmethod
    def from_json(cls, content: dict[str, str]) -> "Identity":
        """Read what `to_json` returned. Damaged content raises KeyError or ValueError."""
        shot = None
        if "time" in content:
            shot = Shot(content["camera"], datetime.fromisoformat(content["time"]))
        return cls(
            file_name=content["file_name"],
            sha256=content["sha256"],
            perceptual_hash=base64.b64decode(content["perceptual_hash"], validate=True),
            shot=shot,
            patient=content["patient"],
            group=content["group"],
        )


@dataclass(frozen=True)
class Grouping:
    """The groups of one set of photos. Each field has an entry for each photo."""

    numbers: Groups
    """Equal for the photos of one group, and counted from 0 in order of appearance."""
    reasons: list[str]
    """The `Reason` that joins the photo to another, or "" if it stands alone."""
    names: list[str]
    """The group to write in groups-found.csv. A name from groups.csv is kept."""


class Overlap(NamedTuple):
    """A photo of one set that belongs with a photo of another. Both are given by their index."""

    photo: int
    other: int
    reason: Reason

    @property
    def relation(self) -> str:
        """The words to put between the two photos' names, such as "is a copy of"."""
        return RELATIONS[self.reason]


def identify(
    path: Path, patient: str | None = None, group: str | None = None, photo: Photo | None = None
) -> Identity:
    """Read the identity of the photo at `path`. Passing the loaded `photo` saves decoding it."""
    square = load_photo(photo or path, HASHED_SIDE).square
    content = path.read_bytes()
    sha256, shot = hashlib.sha256(content).hexdigest(), read_shot(content)
    return Identity(path.name, sha256, hash_photo(square), shot, patient or "", group or "")


def group_photos(photos: Sequence[Identity]) -> Grouping:
    """Join all photos that any `Reason` links, directly or through other photos."""
    stated = [bool(photo.patient or photo.group) for photo in photos]
    labellings = _labellings(photos, [0 if known else None for known in stated])
    numbers = link(*labellings.values())
    reasons = [""] * len(photos)
    for reason, labels in labellings.items():
        counts = Counter(labels)
        for index, label in enumerate(labels):
            if _joins(label) and counts[label] > 1 and not reasons[index]:
                reasons[index] = reason.value
    return Grouping(numbers, reasons, _group_names(photos, numbers.tolist()))


def find_overlap(
    photos: Sequence[Identity],
    others: Sequence[Identity],
    *,
    same_ids: bool,
    same_names: bool = True,
) -> list[Overlap]:
    """Return an `Overlap` for each of `photos` that belongs in a group with any of `others`.

    Args:
        same_ids: Whether a patient or group id means the same in both sets, as in the splits of
            one data set. Otherwise ids only join photos within their own set.
        same_names: The same for the source names of Roboflow's copies.
    """
    both, sides = [*photos, *others], [0] * len(photos) + [1] * len(others)
    id_scopes = [0] * len(both) if same_ids else sides
    # A group that `check` found in one set says nothing about the photos of the other.
    stated = [
        scope if photo.patient or (photo.group and not _was_found(photo.group)) else None
        for photo, scope in zip(both, id_scopes, strict=True)
    ]
    labellings = _labellings(both, stated)
    if not same_ids:
        for reason in (Reason.PATIENT, Reason.GROUP):
            labellings[reason] = _scoped(labellings[reason], sides)
    if not same_names:
        labellings[Reason.ROBOFLOW] = _scoped(labellings[Reason.ROBOFLOW], sides)
    labellings[Reason.CHAIN] = link(*labellings.values()).tolist()

    found: dict[int, Overlap] = {}
    for reason, labels in labellings.items():
        theirs = {label: i for i, label in enumerate(labels[len(photos) :]) if _joins(label)}
        for index, label in enumerate(labels[: len(photos)]):
            if label in theirs:
                found.setdefault(index, Overlap(index, theirs[label], reason))
    return sorted(found.values())


def link(*labellings: Labelling) -> Groups:
    """Number the photos so that any two which share a label, even through others, are equal."""
    starts, ends = [], []
    for labels in labellings:
        first: dict[Hashable, int] = {}
        for index, label in enumerate(labels):
            if _joins(label):
                starts.append(index)
                ends.append(first.setdefault(label, index))
    return connected_components(len(labellings[0]), starts, ends)


def _labellings(
    photos: Sequence[Identity], id_scopes: Sequence[int | None]
) -> dict[Reason, Labelling]:
    """Label the photos once for each reason.

    `id_scopes` is None for a photo whose patient is not stated, and equal for photos whose stated
    ids can be compared. Those ids overrule the clock, since patients may follow each other closely.
    """
    neighbours = [
        (first, second)
        for first, second in session_neighbours([photo.shot for photo in photos])
        if id_scopes[first] is None or id_scopes[first] != id_scopes[second]
    ]
    sessions = connected_components(len(photos), *np.reshape(neighbours, (-1, 2)).T)
    return {
        Reason.COPY: [photo.sha256 for photo in photos],
        Reason.NEAR_DUPLICATE: near_duplicate_groups([p.perceptual_hash for p in photos]).tolist(),
        Reason.ROBOFLOW: _roboflow_sources([photo.file_name for photo in photos]),
        # One split may state its patients in a table of labels, and another in groups.csv.
        Reason.PATIENT: _patients(photos),
        Reason.GROUP: [photo.group for photo in photos],
        Reason.SESSION: sessions.tolist(),
    }


def _patients(photos: Sequence[Identity]) -> list[str]:
    stated = {photo.patient for photo in photos}
    return [photo.patient or (photo.group if photo.group in stated else "") for photo in photos]


def _roboflow_sources(file_names: Sequence[str]) -> list[str]:
    """Name the source of each of Roboflow's copies, and of any original that lies among them.

    Roboflow exports the augmented copies of `a (1).jpg` as `a-1-_jpg.rf.<32 hex digits>.jpg`.
    """
    copies = [ROBOFLOW_COPY.match(name) for name in file_names]
    names = [
        re.sub(r"[\W_]+", "-", copy[1] if copy else name).strip("-").casefold()
        for name, copy in zip(file_names, copies, strict=True)
    ]
    copied = {name for name, copy in zip(names, copies, strict=True) if copy}
    return [name if name in copied else "" for name in names]


def _group_names(photos: Sequence[Identity], numbers: list[int]) -> list[str]:
    """Name new groups after a photo's hash, so that they meet no id of another split by chance."""
    names: dict[int, str] = {}
    for photo, number in zip(photos, numbers, strict=True):
        if photo.group:
            names.setdefault(number, photo.group)
    return [
        photo.group or names.setdefault(number, FOUND_PREFIX + photo.sha256[:12])
        for photo, number in zip(photos, numbers, strict=True)
    ]


def _was_found(group: str) -> bool:
    return group.startswith(FOUND_PREFIX)


def _scoped(labels: Labelling, scopes: Sequence[int]) -> Labelling:
    pairs = zip(labels, scopes, strict=True)
    return [(scope, label) if _joins(label) else None for label, scope in pairs]


def _joins(label: Hashable) -> bool:
    return label is not None and label != ""
