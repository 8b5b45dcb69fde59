"""Laying an annotation on the upright photo, whichever way up it was drawn.

A camera stores a turned photo as its sensor saw it, with an EXIF orientation. Some programs show
the upright photo and others the stored pixels, and few annotation files say which.
"""

import re
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image

from edge_runtime.data.formats.truth import Annotation, GroundTruth, Mask, Size
from edge_runtime.errors import EdgeBayesError
from edge_runtime.image.io import QUARTER_TURNS, TO_UPRIGHT, exif_orientation, open_image

PNG_METADATA = re.compile(rb"eXIf|Raw profile type exif|XML:com.adobe.xmp")


def draw_upright(
    draw: Annotation,
    photo: Path,
    size: Size,
    *,
    source: object,
    stated_size: Size | None,
    drawn_on: str | None,
) -> GroundTruth:
    """Return what `draw` gives, on the upright `photo` of `size`.

    `stated_size` is the size that the annotation gives for itself, and `source` names it in
    errors. `drawn_on` counts unless the size shows that it was drawn on the upright photo.
    """
    if stated_size and stated_size not in (size, size[::-1]):
        raise _size_error(source, stated_size, size)
    orientation = _photo_orientation(photo)
    stored_size = size[::-1] if orientation in QUARTER_TURNS else size
    if stated_size and stated_size != size:
        if stated_size != stored_size:
            raise _size_error(source, stated_size, size)
        if drawn_on != "stored":
            advice = "; if it was drawn without the photo's EXIF rotation, give --drawn-on stored"
            raise _size_error(source, stated_size, size, advice)
    elif (
        orientation not in TO_UPRIGHT or drawn_on == "upright" or size == stated_size != stored_size
    ):
        return draw(size)

    def turn(mask: Mask) -> Mask:
        return np.array(Image.fromarray(mask).transpose(TO_UPRIGHT[orientation]))

    if drawn_on == "stored":
        return _each_mask(turn, draw(stored_size))
    truth = draw(size)
    if truth.lesion.any() or truth.ignored is not None:
        raise EdgeBayesError(
            f"{source}: {photo.name} is turned by its EXIF orientation ({orientation}), and "
            "nothing tells whether this was drawn on the upright photo or on its stored pixels; "
            "give --drawn-on upright or --drawn-on stored, and look at the pictures of check"
        )
    return truth


def _photo_orientation(photo: Path) -> int:
    with open_image(photo) as image:
        # Pillow would decode all of a PNG to look for EXIF after its pixels.
        if image.format == "PNG" and not PNG_METADATA.search(photo.read_bytes()):
            return 1
        return exif_orientation(image)


def _each_mask(change: Callable[[Mask], Mask], truth: GroundTruth) -> GroundTruth:
    ignored = None if truth.ignored is None else change(truth.ignored)
    return GroundTruth(change(truth.lesion), ignored)


def _size_error(source: object, stated: Size, size: Size, advice: str = "") -> EdgeBayesError:
    return EdgeBayesError(
        f"{source}: is {stated[0]}x{stated[1]}, but its photo is {size[0]}x{size[1]} "
        f"when upright{advice}"
    )
