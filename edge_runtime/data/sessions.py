"""Telling from EXIF which photos one camera took of one patient."""

import itertools
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from PIL import ExifTags

from edge_runtime.errors import EdgeBayesError
from edge_runtime.image.io import open_image

# A longer pause between one camera's photos starts a new capture session.
SESSION_GAP = timedelta(minutes=3)
TIME_TAG = ExifTags.Base.DateTimeOriginal
CAMERA_TAGS = ExifTags.Base.Make, ExifTags.Base.Model, ExifTags.Base.BodySerialNumber


class Shot(NamedTuple):
    """Which camera took a photo, and when."""

    camera: str
    time: datetime


def read_shot(photo: bytes) -> Shot | None:
    """Return None if the encoded photo does not say when it was taken, or cannot be read."""
    tags = shot_tags(photo)
    try:
        time = datetime.strptime(str(tags.get(TIME_TAG))[:19], "%Y:%m:%d %H:%M:%S")
    except ValueError:
        return None
    return Shot(str([tags.get(tag) for tag in CAMERA_TAGS]), time)


def shot_tags(photo: bytes) -> dict[int, Any]:
    """Return those of the encoded photo's EXIF tags that tell its camera and its time."""
    if photo.startswith(b"\xff\xd8") and b"Exif\0" not in photo:
        return {}  # Opening a JPEG again costs far more than this search.
    try:
        with open_image(photo) as image:
            # A PNG would be decoded whole in search of its tags.
            exif = image.getexif() if image.format != "PNG" or "exif" in image.info else None
            tags = {**exif, **exif.get_ifd(ExifTags.IFD.Exif)} if exif else {}
    except EdgeBayesError:
        return {}
    return {tag: tags[tag] for tag in (TIME_TAG, *CAMERA_TAGS) if isinstance(tags.get(tag), str)}


def session_neighbours(shots: Sequence[Shot | None]) -> list[tuple[int, int]]:
    """Return the pairs of indices that one camera took one after the other, without a pause."""
    taken = sorted((shot, index) for index, shot in enumerate(shots) if shot)
    return [
        (first, second)
        for (earlier, first), (later, second) in itertools.pairwise(taken)
        if earlier.camera == later.camera and later.time - earlier.time <= SESSION_GAP
    ]
