"""Choosing the photos that a conversion learns from and those that it is judged on."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from convert.run_folder import Run
from edge_runtime import EdgeBayesError
from edge_runtime.data.dataset import Example, Split, read_dataset
from edge_runtime.data.formats.truth import GroundTruth, Mask
from edge_runtime.data.options import DataOptions
from edge_runtime.errors import refuse
from edge_runtime.files import file_hash
from edge_runtime.image.io import load_photo
from edge_runtime.model_file import CLASSIFICATION, SEGMENTATION
from edge_runtime.names import key

MOST_FITTED, MOST_HELD_OUT = 500, 1000
MOST_MASK_SIDE = 1024  # True masks are kept in memory, and the network sees no finer than this.

T = TypeVar("T")


@dataclass(frozen=True)
class ConversionPhotos:
    """The photos of one conversion, as the network sees them."""

    fitted: NDArray[np.uint8]
    """(N, size, size, 3). These set the int8 ranges and the out-of-distribution score."""
    held_out: NDArray[np.uint8]
    """(M, size, size, 3), which the model was not trained on. These check and calibrate it."""
    patients: list[int]
    """A number for each held-out photo, which is equal for the photos of one patient."""
    truth: list[GroundTruth] = field(default_factory=list)
    """For a segmenter, the held-out photos' masks, each in its photo's own proportions."""
    labels: Sequence[str] = ()
    """For a classifier, its labels in the order of its logits."""
    classes: list[int] = field(default_factory=list)
    """For a classifier, the held-out photos' places in `labels`."""

    @property
    def task(self) -> str:
        return CLASSIFICATION if self.labels else SEGMENTATION

    @property
    def size(self) -> int:
        return self.fitted.shape[1]


def choose_photos(
    run: Run, data: Path | None, size: int, most: int = MOST_HELD_OUT
) -> ConversionPhotos:
    """Split the run's photos as training did. `data` is where they are now, if they have moved."""
    if data is None and not Path(run.data).exists():
        raise EdgeBayesError(f"{run.data}: the run's photos are no longer here; give --data DATA")
    split = _training_split(run, data or Path(run.data))
    folder, examples = split.folder, {example.name: example for example in split.examples}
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
    return load_photos(folder, run.task, fitted, chosen, patients, size, run.labels)


def load_photos(
    folder: Path,
    task: str,
    fitted: Sequence[Example],
    held_out: Sequence[Example],
    patients: list[int],
    size: int,
    labels: Sequence[str],
) -> ConversionPhotos:
    """Decode the chosen photos of `folder`, with the held-out ones' labels or masks."""
    typical = _pixels(spread(fitted, MOST_FITTED), size)
    if task == CLASSIFICATION:
        classes = _classes(folder, held_out, labels)
        return ConversionPhotos(typical, _pixels(held_out, size), patients, [], labels, classes)
    squares, truth = zip(*(_with_truth(example, size) for example in held_out), strict=True)
    if not any(each.lesion.any() for each in truth):
        raise EdgeBayesError(f"{folder}: the held-out photos' masks show no lesion")
    return ConversionPhotos(typical, np.stack(squares), patients, list(truth))


def spread(items: Sequence[T] | NDArray[Any], count: int) -> list[T]:
    """Return up to `count` of `items`, evenly spaced."""
    places = np.linspace(0, len(items) - 1, min(count, len(items))).round().astype(int)
    return [items[place] for place in places]


def _training_split(run: Run, data: Path) -> Split:
    """Return the split that the run was trained on.

    Its problems are not raised, so that a check that is newer than the run cannot lock it out.
    """
    options = DataOptions.from_run(run.data_options)

    def read(splits: bool) -> Split:
        return read_dataset(data, run.task, options, splits=splits).split("train")

    # Older runs read images/train/ as a mere subfolder, and passed over lists of splits.
    for splits in (True, False):
        with suppress(EdgeBayesError):
            split = read(splits)
            if run.held_out.keys() <= {example.name for example in split.examples}:
                return split
    split = read(splits=True)
    refuse(split.problems)
    return split


def _pixels(examples: Sequence[Example], size: int) -> NDArray[np.uint8]:
    return np.stack([load_photo(example.photo, size).pixels for example in examples])


def _classes(folder: Path, examples: Sequence[Example], labels: Sequence[str]) -> list[int]:
    places = {key(label): place for place, label in enumerate(labels)}
    if unknown := sorted({each.label for each in examples if key(each.label) not in places}):
        raise EdgeBayesError(f"{folder}: the model has no label {', '.join(unknown)}")
    return [places[key(example.label)] for example in examples]


def _with_truth(example: Example, size: int) -> tuple[NDArray[np.uint8], GroundTruth]:
    photo = load_photo(example.photo, size)
    lesion, ignored = example.truth(photo.size)
    truth = GroundTruth(_reduced(lesion), None if ignored is None else _reduced(ignored))
    return photo.pixels, truth


def _reduced(mask: Mask) -> Mask:
    small = Image.fromarray(mask)
    small.thumbnail((MOST_MASK_SIDE,) * 2, Image.Resampling.NEAREST, reducing_gap=None)
    return np.asarray(small)
