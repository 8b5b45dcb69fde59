"""Choosing the photos that calibrate a model whose training edgebayes did not see."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from convert.photo_choice import MOST_HELD_OUT, ConversionPhotos, load_photos, spread
from edge_runtime import EdgeBayesError
from edge_runtime.data.dataset import Example, read_dataset
from edge_runtime.data.groups import Identity, find_overlap, group_photos, identify
from edge_runtime.data.options import DataOptions
from edge_runtime.data.tables import usual_spellings
from edge_runtime.files import set_hash


class Unseen(NamedTuple):
    """The photos for a conversion, and what the model file records about them."""

    photos: ConversionPhotos
    sites: list[str]
    digest: str
    """The hash of all the files of val/."""
    overlap: int
    """How many of those were left out, since train/ holds the same patient or picture."""


def choose_unseen(
    data: Path, size: int, task: str, labels: Sequence[str], data_options: DataOptions
) -> Unseen:
    """Take `data`'s val/ to calibrate on, and its train/ to show what ordinary photos look like.

    Without train/, every second patient serves each purpose. `labels` are a classifier's, or
    empty to take those of `data` in alphabetical order.
    """
    dataset = read_dataset(data, task, data_options)
    dataset.log_remarks()
    split = dataset.split("val")
    training = dataset.splits.get("train")
    if training is split:
        training = None
    unseen, fitted = split.checked(), training.checked() if training else []
    found, sites = _names([*fitted, *unseen], "label"), _names([*fitted, *unseen], "site")

    identities, trained_on = _identities(unseen), _identities(fitted)
    repeated = {each.photo for each in find_overlap(identities, trained_on, same_ids=True)}
    patients = group_photos(identities).numbers.tolist()
    kept = [index for index in range(len(unseen)) if index not in repeated]
    if training and repeated and len(kept) < 2:
        raise EdgeBayesError(
            f"{split.folder}: {len(repeated)} of its {len(unseen)} photos repeat a patient or a "
            f"picture of {training.folder}, which leaves too few to calibrate on. "
            "`edgebayes check` lists them"
        )
    if not training:
        fitted = [unseen[index] for index in kept if patients[index] % 2]
        kept = [index for index in kept if not patients[index] % 2]
    if min(len(fitted), len(kept)) < 2:
        raise EdgeBayesError(f"{data}: needs photos of at least four patients")

    kept = spread(kept, MOST_HELD_OUT)
    held_out, groups = [unseen[index] for index in kept], [patients[index] for index in kept]
    photos = load_photos(split.folder, task, fitted, held_out, groups, size, labels or found)
    return Unseen(photos, sites, set_hash(each.sha256 for each in identities), len(repeated))


def _identities(examples: Sequence[Example]) -> list[Identity]:
    return [identify(each.photo, each.patient, each.group) for each in examples]


def _names(examples: Sequence[Example], column: str) -> list[str]:
    spellings = usual_spellings(getattr(example, column) for example in examples)
    return sorted(filter(None, spellings.values()))
