"""The photos that nobody has labelled, and which of them training may use."""

import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm

from edge_runtime import EdgeBayesError
from edge_runtime.data.dataset import read_unlabelled
from edge_runtime.data.groups import Identity, Reason, find_overlap, identify
from edge_runtime.data.options import DataOptions
from edge_runtime.errors import refuse
from edge_runtime.image.io import load_photo
from train.data.pixel_store import PixelStore

log = logging.getLogger("edgebayes")


@dataclass(frozen=True)
class UnlabelledPhotos:
    pixels: PixelStore
    identities: list[Identity]

    def digest(self) -> str:
        return hashlib.sha256(
            " ".join(each.sha256 for each in self.identities).encode()
        ).hexdigest()


def load_unlabelled(folders: Sequence[Path], size: int, options: DataOptions) -> UnlabelledPhotos:
    """Read each distinct photo in `folders`, or list all that cannot be read."""
    photos, seen, problems = UnlabelledPhotos(PixelStore(size, size, 3), []), set(), []
    examples = [example for folder in folders for example in read_unlabelled(folder, options)]
    for example in tqdm(examples, "Reading unlabelled photos", leave=False, disable=None):
        try:
            photo = load_photo(example.photo, size)
        except EdgeBayesError as error:
            problems.append(str(error))
            continue
        identity = identify(example.photo, example.patient, example.group, photo)
        if (distinct := (identity.sha256, identity.patient, identity.group)) not in seen:
            seen.add(distinct)
            photos.pixels.append(photo.pixels)
            photos.identities.append(identity)
    refuse(problems)
    return photos


def usable(
    photos: UnlabelledPhotos, fitted: Sequence[Identity], unseen: Sequence[Identity]
) -> UnlabelledPhotos:
    """Drop the photos that belong with any that must stay `unseen`, or that copy a `fitted` one.

    An id is taken to mean the same patient in both sets: at worst, that drops a photo too many.
    """
    leaking = {each.photo for each in find_overlap(photos.identities, unseen, same_ids=True)}
    labelled = {
        each.photo
        for each in find_overlap(photos.identities, fitted, same_ids=True)
        if each.reason in (Reason.COPY, Reason.NEAR_DUPLICATE) and each.photo not in leaking
    }
    kept = UnlabelledPhotos(PixelStore(*photos.pixels.shape), [])
    for index, identity in enumerate(photos.identities):
        if index not in leaking and index not in labelled:
            kept.pixels.append(photos.pixels[index])
            kept.identities.append(identity)
    log.info(
        "Using %d of %d unlabelled photos: %d already have a label, and %d show a patient who is "
        "held out or kept for testing",
        *map(len, (kept.identities, photos.identities, labelled, leaking)),
    )
    return kept
