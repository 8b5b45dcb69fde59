"""Finding the scored photos that the model has learned from, or whose patients it has."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from edge_runtime import EdgeBayesError
from edge_runtime.data.dataset import Dataset, Example, Split
from edge_runtime.data.fingerprint import Fingerprint, fingerprint, has_fingerprint
from edge_runtime.data.groups import Identity, find_overlap, identify
from edge_runtime.files import file_hash, set_hash
from edge_runtime.image.io import Photo

OWN_SET = "part of the training set"
UNCHECKED = "Overlap with training could not be ruled out"
ADVICE = "To check it, give --trained-on with the model's run folder or its training photos"


@dataclass(frozen=True)
class TrainingPhotos:
    """The photos that a model learned from or was calibrated on, from its run or its user."""

    identities: list[Identity]
    folder: Path
    complete: bool = True
    """Whether these are all of them."""


@dataclass(frozen=True)
class TrainingOverlap:
    reasons: dict[int, str]
    """Why each overlapping photo, given by its index, overlaps."""
    complete: bool
    """Whether the scored photos were compared with all that the model learned from."""
    note: str = ""
    """What could not be checked."""

    @property
    def count(self) -> int | None:
        """The number of overlapping photos, or None if finding none proves nothing."""
        return len(self.reasons) if self.reasons or self.complete else None


def identify_example(example: Example, photo: Photo | None = None) -> Identity:
    return identify(example.photo, example.patient, example.group, photo)


def identify_split(split: Split) -> dict[Path, Identity]:
    """Return the identity of each photo that can be read, whether or not it has a label."""
    examples, identities = {example.photo: example for example in split.examples}, {}
    for path in split.photos:
        with suppress(EdgeBayesError):  # No model has learned from an unreadable photo.
            example = examples.get(path)
            identities[path] = identify_example(example) if example else identify(path)
    return identities


def could_be_all(photos: Sequence[Identity], training: dict[str, Any]) -> bool:
    """Return whether the model file's `training` allows that it learned from `photos` alone."""
    stored = training.get("fingerprint")
    if _learned_elsewhere(training):
        return False
    return not stored or len(photos) > stored["photos"] or has_fingerprint(photos, stored)


def overlap_with_known(
    scored: Sequence[Identity], dataset: Dataset, training: TrainingPhotos
) -> TrainingOverlap:
    """Compare the scored photos with training photos that are known.

    Other data sets number their patients anew, so ids count only if DATA holds training photos.
    """
    hashes = {photo.sha256 for photo in training.identities}
    paths = (path for split in dataset.splits.values() for path in split.photos)
    same = training.folder.resolve().is_relative_to(dataset.root.resolve()) or any(
        path.is_file() and file_hash(path) in hashes for path in paths
    )
    reasons = _reasons(scored, training.identities, same)
    if not training.complete:
        note = f"{UNCHECKED}. The model learned from photos besides those it was compared with"
        return TrainingOverlap(reasons, complete=False, note=note)
    ids = {photo.patient or photo.group for photo in training.identities} - {""}
    alike = sum((p.patient or p.group) in ids for i, p in enumerate(scored) if i not in reasons)
    if same or not alike:
        return TrainingOverlap(reasons, complete=True)
    note = (
        f"{alike} of the scored photos have a patient id that training also used. Ids of another "
        "data set count as other patients; if they are the same, put these photos beside train/"
    )
    return TrainingOverlap(reasons, complete=True, note=note)


def overlap_with_unknown(
    scored: dict[Path, Identity], dataset: Dataset, split: Split, training: dict[str, Any]
) -> TrainingOverlap:
    """Look for a model's training photos in DATA, and compare the scored photos with them.

    `training` is what the model file says of its training. That names no photo, so the training
    set can be recognised only as a whole. A train/ is taken to be it in any case.
    """
    seen: list[Identity] = []
    complete = False
    for each in dataset.splits.values():
        photos = scored if each is split else identify_split(each)
        recognised, certain = _recognise(photos, training)
        if each.name == "train" and not (certain and training.get("fingerprint")):
            recognised = list(photos.values())
            # Files from before fingerprints hold only the number of photos.
            certain |= not training.get("fingerprint") and training.get("photos") == len(photos)
        seen += recognised
        # A split whose labels cannot be read may state patients that we do not see.
        complete |= certain and len(each.examples) >= len(recognised)
    if "calibrated_on" in training:  # A user's own model, which learned from other photos too.
        complete &= "train" in dataset.splits
    complete &= not _learned_elsewhere(training)
    reasons = _reasons(list(scored.values()), seen, same_data=True)
    own = {id(photo) for photo in seen}
    reasons |= {i: OWN_SET for i, photo in enumerate(scored.values()) if id(photo) in own}
    if complete or len(reasons) == len(scored):
        return TrainingOverlap(reasons, complete=True)
    if seen:
        cause = "DATA's training photos are not all those that the model learned from"
    elif not training.get("fingerprint") and training.get("photos") == len(scored):
        cause = "These may be the model's training photos, since they are exactly as many"
    else:
        cause = "A model file names none of its training photos"
    note = f"{UNCHECKED}. {cause}. {ADVICE}"
    return TrainingOverlap(reasons, complete=False, note=note)


def _learned_elsewhere(training: dict[str, Any]) -> bool:
    """Return whether the model also learned from photos that its fingerprint does not cover."""
    return bool(training.get("continued") or training.get("unlabelled_photos"))


def _recognise(
    photos: dict[Path, Identity], training: dict[str, Any]
) -> tuple[list[Identity], bool]:
    """Return those of `photos` that form the model's own set, and whether that is certain."""
    every = list(photos.values())
    if training.get("calibrated_on") == set_hash(photo.sha256 for photo in every):
        return every, True
    stored: Fingerprint | None = training.get("fingerprint")
    if not stored or len(every) < stored["photos"]:
        return [], False
    if has_fingerprint(every, stored):
        return every, True
    parts = [
        part for part in _likely_parts(photos, stored["photos"]) if has_fingerprint(part, stored)
    ]
    exact = [part for part in parts if fingerprint(part)["files"] == stored["files"]]
    # A part that only looks like the set may lack a few of its photos.
    return (exact[0], True) if exact else ([photo for part in parts for photo in part], False)


def _likely_parts(photos: dict[Path, Identity], count: int) -> Iterator[list[Identity]]:
    """Yield the parts that a folder may have had when it held only `count` photos."""
    by_name, by_folder = sorted(photos), defaultdict(list)
    for path in by_name:
        by_folder[path.parent].append(path)
    oldest = sorted(sorted(by_name, key=lambda path: path.stat().st_mtime_ns)[:count])
    for part in (oldest, by_name[:count], by_name[-count:], *by_folder.values()):
        yield [photos[path] for path in part]


def _reasons(
    scored: Sequence[Identity], seen: Sequence[Identity], same_data: bool
) -> dict[int, str]:
    if not seen:
        return {}
    overlaps = find_overlap(scored, seen, same_ids=same_data, same_names=same_data)
    return {overlap.photo: overlap.reason.value for overlap in overlaps}
