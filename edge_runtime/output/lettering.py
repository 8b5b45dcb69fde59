"""Fonts for the pictures. Users' labels may hold any letters."""

from contextlib import suppress
from functools import lru_cache

import PIL
from PIL import ImageFont

Font = ImageFont.FreeTypeFont | ImageFont.ImageFont

SYSTEM_FONTS = ("DejaVuSans.ttf", "Arial Unicode.ttf", "arial.ttf")


def font(size: int, text: str = "") -> Font:
    """Return a font for `text`. Pillow's own has only ASCII, and does not scale in Pillow 9."""
    return _font(size, text.isascii() and not PIL.__version__.startswith("9."))


@lru_cache
def _font(size: int, built_in: bool) -> Font:
    for name in () if built_in else SYSTEM_FONTS:
        with suppress(OSError):
            return ImageFont.truetype(name, size)
    return ImageFont.load_default(size)
