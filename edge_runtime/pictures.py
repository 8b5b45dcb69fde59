"""Pictures of a result. Colour scales are fixed, so that photos compare."""

from functools import lru_cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from edge_runtime.segmentation import THRESHOLD, Segmentation, resize_map

MAX_DEVIATION = 0.5  # The most that a probability can have.
UNSURE_DEVIATION = 0.25  # From here on, a pixel is fully green.
RED, GREEN, BLUE = (235, 30, 30), (30, 235, 60), (10, 30, 170)
TINT = 0.5
SIDES = (512, 1024)  # The heat map's long side is brought into this range.
LEGEND_HEIGHT = 76


def mask_picture(result: Segmentation) -> Image.Image:
    """1-bit, at the photo's own size; white is lesion."""
    return Image.fromarray(result.mask)


def uncertainty_picture(result: Segmentation) -> Image.Image:
    """Dark blue to green. The palette index is the deviation x 510, so it reads back as data."""
    size = _fit(result.photo.size, 1, SIDES[1])
    picture = _levels(result.deviation / MAX_DEVIATION, size)
    picture.putpalette(_ramp([0, UNSURE_DEVIATION / MAX_DEVIATION], [BLUE, GREEN]))
    return picture


def heat_map(result: Segmentation, caption: str = "") -> Image.Image:
    """Over the photo: red for sure lesion, blue for sure healthy, green for unsure; a legend."""
    size = _fit(result.photo.size, *SIDES)
    # Samples can agree on a probability near one half, and that is not sure either.
    doubt = np.maximum(result.deviation / UNSURE_DEVIATION, 1 - np.abs(2 * result.mean - 1))
    verdict = np.sign(result.mean - THRESHOLD) * np.maximum(1 - doubt, 0)
    colours = _verdict_colours(_levels((verdict + 1) / 2, size))
    photo = result.photo.image.resize(size, Image.Resampling.BILINEAR)
    picture = Image.blend(photo, colours, TINT)
    picture.paste("white", mask=_outline(resize_map(result.mean, size) > THRESHOLD))

    width = max(size[0], SIDES[0] * 3 // 4)
    page = Image.new("RGB", (width, size[1] + LEGEND_HEIGHT), "white")
    page.paste(picture, ((width - size[0]) // 2, 0))
    page.paste(_legend(width, caption), (0, size[1]))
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


@lru_cache(maxsize=4)
def _legend(width: int, caption: str) -> Image.Image:
    margin = 12
    legend = Image.new("RGB", (width, LEGEND_HEIGHT), "white")
    bar = _levels(np.linspace(0, 1, 256)[None], (width - 2 * margin, 16))
    legend.paste(_verdict_colours(bar), (margin, 8))
    draw, font = ImageDraw.Draw(legend), ImageFont.load_default(16)
    draw.text((margin, 28), "sure healthy", "black", font, anchor="la")
    draw.text((width / 2, 28), "unsure", "black", font, anchor="ma")
    draw.text((width - margin, 28), "sure lesion", "black", font, anchor="ra")
    note = ". ".join(filter(None, ["White line: outline", caption]))
    draw.text((width / 2, 54), note, "#444444", ImageFont.load_default(13), anchor="ma")
    return legend
