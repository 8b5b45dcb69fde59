"""Bringing any photo to 8-bit sRGB."""

import io
from functools import lru_cache
from typing import Any

import numpy as np
from PIL import ExifTags, Image

from edge_runtime.errors import EdgeBayesError

CONVERTED = "converted to sRGB"  # Set in the `info` of a photo whose profile was applied.


def to_srgb(image: Image.Image, name: str) -> Image.Image:
    """Transparency is dropped, and the colours beneath it stay."""
    profile = image.info.get("icc_profile")
    if image.mode.startswith("I;16") or (image.mode, image.format) == ("I", "PNG"):
        # A plain conversion would clip these to white.
        bits = getattr(image, "tag_v2", {}).get(ExifTags.Base.BitsPerSample, (16,))[0]
        image = Image.fromarray((np.asarray(image) >> (bits - 8)).astype(np.uint8))
    elif image.mode in {"I", "F"}:
        raise EdgeBayesError(f"{name}: 32-bit pixels have no known range; save it as 8 or 16-bit")
    elif image.mode == "P":
        image = image.convert("RGBA")
    image = image if image.mode in {"RGB", "CMYK"} else image.convert("RGB")
    if isinstance(profile, bytes) and (transform := _transform(profile, image.mode)):
        image = transform.apply(image)
        image.info = {CONVERTED: True}
    return image if image.mode == "RGB" else image.convert("RGB")


@lru_cache(maxsize=8)
def _transform(content: bytes, mode: str) -> Any:
    """None for sRGB itself. As in browsers, a damaged or unfitting profile is ignored."""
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
