"""Pictures of a result. Colour scales are fixed, so that photos compare."""

from functools import lru_cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from edge_runtime.draws import THRESHOLD
from edge_runtime.resizing import resized_above
from edge_runtime.segmentation import Segmentation

MAX_DEVIATION = 0.5  # The most that a probability can have.
UNSURE_DEVIATION = 0.25  # From here on, a pixel is fully green.
RED, GREEN, BLUE = (235, 30, 30), (30, 235, 60), (10, 30, 170)
YELLOW, WHITE = (255, 214, 0), (255, 255, 255)
TINT = 0.5
SIDES = (512, 1024)  # The heat map's long side is brought into this range.
BANNER_HEIGHT, LEGEND_HEIGHT = 58, 76


def uncertainty_picture(result: Segmentation) -> Image.Image:
    """Dark blue to green. The palette index is the deviation x 510, so it reads back as data."""
    size = _fit(result.photo.size, 1, SIDES[1])
    picture = _levels(result.deviation / MAX_DEVIATION, size)
    picture.putpalette(_ramp([0, UNSURE_DEVIATION / MAX_DEVIATION], [BLUE, GREEN]))
    return picture


def heat_overlay(result: Segmentation) -> Image.Image:
    """Over the photo: red for sure lesion, blue for sure healthy, green for unsure."""
    size = _fit(result.photo.image.size, *SIDES)
    # Samples can agree on a probability near one half, and that is not sure either.
    doubt = np.maximum(result.deviation / UNSURE_DEVIATION, 1 - np.abs(2 * result.mean - 1))
    doubt = np.maximum(doubt, result.unfit)  # Nothing on an unfit photo is sure.
    verdict = np.sign(result.mean - THRESHOLD) * np.maximum(1 - doubt, 0)
    colours = _verdict_colours(_levels((verdict + 1) / 2, size))
    photo = result.photo.image.resize(size, Image.Resampling.BILINEAR)
    picture = Image.blend(photo, colours, TINT)
    lines = [(None if result.unfit else result.margin_cut, YELLOW), (THRESHOLD, WHITE)]
    for cut, colour in lines:
        if cut is not None:
            picture.paste(colour, mask=_outline(resized_above(result.mean, size, cut).unpacked()))
    return picture


def heat_map(result: Segmentation, caption: str = "") -> Image.Image:
    """The overlay, with the verdict above it and a legend below."""
    picture = heat_overlay(result)
    width = max(picture.width, SIDES[0])
    margin = "No safety margin" if result.margin_note else "Yellow: safety margin"
    legend = _legend(width, ". ".join(filter(None, ["White: outline", margin, caption])))
    page = Image.new("RGB", (width, BANNER_HEIGHT + picture.height + LEGEND_HEIGHT), "white")
    page.paste(picture, ((width - picture.width) // 2, BANNER_HEIGHT))
    page.paste(legend, (0, BANNER_HEIGHT + picture.height))

    verdict = "NEEDS REVIEW" if result.needs_review else "No review flag"
    found = "Lesion outlined" if result.mask_bits.area else "No lesion outlined"
    confidence = round(result.confidence, 4)  # As in the record, so that both print alike.
    lines = [f"{verdict} (confidence {confidence:.2f})", "; ".join(result.reasons) or found]
    draw = ImageDraw.Draw(page)
    draw.rectangle((0, 0, width, BANNER_HEIGHT - 1), YELLOW if result.needs_review else "white")
    draw.text((width / 2, 6), lines[0], "black", _font(20), anchor="ma")
    draw.text((width / 2, 32), lines[1][0].upper() + lines[1][1:], "black", _font(16), anchor="ma")
    return page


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


def _outline(mask: np.ndarray) -> Image.Image:
    edge = np.zeros_like(mask)
    edge[1:-1] = mask[2:] != mask[:-2]
    edge[:, 1:-1] |= mask[:, 2:] != mask[:, :-2]
    return Image.fromarray(edge)


_font = lru_cache(ImageFont.load_default)


@lru_cache(maxsize=4)
def _legend(width: int, note: str) -> Image.Image:
    margin = 12
    legend = Image.new("RGB", (width, LEGEND_HEIGHT), "white")
    bar = _levels(np.linspace(0, 1, 256)[None], (width - 2 * margin, 16))
    legend.paste(_verdict_colours(bar), (margin, 8))
    draw, font = ImageDraw.Draw(legend), _font(16)
    draw.text((margin, 28), "sure healthy", "black", font, anchor="la")
    draw.text((width / 2, 28), "unsure", "black", font, anchor="ma")
    draw.text((width - margin, 28), "sure lesion", "black", font, anchor="ra")
    draw.text((width / 2, 54), note, "#444444", _font(13), anchor="ma")
    return legend
