"""The photos of one split as training sees them, and the slice that selects the best model."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from tqdm import tqdm

from edge_runtime import EdgeBayesError
from edge_runtime.data.dataset import Example, gather_examples
from edge_runtime.data.formats.truth import Mask
from edge_runtime.data.groups import (
    Groups,
    PerceptualHashes,
    link,
    near_duplicates,
    perceptual_hash,
)
from edge_runtime.data.layout import find_split, split_photos
from edge_runtime.data.options import DEFAULT_OPTIONS, DataOptions
from edge_runtime.data.photo_tables import read_groups
from edge_runtime.data.sessions import Shot, capture_sessions, read_shot
from edge_runtime.errors import refuse
from edge_runtime.image.colour import CONVERTED
from edge_runtime.image.io import load_photo
from edge_runtime.model_file import CLASSIFICATION, SEGMENTATION
from train.data.pixel_store import PixelStore
from train.recipe import MIN_SIZE

MAX_LABELS = 200


@dataclass
class PhotoSet:
    folder: Path
    task: str
    pixels: PixelStore
    """Each (size, size, 3), exactly as the device would see it."""
    masks: PixelStore
    """Each (size, size): how much of each pixel is lesion, 0 to 255. Empty for classification."""
    data_options: DataOptions
    ignored: PixelStore
    """As `masks`: how much of each pixel nobody labelled."""
    examples: list[Example] = field(default_factory=list)
    perceptual_hashes: list[PerceptualHashes] = field(default_factory=list)
    shots: list[Shot | None] = field(default_factory=list)
    """None for a photo whose patient is known."""
    listed_groups: list[str | None] = field(default_factory=list)
    """From groups.csv."""
    converted: bool = False
    """Whether a colour profile changed any photo."""

    @cached_property
    def names(self) -> list[str]:
        return [example.name for example in self.examples]

    @cached_property
    def labels(self) -> list[str]:
        return sorted({example.label for example in self.examples})

    @cached_property
    def sites(self) -> list[str]:
        return sorted({example.site for example in self.examples} - {""})

    @cached_property
    def patients(self) -> list[str | None]:
        """As the user's tables name them."""
        pairs = zip(self.examples, self.listed_groups, strict=True)
        return [example.patient or group for example, group in pairs]

    @cached_property
    def lesion_shares(self) -> NDArray[np.float64]:
        return np.array([mask.mean() / 255 for mask in self.masks])

    @cached_property
    def ignored_share(self) -> float:
        return sum(float(mask.mean()) for mask in self.ignored) / 255 / len(self.examples)

    @cached_property
    def classes(self) -> NDArray[np.intp]:
        """Each photo's place in `labels`; for segmentation, 0 with a lesion and 1 without."""
        if self.task == SEGMENTATION:
            return (self.lesion_shares == 0).astype(np.intp)
        return np.searchsorted(self.labels, [example.label for example in self.examples])

    @cached_property
    def capture_sessions(self) -> list[str | None]:
        """Of the photos without a patient."""
        return capture_sessions(self.shots)

    @cached_property
    def duplicates(self) -> Groups:
        return link(self._copies, near_duplicates(np.stack(self.perceptual_hashes)).tolist())

    @cached_property
    def groups(self) -> Groups:
        """Equal for the photos of one patient or one visit, and for near-duplicates."""
        return link(self._stated.tolist(), self.capture_sessions, self.duplicates.tolist())

    def digest(self) -> str:
        content = hashlib.sha256(repr((self.names, self._stated.tolist())).encode())
        for store in [self.pixels, self.masks, self.ignored][: 3 if self.ignored_share else 2]:
            for picture in store:
                content.update(picture.data)
        if self.task == CLASSIFICATION:
            content.update(repr([(each.label, each.site) for each in self.examples]).encode())
        return content.hexdigest()

    @cached_property
    def _copies(self) -> list[bytes]:
        return [hashlib.sha256(photo.data).digest() for photo in self.pixels]

    @cached_property
    def _stated(self) -> Groups:
        """The groups that take no judgement."""
        return link(self.listed_groups, [each.patient for each in self.examples], self._copies)


def load_photo_set(
    data: Path, size: int, task: str = SEGMENTATION, data_options: DataOptions = DEFAULT_OPTIONS
) -> PhotoSet:
    """Read `data`'s training photos, or list all that is wrong with them."""
    problems: list[str] = []
    photos = read_photo_set(find_split(data, "train"), size, task, data_options, problems)
    refuse(problems or unlearnable(photos))
    return photos


def read_photo_set(
    folder: Path, size: int, task: str, data_options: DataOptions, problems: list[str]
) -> PhotoSet:
    """The photos that can be read. What is wrong with the others is added to `problems`."""
    photos = PhotoSet(
        folder,
        task,
        PixelStore(size, size, 3),
        PixelStore(size, size),
        data_options,
        PixelStore(size, size),
    )
    examples = []
    try:
        examples = gather_examples(folder, task, data_options, problems)
        groups = read_groups(folder, [example.photo for example in examples])
    except EdgeBayesError as error:
        problems += [line for line in error.all_problems or [str(error)] if line not in problems]
        groups = [None] * len(examples)
    progress = tqdm(examples, "Reading photos", leave=False, disable=None)
    for example, group in zip(progress, groups, strict=True):
        try:
            photo = load_photo(example.photo, size)
            if task == SEGMENTATION:
                lesion, ignored = example.truth(photo.size)
                photos.masks.append(_shares(lesion, size))
                photos.ignored.append(_shares(ignored, size))
        except EdgeBayesError as error:
            problems.append(str(error))
            continue
        photos.pixels.append(photo.pixels)
        photos.examples.append(example)
        photos.perceptual_hashes.append(perceptual_hash(photo.square))
        photos.shots.append(None if example.patient or group else read_shot(example.photo))
        photos.converted |= CONVERTED in photo.image.info
        photos.listed_groups.append(group)
    if problems:  # Photos that did not pair may be unreadable as well.
        problems += _unreadable(folder, {example.photo for example in examples})
    return photos


def _unreadable(folder: Path, paired: set[Path]) -> Iterator[str]:
    with suppress(EdgeBayesError):
        for path in sorted(set(split_photos(folder.absolute())) - paired):
            try:
                load_photo(path, MIN_SIZE)
            except EdgeBayesError as error:
                yield str(error)


def _shares(mask: Mask | None, size: int) -> NDArray[np.uint8]:
    if mask is None:
        return np.zeros((size, size), np.uint8)
    return np.asarray(Image.fromarray(mask).convert("L").resize((size, size), Image.Resampling.BOX))


def unlearnable(photos: PhotoSet) -> list[str]:
    if photos.task == SEGMENTATION and photos.classes.all():
        return [f"{photos.folder}: every mask is empty, so there is nothing to learn"]
    if photos.task == CLASSIFICATION and len(photos.labels) < 2:
        return [f"{photos.folder}: every photo has the same label, so there is nothing to learn"]
    if len(photos.labels) > MAX_LABELS:
        return [f"{photos.folder}: has {len(photos.labels)} labels, and the limit is {MAX_LABELS}"]
    return []
