"""The photos of one split, decoded as training sees them."""

import hashlib
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from tqdm import tqdm

from edge_runtime import EdgeBayesError
from edge_runtime.data.contradictions import (
    label_conflicts,
    lesion_label,
    looks_inverted,
    mostly_inverted,
)
from edge_runtime.data.dataset import Dataset, Example, Split, read_dataset
from edge_runtime.data.duplicates import Groups
from edge_runtime.data.formats.truth import Mask
from edge_runtime.data.groups import Grouping, Identity, group_photos, identify, link
from edge_runtime.data.options import DEFAULT_OPTIONS, DataOptions
from edge_runtime.errors import refuse
from edge_runtime.image.colour import CONVERTED
from edge_runtime.image.io import Photo, load_photo
from edge_runtime.model_file import CLASSIFICATION, SEGMENTATION
from train.data.pixel_store import PixelStore
from train.recipe import MIN_SIZE

MAX_LABELS = 200


@dataclass
class PhotoSet(ABC):
    """What both tasks know of a split's photos. Every list and store has an entry for each."""

    task: ClassVar[str]
    folder: Path
    data_options: DataOptions
    pixels: PixelStore
    """Each is (size, size, 3), exactly as the device would see the photo."""
    masks: PixelStore
    """Each is (size, size): how much of a pixel is lesion, 0 to 255. A classifier has none."""
    ignored: PixelStore
    """As `masks`, but how much of a pixel nobody labelled."""
    examples: list[Example] = field(default_factory=list)
    identities: list[Identity] = field(default_factory=list)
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
    def lesion_shares(self) -> NDArray[np.float64]:
        """The share of each photo that is lesion."""
        return np.array([mask.mean() / 255 for mask in self.masks])

    @cached_property
    def ignored_share(self) -> float:
        """The share of all pixels that nobody labelled."""
        return sum(float(mask.mean()) for mask in self.ignored) / 255 / len(self.examples)

    @cached_property
    def grouping(self) -> Grouping:
        return group_photos(self.identities)

    @property
    def groups(self) -> Groups:
        """A number for each photo, equal for those that must stay on one side of a split."""
        return self.grouping.numbers

    @cached_property
    def pixel_hashes(self) -> list[bytes]:
        """A hash of each photo's pixels, equal for exact copies."""
        return [hashlib.sha256(photo.data).digest() for photo in self.pixels]

    def digest(self) -> str:
        """Return a hash of all that training learns from. Runs store it, so it must not change."""
        return self._digest(self.examples)

    def earlier_digests(self) -> Iterator[str]:
        """Yield the digests that these photos have without their tables' patients or sites.

        Runs whose options lack `drawn_on` were trained with fewer columns read than are now.
        """
        blanks: list[dict[str, Any]] = [{"patient": ""}, {"site": ""}, {"patient": "", "site": ""}]
        for fields in blanks:
            yield self._digest([replace(example, **fields) for example in self.examples])

    def add(self, example: Example, photo: Photo) -> None:
        """Append one photo. If its annotation cannot be read, raise and append nothing."""
        self.identities.append(identify(example.photo, example.patient, example.group, photo))
        self.pixels.append(photo.pixels)
        self.examples.append(example)
        self.converted |= CONVERTED in photo.image.info

    @property
    @abstractmethod
    def classes(self) -> NDArray[np.intp]:
        """The class of each photo, by which splits are stratified."""

    @abstractmethod
    def class_name(self, index: int) -> str:
        """Return the name of one photo's class."""

    @abstractmethod
    def caption(self, index: int) -> str:
        """Return a few words on what one photo is labelled as."""

    @abstractmethod
    def describe(self) -> list[str]:
        """Return lines that sum up the labels."""

    @abstractmethod
    def strata(self) -> list[list[int]]:
        """Return lists of photos. An even sample of each list shows the set's range."""

    @abstractmethod
    def unlearnable(self) -> list[str]:
        """Return the reasons, if any, why no model can be trained on these photos."""

    def contradictions(self) -> list[str]:
        """Return the problems that show only once the photos and masks have been decoded."""
        return conflicts_among([self])

    def inverted(self) -> list[str]:
        """Return a line for each mask that looks inverted."""
        return []

    def _digest(self, examples: Sequence[Example]) -> str:
        stated = [each.group for each in examples], [each.patient for each in examples]
        groups = link(*stated, self.pixel_hashes).tolist()
        content = hashlib.sha256(repr((self.names, groups)).encode())
        for picture in self.pixels:
            content.update(picture.data)
        for part in self._target_bytes(examples):
            content.update(part)
        return content.hexdigest()

    @abstractmethod
    def _target_bytes(self, examples: Sequence[Example]) -> Iterator[bytes | memoryview]:
        """Yield the labels for `digest`."""


