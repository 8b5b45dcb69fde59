"""Reading a mask image as lesion pixels, however it was encoded."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from edge_runtime.errors import EdgeBayesError
from edge_runtime.photos import open_image

# Values below this are class numbers. Only brighter lesions can have soft or noisy edges.
BRIGHT = 32


def read_mask(path: Path) -> NDArray[np.bool_]:
    """(H, W), True for lesion: the one colour that is neither black nor transparent."""
    with open_image(path) as image:
        lossy = image.format in {"JPEG", "MPO"}
        colours = _colours(ImageOps.exif_transpose(image))
    strength = np.maximum.reduce(colours)
    peak = int(strength.max())
    if peak == 0:
        return strength > 0
    if lossy:
        if peak < BRIGHT:
            raise EdgeBayesError(f"{path}: JPEG cannot hold values of 0 and 1; save it as PNG")
        # Compression overshoots at edges, so the peak is no guide to the lesion's own level.
        return strength > np.median(strength[strength > peak / 2]) / 2
    classes = _classes(colours, strength, soft_edges=peak >= BRIGHT)
    if len(classes) > 1:
        shown = ", ".join(classes[:6]) + (", ..." if len(classes) > 6 else "")
        raise EdgeBayesError(
            f"{path}: holds several values besides 0 ({shown}); save the lesion alone on black"
        )
    return strength > peak / 2


def _colours(image: Image.Image) -> list[NDArray[np.integer]]:
    """One (H, W) plane per colour channel, with all that is transparent made black."""
    if image.mode.startswith("I") or image.mode == "F":
        return [np.asarray(image).round().astype(np.int32)]
    if image.has_transparency_data:
        rgba = image.convert("RGBA")
        image = Image.alpha_composite(Image.new("RGBA", rgba.size, "black"), rgba)
        alpha = rgba.getchannel("A")
        if image.convert("RGB").getbbox() is None and alpha.getextrema()[0] == 0:
            return [np.asarray(alpha)]  # Drawn in black on a transparent layer.
    planes = image.convert("L" if image.mode in {"1", "L"} else "RGB").split()
    return [np.asarray(plane) for plane in planes]


def _classes(
    colours: list[NDArray[np.integer]], strength: NDArray[np.integer], *, soft_edges: bool
) -> list[str]:
    """The distinct colours other than black. With `soft_edges`, only those that fill an area."""
    code = np.zeros(strength.shape, np.int32)
    for plane in colours:
        code = code << 8 | plane
    counted = strength > 0
    if soft_edges:
        padded = np.pad(code, 2)
        height, width = strength.shape
        for top, left in ((0, 2), (1, 2), (3, 2), (4, 2), (2, 0), (2, 1), (2, 3), (2, 4)):
            counted &= padded[top : top + height, left : left + width] == code
    found = np.unique(code[counted])
    return [str(value) if len(colours) == 1 else f"#{value:06x}" for value in found]
