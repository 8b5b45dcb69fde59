"""Reading a mask image as lesion pixels, however it was encoded."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from edge_runtime.data.formats.truth import Mask, listed
from edge_runtime.errors import EdgeBayesError

# Values below this are class numbers. Only brighter lesions can have soft or noisy edges.
BRIGHT = 32
LOSSY = {"JPEG", "MPO"}
LOW_CLASS = 3  # A few classes are numbered up to this, so only higher values pass for black.
EDGE_SHARE = 0.25
ADVICE = "name those that are lesion with --lesion"


def only_class(
    path: Path, image: Image.Image, ignored: Mask, names: dict[int, str], *, lossy: bool
) -> Mask:
    """Return where the mask has its one colour that is neither black, transparent nor `ignored`.

    `names` gives the names of numbered classes, for the error that lists several.
    """
    colours = [plane * ~ignored for plane in _colours(image)] if ignored.any() else _colours(image)
    strength = np.maximum.reduce(colours)
    peak = int(strength.max())
    drawn = strength > 0
    if peak == 0:
        return drawn
    if lossy:
        if peak < BRIGHT:
            raise EdgeBayesError(f"{path}: JPEG cannot hold values of 0 and 1; save it as PNG")
        # Compression overshoots at edges, so the peak is no guide to the lesion's own level.
        level = np.median(strength[strength > peak / 2])
        between = (strength > level / 5) & (strength < level * 4 / 5)
        if (between & _inside_areas(between)).any():
            raise EdgeBayesError(f"{path}: holds several values besides 0; save it as PNG")
        return strength > level / 2

    if all(np.array_equal(plane, drawn * plane.max()) for plane in colours):
        return drawn  # One flat colour, as most masks are.
    code = _packed(colours)
    counted = drawn
    if peak >= BRIGHT:  # Values found only along edges are not classes...
        counted &= _inside_areas(code)
        if image.mode != "P" and _is_near_black(strength, counted):
            counted &= strength >= BRIGHT
        if (counted & (strength <= peak / 2)).any():  # ...unless they outshine one.
            counted |= strength == peak
    if len(np.unique(code[counted])) > 1:
        numbered = image.mode == "P" or len(colours) == 1
        values = np.unique((np.asarray(image) if image.mode == "P" else code)[counted]).tolist()
        shown = (f"{v} {names.get(v, '')}".strip() if numbered else f"#{v:06x}" for v in values)
        raise EdgeBayesError(f"{path}: holds several values besides 0 ({listed(shown)}); {ADVICE}")
    return strength > peak / 2


def colour_codes(image: Image.Image) -> NDArray[np.int32]:
    """Return each pixel as 0xRRGGBB."""
    planes = _colours(image)
    return _packed(planes * (3 // len(planes)))


def _packed(planes: list[NDArray[np.integer]]) -> NDArray[np.int32]:
    code = np.zeros(planes[0].shape, np.int32)
    for plane in planes:
        code = code << 8 | plane
    return code


def _colours(image: Image.Image) -> list[NDArray[np.integer]]:
    """Return one (H, W) plane per colour channel, with all that is transparent made black."""
    if image.mode.startswith("I") or image.mode == "F":
        return [np.asarray(image).round().astype(np.int32)]
    transparent = _has_transparency(image)
    if image.mode == "P" and not (any(image.getpalette() or []) or transparent):
        return [np.asarray(image)]  # Class numbers, saved without colours.
    if transparent:
        rgba = image.convert("RGBA")
        image = Image.alpha_composite(Image.new("RGBA", rgba.size, "black"), rgba)
        alpha = rgba.getchannel("A")
        if image.convert("RGB").getbbox() is None and alpha.getextrema()[0] == 0:
            return [np.asarray(alpha)]  # Drawn in black on a transparent layer.
    planes = image.convert("L" if image.mode in {"1", "L"} else "RGB").split()
    return [np.asarray(plane) for plane in planes]


def _has_transparency(image: Image.Image) -> bool:
    # Pillow 9.4, on 32-bit boards, lacks `has_transparency_data`.
    modes = (image.mode, image.palette.mode if image.palette else "")
    return "transparency" in image.info or any(mode.endswith("A") for mode in modes)


def _is_near_black(strength: NDArray[np.integer], areas: Mask) -> bool:
    """Return whether the dim areas of a bright mask are background, and not numbered classes.

    `areas` marks the pixels inside areas of one value. Class numbers never have soft edges.
    """
    bright = strength >= BRIGHT
    if not (areas & ~bright).any():
        return False
    levels = np.unique(strength[bright])
    if len(np.setdiff1d(levels, strength[areas & bright])) > 1:
        return True
    dim = (strength > 0) & ~bright
    frame = np.concatenate([dim[0], dim[-1], dim[:, 0], dim[:, -1]])
    return bool(strength[areas & ~bright].min() > LOW_CLASS and frame.mean() >= EDGE_SHARE)


def _inside_areas(values: np.ndarray) -> NDArray[np.bool_]:
    """Return where the value stays the same for two pixels in each direction."""
    (height, width), padded = values.shape, np.pad(values, 2)
    same = np.ones(values.shape, bool)
    for top, left in ((0, 2), (1, 2), (3, 2), (4, 2), (2, 0), (2, 1), (2, 3), (2, 4)):
        same &= padded[top : top + height, left : left + width] == values
    return same