class SegmentationSet(PhotoSet):
    task = SEGMENTATION

    def add(self, example: Example, photo: Photo) -> None:
        lesion, ignored = example.truth(photo.size)
        super().add(example, photo)
        self.masks.append(_shares(lesion, len(photo.pixels)))
        self.ignored.append(_shares(ignored, len(photo.pixels)))

    @cached_property
    def classes(self) -> NDArray[np.intp]:
        """0 for a photo with a lesion, and 1 for a healthy one."""
        return (self.lesion_shares == 0).astype(np.intp)

    def class_name(self, index: int) -> str:
        return lesion_label(not self.classes[index])

    def caption(self, index: int) -> str:
        return "healthy" if self.classes[index] else f"lesion on {self.lesion_shares[index]:.2%}"

    def describe(self) -> list[str]:
        shares = self.lesion_shares[self.lesion_shares > 0]
        lines = [f"{len(shares)} with a lesion, {len(self.examples) - len(shares)} healthy"]
        if self.ignored_share:
            lines.append(f"{self.ignored_share:.1%} of all pixels are unlabelled, and are ignored")
        if len(shares):
            least, median, most = np.percentile(shares, [0, 50, 100])
            lines.append(f"lesions cover {least:.2%} to {most:.2%} of a photo, median {median:.2%}")
        return lines

    def strata(self) -> list[list[int]]:
        return [self.lesion_shares.argsort(kind="stable").tolist()]

    def unlearnable(self) -> list[str]:
        if self.classes.all():
            return [f"{self.folder}: every mask is empty, so there is nothing to learn"]
        return []

    def contradictions(self) -> list[str]:
        counts = len(self.inverted()), int(np.count_nonzero(self.lesion_shares))
        return super().contradictions() + mostly_inverted(self.folder, *counts, self.data_options)

    def inverted(self) -> list[str]:
        return self._inverted

    @cached_property
    def _inverted(self) -> list[str]:
        masks = zip(self.examples, self.masks, self.ignored, strict=True)
        return [
            f"{example.photo}: its lesion covers {share:.0%} of the photo's edge"
            for example, mask, ignored in masks
            if (share := looks_inverted(mask / 255, ignored / 255))
        ]

    def _target_bytes(self, examples: Sequence[Example]) -> Iterator[bytes | memoryview]:
        for store in (self.masks, self.ignored) if self.ignored_share else (self.masks,):
            yield from (picture.data for picture in store)


class ClassificationSet(PhotoSet):
    task = CLASSIFICATION

    @cached_property
    def classes(self) -> NDArray[np.intp]:
        """Each photo's place in `labels`."""
        return np.searchsorted(self.labels, [example.label for example in self.examples])

    def class_name(self, index: int) -> str:
        return self.examples[index].label

    def caption(self, index: int) -> str:
        return ", ".join(filter(None, [self.examples[index].label, self.examples[index].site]))

    def describe(self) -> list[str]:
        counts = {"labels": Counter(example.label for example in self.examples)}
        if self.sites:
            counts["sites"] = Counter(example.site or "(blank)" for example in self.examples)
        return [
            f"{heading}: " + ", ".join(f"{name} {count}" for name, count in own.most_common())
            for heading, own in counts.items()
        ]

    def strata(self) -> list[list[int]]:
        return [np.flatnonzero(self.classes == each).tolist() for each in range(len(self.labels))]

    def unlearnable(self) -> list[str]:
        if len(self.labels) < 2:
            return [f"{self.folder}: every photo has the same label, so there is nothing to learn"]
        if len(self.labels) > MAX_LABELS:
            return [f"{self.folder}: has {len(self.labels)} labels, and the limit is {MAX_LABELS}"]
        return []

    def _target_bytes(self, examples: Sequence[Example]) -> Iterator[bytes | memoryview]:
        yield repr([(example.label, example.site) for example in examples]).encode()


PHOTO_SETS: dict[str, type[PhotoSet]] = {
    SEGMENTATION: SegmentationSet,
    CLASSIFICATION: ClassificationSet,
}


def load_photo_set(
    data: Path, size: int, task: str = SEGMENTATION, data_options: DataOptions = DEFAULT_OPTIONS
) -> PhotoSet:
    """Return the training photos of `data`, or raise one error for all that is wrong with them."""
    dataset = read_dataset(data, task, data_options)
    photos, problems = read_photo_set(dataset, dataset.split("train"), size)
    refuse(problems or photos.unlearnable())
    return photos


def read_photo_set(dataset: Dataset, split: Split, size: int) -> tuple[PhotoSet, list[str]]:
    """Return the photos of `split` that can be read, and all that is wrong with the split."""
    stores = PixelStore(size, size, 3), PixelStore(size, size), PixelStore(size, size)
    photos = PHOTO_SETS[dataset.task](split.folder, dataset.options, *stores)
    problems = list(split.problems)
    for example in tqdm(split.examples, "Reading photos", leave=False, disable=None):
        try:
            photos.add(example, load_photo(example.photo, size))
        except EdgeBayesError as error:
            problems.append(str(error))
    # Photos that did not pair may be unreadable as well.
    for path in sorted(set(split.photos) - {example.photo for example in split.examples}):
        try:
            load_photo(path, MIN_SIZE)
        except EdgeBayesError as error:
            problems.append(str(error))
    return photos, list(dict.fromkeys(problems + photos.contradictions()))


def conflicts_among(sets: Sequence[PhotoSet]) -> list[str]:
    """Return a line for each photo of `sets` that is labelled otherwise than its exact copy."""
    return label_conflicts(
        (example.photo, photos.pixel_hashes[index], photos.class_name(index))
        for photos in sets
        for index, example in enumerate(photos.examples)
    )


def _shares(mask: Mask | None, size: int) -> NDArray[np.uint8]:
    if mask is None:
        return np.zeros((size, size), np.uint8)
    return np.asarray(Image.fromarray(mask).convert("L").resize((size, size), Image.Resampling.BOX))
