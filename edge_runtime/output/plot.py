"""Pictures of a segmentation. Colour scales are fixed, so that photos can be compared."""

from typing import Protocol

import numpy as np
from PIL import Image

from edge_runtime.image.io import Photo
from edge_runtime.image.resize import resized_above
from edge_runtime.sampling.moments import Map
from edge_runtime.sampling.monte_carlo import THRESHOLD

MAX_DEVIATION = 0.5  # The largest standard deviation that a probability can have.
UNSURE_DEVIATION = 0.25  # From here on, a pixel is fully green.
RED, GREEN, BLUE = (235, 30, 30), (30, 235, 60), (10, 30, 170)
YELLOW, WHITE = (255, 214, 0), (255, 255, 255)
TINT = 0.5
SIDES = (512, 1024)  # The heat map's long side is brought into this range.


class Maps(Protocol):
    """The part of a `Segmentation` that is drawn."""

    @property
    def photo(self) -> Photo: ...
    @property
    def mean(self) -> Map: ...
    @property
    def deviation(self) -> Map: ...
    @property
    def margin_threshold(self) -> float | None: ...
    @property
    def unfit(self) -> bool: ...


def uncertainty_picture(result: Maps) -> Image.Image:
    """Draw the standard deviation from blue to green. The palette index is 510 times it."""
    size = _fit(result.photo.size, 1, SIDES[1])
    picture = _grey_picture(result.deviation / MAX_DEVIATION, size)
    picture.putpalette(_ramp([0, UNSURE_DEVIATION / MAX_DEVIATION], [BLUE, GREEN]))
    return picture


def heat_overlay(result: Maps) -> Image.Image:
    """Tint the photo red for sure lesion, blue for sure healthy and green for unsure."""
    photo = shown_photo(result.photo)
    size = photo.size
    # Samples can agree on a probability near one half, and that is not sure either.
    uncertainty = np.maximum(result.deviation / UNSURE_DEVIATION, 1 - np.abs(2 * result.mean - 1))
    if result.unfit:
        uncertainty.fill(1)
    signed_certainty = np.sign(result.mean - THRESHOLD) * np.maximum(1 - uncertainty, 0)
    colours = _heat_colours(_grey_picture((signed_certainty + 1) / 2, size))
    picture = Image.blend(photo, colours, TINT)
    lines = [(None if result.unfit else result.margin_threshold, YELLOW), (THRESHOLD, WHITE)]
    for threshold, colour in lines:
        if threshold is not None:
            mask = resized_above(result.mean, size, threshold).unpacked()
            picture.paste(colour, mask=outline(mask))
    return picture


def shown_photo(photo: Photo) -> Image.Image:
    """Return the photo at the size at which results are drawn."""
    return photo.image.resize(_fit(photo.image.size, *SIDES), Image.Resampling.BILINEAR)


def colour_bar(size: tuple[int, int]) -> Image.Image:
    """Draw the overlay's colours, from sure healthy to sure lesion."""
    return _heat_colours(_grey_picture(np.linspace(0, 1, 256)[None], size))


def outline(mask: np.ndarray) -> Image.Image:
    """Return the edge of a boolean mask as a 1-bit picture, two pixels wide."""
    edge = np.zeros_like(mask)
    edge[1:-1] = mask[2:] != mask[:-2]
    edge[:, 1:-1] |= mask[:, 2:] != mask[:, :-2]
    return Image.fromarray(edge)


def _fit(size: tuple[int, int], shortest: int, longest: int) -> tuple[int, int]:
    scale = min(max(max(size), shortest), longest) / max(size)
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def _grey_picture(values: np.ndarray, size: tuple[int, int]) -> Image.Image:
    """Return an 8-bit picture of `values`, which run from 0 to 1."""
    grey = np.rint(values.clip(0, 1) * 255).astype(np.uint8)
    return Image.fromarray(grey).resize(size, Image.Resampling.BILINEAR)


def _ramp(stops: list[float], colours: list[tuple[int, int, int]]) -> bytes:
    channels = [np.interp(np.linspace(0, 1, 256), stops, c) for c in zip(*colours, strict=True)]
    return np.stack(channels, axis=1).round().astype(np.uint8).tobytes()


def _heat_colours(grey: Image.Image) -> Image.Image:
    grey.putpalette(_ramp([0, 0.5, 1], [BLUE, GREEN, RED]))
    return grey.convert("RGB")
