"""Bringing any photo to opaque 8-bit sRGB."""

import io
import sys
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

CONVERTED = "converted to sRGB"  # Set in the `info` of a photo whose profile was applied.
MODES_WITH_ALPHA = {"RGBA", "RGBa", "LA", "PA"}
MAX_12_BIT = 4095
WIDENED = 257  # An 8-bit value times this is the same brightness in 16 bits.
OTHER_BYTE_ORDER = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}


def to_srgb(image: Image.Image) -> Image.Image:
    """Return `image` as RGB, laid over black so that nothing hidden by transparency remains."""
    profile, alpha = image.info.get("icc_profile"), None
    if image.mode.startswith("I;16") or (image.mode, image.format) == ("I", "PNG"):
        values = np.asarray(image)  # A plain conversion would clip these to white.
        if "transparency" in image.info:
            alpha = Image.fromarray(values != image.info["transparency"])
        image = Image.fromarray(_to_8_bits(values, image))
    elif image.mode in {"I", "F"}:
        raise ValueError("32-bit pixels have no known range; save it as 8 or 16-bit")
    elif image.mode in MODES_WITH_ALPHA | {"P"} or "transparency" in image.info:
        image = image.convert("RGBA")
        alpha = image.getchannel("A")
    if image.mode not in {"RGB", "CMYK"}:
        image = image.convert("RGB")
    if isinstance(profile, bytes) and (transform := _transform(profile, image.mode)):
        image = transform.apply(image)
        image.info = {CONVERTED: True}
    if image.mode != "RGB":
        image = image.convert("RGB")
    if alpha is not None and alpha.getextrema() != (255, 255):
        opaque = Image.composite(image, Image.new("RGB", image.size), alpha)
        opaque.info, image = image.info, opaque
    return image


def load_colour(image: Image.Image, reopen: Callable[[], Image.Image]) -> Image.Image:
    """Decode an opened file, keeping the brightness of 12-bit colour stored in 16 bits.

    Pillow keeps only the high byte of 16-bit colour, which leaves such a photo nearly black. Its
    low bytes come from decoding the file again, through `reopen`, with the byte order swapped.
    """
    tiles = [_with_bytes_swapped(tile) for tile in getattr(image, "tile", ())]
    image.load()
    if not (tiles and all(tiles) and image.mode in {"RGB", "RGBA"}):
        return image
    high = np.asarray(image)[..., :3]
    if high.max() > MAX_12_BIT >> 8:
        return image
    again: Any = reopen()
    again.tile = tiles
    values = high.astype(np.uint16) << 8 | np.asarray(again)[..., :3]
    brightened = Image.fromarray(_to_8_bits(values, image))
    if image.mode == "RGBA" and image.getchannel("A").getextrema() != (255, 255):
        alpha = np.asarray(image)[..., 3].astype(np.uint16) << 8 | np.asarray(again)[..., 3]
        brightened.putalpha(Image.fromarray(_to_8_bits(alpha, image)))
    brightened.info = image.info
    return brightened


def _to_8_bits(values: NDArray[Any], source: Image.Image) -> NDArray[np.uint8]:
    """Scale by the depth that the file states, or else by the one that its values fill."""
    tags, highest = getattr(source, "tag_v2", {}), int(values.max())
    bits = tags.get(ExifTags.Base.BitsPerSample, (16,))[0]
    stated = int(np.max(tags.get(ExifTags.Base.MaxSampleValue, 0)))
    if stated in (2**10 - 1, 2**12 - 1, 2**14 - 1) and highest <= stated:
        bits = stated.bit_length()
    elif highest <= MAX_12_BIT and (values % WIDENED).any():
        bits = 12  # Cameras save 12-bit values in 16-bit files without scaling them.
    return (values >> (bits - 8)).astype(np.uint8)


def _with_bytes_swapped(tile: Any) -> Any:
    """Return a Pillow tile of 16-bit RGB with the other byte order, or None for other pixels."""
    codec, extents, offset, arguments = tile
    raw_mode = arguments[0] if isinstance(arguments, tuple) else arguments
    if not (isinstance(raw_mode, str) and raw_mode[:-1] in {"RGB;16", "RGBA;16", "RGBX;16"}):
        return None
    swapped = raw_mode[:-1] + OTHER_BYTE_ORDER[raw_mode[-1]]
    arguments = (swapped, *arguments[1:]) if isinstance(arguments, tuple) else swapped
    make = getattr(tile, "_make", tuple)  # Older Pillows have plain tuples.
    return make((codec, extents, offset, arguments))


@lru_cache(maxsize=8)
def _transform(content: bytes, mode: str) -> Any:
    """Return the transform to sRGB, or None for sRGB itself.

    As in browsers, a profile that is damaged or does not fit the mode is ignored.
    """
    from PIL import ImageCms

    try:
        profile = ImageCms.ImageCmsProfile(io.BytesIO(content))
        if "srgb" in ImageCms.getProfileDescription(profile).lower().split()[:1]:
            return None
        no_cache: Any = 0x40  # Threads can then share the transform.
        srgb = ImageCms.createProfile("sRGB")
        return ImageCms.buildTransform(profile, srgb, mode, "RGB", flags=no_cache)
    except (OSError, ImageCms.PyCMSError):
        return None
