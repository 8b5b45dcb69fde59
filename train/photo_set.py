"""The training photos in memory, and the slice of them that selects the best model."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from tqdm import tqdm

from edge_runtime import EdgeBayesError
from edge_runtime.dataset import Example, find_split, list_examples, refuse
from edge_runtime.groups import read_groups

HELD_OUT_SHARE, MAX_HELD_OUT = 0.15, 200


@dataclass(frozen=True)
class PhotoSet:
    folder: Path
    examples: list[Example]
    pixels: NDArray[np.uint8]
    """(N, size, size, 3), exactly as the device would see them."""
    masks: NDArray[np.uint8]
    """(N, size, size): how much of each pixel is lesion, from 0 to 255."""
    groups: NDArray[np.int32]
    """Equal for the photos of one patient, and for copies of one photo."""

    @cached_property
    def names(self) -> list[str]:
        return [example.name for example in self.examples]

    @property
    def with_lesion(self) -> NDArray[np.bool_]:
        return np.asarray(self.masks.any(axis=(1, 2)))

    def digest(self) -> str:
        content = hashlib.sha256(repr((self.names, self.groups.tolist())).encode())
        content.update(self.pixels.data)
        content.update(self.masks.data)
        return content.hexdigest()


def load_photo_set(data: Path, size: int) -> PhotoSet:
    """Read `data`'s training photos, or list all that cannot be read."""
    folder = find_split(data, "train")
    examples = list_examples(folder)
    patients = read_groups(folder, [example.photo for example in examples])
    pixels = np.empty((len(examples), size, size, 3), np.uint8)
    masks = np.empty((len(examples), size, size), np.uint8)
    problems = []
    for index, example in enumerate(tqdm(examples, "Reading photos", leave=False, disable=None)):
        try:
            photo, mask = example.load(size)
        except EdgeBayesError as error:
            problems.append(str(error))
            continue
        pixels[index] = photo.pixels
        shares = Image.fromarray(mask).convert("L").resize((size, size), Image.Resampling.BOX)
        masks[index] = np.asarray(shares)
    refuse(problems)
    if not masks.any():
        raise EdgeBayesError(
            f"{folder / 'masks'}: every mask is empty, so there is nothing to learn"
        )
    copies = [hashlib.sha256(photo.data).hexdigest() for photo in pixels]
    return PhotoSet(folder, examples, pixels, masks, _link(patients, copies))


def hold_out(photos: PhotoSet, used: NDArray[np.intp], seed: int) -> NDArray[np.bool_]:
    """Choose about 15% of the `used` photos, in whole groups, with and without lesions alike."""
    group_of = np.unique(photos.groups[used], return_inverse=True)[1]
    sizes = np.bincount(group_of)
    with_lesion = np.bincount(group_of, photos.with_lesion[used]) > 0
    if with_lesion.sum() < 2:
        raise EdgeBayesError(
            f"{photos.folder}: needs lesions from at least two patients (or two different "
            "photos): one to learn from, one to select the model"
        )
    share = min(HELD_OUT_SHARE, MAX_HELD_OUT / len(used))
    order = np.random.default_rng(seed).permutation(len(sizes))
    chosen = []
    for lesion in (True, False):
        groups = order[with_lesion[order] == lesion]
        room = round(share * sizes[groups].sum())
        if lesion:
            room = max(room, sizes[groups].min())
        for group in groups:
            if sizes[group] <= room:
                chosen.append(group)
                room -= sizes[group]
    return np.isin(group_of, chosen)


def _link(*labellings: Sequence[str | None]) -> NDArray[np.int32]:
    """Number the photos so that any two which share a label, even through others, are equal."""
    count = len(labellings[0])
    pairs = [(index, index) for index in range(count)]
    for labels in labellings:
        first: dict[str, int] = {}
        pairs += [(i, first.setdefault(label, i)) for i, label in enumerate(labels) if label]
    links = coo_array((np.ones(len(pairs)), np.transpose(pairs)), shape=(count, count))
    return connected_components(links, directed=False)[1]
