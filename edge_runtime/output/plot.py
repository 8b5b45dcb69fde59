"""Pictures of a result. Colour scales are fixed, so that photos compare."""

import numpy as np
from PIL import Image

from edge_runtime.image.io import Photo
from edge_runtime.image.resize import resized_above
from edge_runtime.sampling.monte_carlo import THRESHOLD
from edge_runtime.segmentation import Segmentation

MAX_DEVIATION = 0.5  # The most that a probability can have.
UNSURE_DEVIATION = 0.25  # From here on, a pixel is fully green.
RED, GREEN, BLUE = (235, 30, 30), (30, 235, 60), (10, 30, 170)
YELLOW, WHITE = (255, 214, 0), (255, 255, 255)
TINT = 0.5
SIDES = (512, 1024)  # The heat map's long side is brought into this range.


def uncertainty_picture(result: Segmentation) -> Image.Image:
    """Dark blue to green. The palette index is the deviation x 510, so it reads back as data."""
    size = _fit(result.photo.size, 1, SIDES[1])
    picture = _levels(result.deviation / MAX_DEVIATION, size)
    picture.putpalette(_ramp([0, UNSURE_DEVIATION / MAX_DEVIATION], [BLUE, GREEN]))
    return picture


def heat_overlay(result: Segmentation) -> Image.Image:
    """Over the photo: red for sure lesion, blue for sure healthy, green for unsure."""
    photo = shown_photo(result.photo)
    size = photo.size
    # Samples can agree on a probability near one half, and that is not sure either.
    doubt = np.maximum(result.deviation / UNSURE_DEVIATION, 1 - np.abs(2 * result.mean - 1))
    doubt = np.maximum(doubt, result.unfit)  # Nothing on an unfit photo is sure.
    verdict = np.sign(result.mean - THRESHOLD) * np.maximum(1 - doubt, 0)
    colours = _verdict_colours(_levels((verdict + 1) / 2, size))
    picture = Image.blend(photo, colours, TINT)
    lines = [(None if result.unfit else result.margin_threshold, YELLOW), (THRESHOLD, WHITE)]
    for cut, colour in lines:
        if cut is not None:
            picture.paste(colour, mask=outline(resized_above(result.mean, size, cut).unpacked()))
    return picture


def shown_photo(photo: Photo) -> Image.Image:
    return photo.image.resize(_fit(photo.image.size, *SIDES), Image.Resampling.BILINEAR)


def colour_bar(size: tuple[int, int]) -> Image.Image:
    """The overlay's colours, from sure healthy to sure lesion."""
    return _verdict_colours(_levels(np.linspace(0, 1, 256)[None], size))


def _fit(size: tuple[int, int], shortest: int, longest: int) -> tuple[int, int]:
    scale = min(max(max(size), shortest), longest) / max(size)
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def _levels(values: np.ndarray, size: tuple[int, int]) -> Image.Image:
    """An 8-bit picture of `values`, which run from 0 to 1."""
    levels = np.rint(values.clip(0, 1) * 255).astype(np.uint8)
    return Image.fromarray(levels).resize(size, Image.Resampling.BILINEAR)


def _ramp(stops: list[float], colours: list[tuple[int, int, int]]) -> bytes:
    channels = [np.interp(np.linspace(0, 1, 256), stops, c) for c in zip(*colours, strict=True)]
    return np.stack(channels, axis=1).round().astype(np.uint8).tobytes()


def _verdict_colours(levels: Image.Image) -> Image.Image:
    levels.putpalette(_ramp([0, 0.5, 1], [BLUE, GREEN, RED]))
    return levels.convert("RGB")


def outline(mask: np.ndarray) -> Image.Image:
    edge = np.zeros_like(mask)
    edge[1:-1] = mask[2:] != mask[:-2]
    edge[:, 1:-1] |= mask[:, 2:] != mask[:, :-2]
    return Image.fromarray(edge)
