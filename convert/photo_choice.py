"""Choosing the photos that a conversion learns from and those that it is judged on."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from convert.run_folder import Run
from edge_runtime import EdgeBayesError
from edge_runtime.data.dataset import Example, list_examples
from edge_runtime.data.formats.truth import GroundTruth, Mask
from edge_runtime.data.groups import link, near_duplicates, perceptual_hash
from edge_runtime.data.layout import find_split, list_splits
from edge_runtime.data.options import DataOptions
from edge_runtime.data.photo_tables import read_patients, usual_spellings
from edge_runtime.data.sessions import with_sessions
from edge_runtime.files import file_hash, set_hash
from edge_runtime.image.io import load_photo
from edge_runtime.model_file import CLASSIFICATION, SEGMENTATION
from edge_runtime.names import key

MOST_FITTED, MOST_HELD_OUT = 500, 1000
MOST_MASK_SIDE = 1024  # True masks are kept in memory, and the network sees no finer than this.

T = TypeVar("T")


@dataclass(frozen=True)
class ConversionPhotos:
    fitted: NDArray[np.uint8]
    """(N, size, size, 3). These set the int8 ranges and say what is familiar."""
    held_out: NDArray[np.uint8]
    """(M, size, size, 3), which the model was not trained on. These check and calibrate it."""
    patients: list[int]
    """Equal for the held-out photos of one patient."""
    truth: list[GroundTruth] = field(default_factory=list)
    """For a segmenter, the held-out photos' masks, each in its photo's own proportions."""
    labels: Sequence[str] = ()
    """A classifier's, in the order of its logits."""
    classes: list[int] = field(default_factory=list)
    """The held-out photos' places in `labels`."""


def choose_photos(
    run: Run, data: Path | None, size: int, most: int = MOST_HELD_OUT
) -> ConversionPhotos:
    """Split the run's photos as training did. `data` is where they are now, if they have moved."""
    if data is None and not Path(run.data).exists():
        raise EdgeBayesError(f"{run.data}: the run's photos are no longer here; give --data DATA")
    folder = data or Path(run.data)
    if data and (list_splits(data) or not data.is_dir()):
        folder = find_split(data, "train")
    if data and run.format_version < 3 and folder.parent.name == "images":
        folder = data  # These formats read images/train/ as a subfolder, and not as a split.
    examples = {
        example.name: example
        for example in list_examples(folder, run.task, DataOptions(**run.data_options))
    }
    for name, saved in run.held_out.items():
        if name not in examples or file_hash(examples[name].photo) != saved["sha256"]:
            raise EdgeBayesError(
                f"{folder}: the held-out photo {name} is missing or has changed; "
                "give --data with the photos that the run was trained on"
            )
    others = sorted(examples.keys() - {*run.held_out, *run.left_out})
    if not others:
        raise EdgeBayesError(f"{folder}: lacks the photos that the run was trained on")
    chosen = [examples[name] for name in spread(list(run.held_out), most)]
    patients = [run.held_out[example.name]["group"] for example in chosen]
    fitted = [examples[name] for name in spread(others, most)]
    return load_photos(folder, fitted, chosen, patients, size, run.labels)


class Unseen(NamedTuple):
    photos: ConversionPhotos
    sites: list[str]
    digest: str
    """Of the files of val/."""
    overlap: int
    """How many of those were left out, since train/ holds the same patient or picture."""


def choose_unseen(
    data: Path, size: int, classifier: bool, labels: Sequence[str], data_options: DataOptions
) -> Unseen:
    """For a user's own model: `data`'s val/ calibrates it, and train/ shows what is familiar.

    Without train/, every second patient does that.
    """
    task, folder = CLASSIFICATION if classifier else SEGMENTATION, find_split(data, "val")
    training = list_splits(data).get("train")
    unseen = list_examples(folder, task, data_options)
    fitted = list_examples(training, task, data_options) if training else []
    files = [example.photo for example in [*unseen, *fitted]]
    named = read_patients(folder, task, files[: len(unseen)])
    named += read_patients(training, task, files[len(unseen) :]) if training else []
    hashes = list(map(file_hash, files))
    alike = near_duplicates(
        np.stack([perceptual_hash(load_photo(file, size).square) for file in files])
    )
    groups = link(with_sessions(named, files), hashes, alike.tolist()).tolist()
    trained = set(groups[len(unseen) :])
    pairs = [pair for pair in zip(unseen, groups, strict=False) if pair[1] not in trained]
    overlap = len(unseen) - len(pairs)
    if overlap and len(pairs) < 2:
        raise EdgeBayesError(
            f"{folder}: {overlap} of its {len(unseen)} photos repeat a patient or a picture of "
            f"{training}, which leaves too few to calibrate on. `edgebayes check` lists them"
        )
    if not training:
        fitted = [example for example, patient in pairs if patient % 2]
        pairs = [pair for pair in pairs if not pair[1] % 2]
    if min(len(fitted), len(pairs)) < 2:
        raise EdgeBayesError(f"{data}: needs photos of at least four patients")
    held_out, patients = zip(*spread(pairs, MOST_HELD_OUT), strict=True)
    found, sites = (
        sorted(
            filter(None, usual_spellings(getattr(e, column) for e in [*fitted, *unseen]).values())
        )
        for column in ("label", "site")
    )
    photos = load_photos(
        folder, fitted, held_out, list(patients), size, (labels or found) if classifier else ()
    )
    return Unseen(photos, sites, set_hash(hashes[: len(unseen)]), overlap)


def load_photos(
    folder: Path,
    fitted: Sequence[Example],
    held_out: Sequence[Example],
    patients: list[int],
    size: int,
    labels: Sequence[str],
) -> ConversionPhotos:
    """`labels` is empty for a segmenter."""
    typical = np.stack(
        [load_photo(each.photo, size).pixels for each in spread(fitted, MOST_FITTED)]
    )
    if labels:
        pixels = np.stack([load_photo(example.photo, size).pixels for example in held_out])
        places = {key(label): place for place, label in enumerate(labels)}
        if unknown := sorted({each.label for each in held_out if key(each.label) not in places}):
            raise EdgeBayesError(f"{folder}: the model has no label {', '.join(unknown)}")
        classes = [places[key(example.label)] for example in held_out]
        return ConversionPhotos(typical, pixels, patients, labels=labels, classes=classes)
    squares, truth = zip(*(_load(example, size) for example in held_out), strict=True)
    if not any(each.lesion.any() for each in truth):
        raise EdgeBayesError(f"{folder}: the held-out photos' masks show no lesion")
    return ConversionPhotos(typical, np.stack(squares), patients, list(truth))


def spread(items: Sequence[T], count: int) -> list[T]:
    """Up to `count` of `items`, evenly spaced."""
    places = np.linspace(0, len(items) - 1, min(count, len(items))).round().astype(int)
    return [items[place] for place in places]


def _load(example: Example, size: int) -> tuple[NDArray[np.uint8], GroundTruth]:
    photo = load_photo(example.photo, size)
    lesion, ignored = example.truth(photo.size)
    return photo.pixels, GroundTruth(
        _reduced(lesion), None if ignored is None else _reduced(ignored)
    )


def _reduced(mask: Mask) -> Mask:
    small = Image.fromarray(mask)
    small.thumbnail((MOST_MASK_SIDE,) * 2, Image.Resampling.NEAREST, reducing_gap=None)
    return np.asarray(small)
