"""Recognising a whole set of photos again, without keeping anything that identifies one of them."""

import hashlib
from collections.abc import Sequence
from pathlib import PurePath
from typing import TypedDict

import numpy as np

from edge_runtime.data.duplicates import unit_patterns
from edge_runtime.data.groups import Identity
from edge_runtime.files import set_hash

BITS = 64
# Recompression changes a few bits, and other photos change about half of them.
MAX_CHANGED_BITS = 8


class Fingerprint(TypedDict):
    """What a model file may know of its training set. Its size does not grow with the set."""

    photos: int
    files: str
    """One SHA-256 of all the files, whatever their names and order."""
    pictures: str
    """One SimHash of all the pictures in the order of their names, which survives recompression."""


def fingerprint(photos: Sequence[Identity]) -> Fingerprint:
    """Return the fingerprint of the whole set."""
    ordered = sorted(photos, key=lambda photo: PurePath(photo.file_name).stem)
    projections = np.zeros(BITS)
    for place, pattern in enumerate(unit_patterns([photo.perceptual_hash for photo in ordered])):
        # Unlike numpy's generators, a hash gives the same signs in every release.
        noise = hashlib.shake_256(str(place).encode()).digest(BITS * pattern.size // 8)
        signs = 2.0 * np.unpackbits(np.frombuffer(noise, np.uint8)) - 1
        projections += signs.reshape(BITS, -1) @ pattern.ravel()
    return {
        "photos": len(photos),
        "files": set_hash(photo.sha256 for photo in photos),
        "pictures": np.packbits(projections > 0).tobytes().hex(),
    }


def has_fingerprint(photos: Sequence[Identity], stored: Fingerprint) -> bool:
    """Return whether `photos` are the stored set: moved, renamed, resized or recompressed."""
    if len(photos) != stored["photos"]:
        return False
    own = fingerprint(photos)
    changed = int(own["pictures"], 16) ^ int(stored["pictures"], 16)
    return own["files"] == stored["files"] or changed.bit_count() <= MAX_CHANGED_BITS
