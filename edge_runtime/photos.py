"""Decoding and resizing photos. Training, conversion and the device all get their pixels here."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from edge_runtime.errors import EdgeBayesError, cause_of

PhotoSource = str | os.PathLike[str] | bytes | Image.Image | NDArray[np.uint8]

FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "BMP")
SUFFIXES = {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".tif", ".tiff", ".webp", ".bmp"}
# Listed with the rest, so that such a photo gets an error rather than being passed over.
UNREADABLE_SUFFIXES = {".heic", ".heif", ".avif", ".dng", ".gif"}
QUARTER_TURNS = {5, 6, 7, 8}  # EXIF orientations that swap width and height


@dataclass(frozen=True)
class Photo:
    image: Image.Image
    """Upright RGB. A large JPEG is decoded at a fraction of its size."""
    size: tuple[int, int]
    """Width and height of the upright photo at its full size."""
    pixels: NDArray[np.uint8]
    """What the network sees: the whole photo stretched to (side, side, 3)."""


def load_photo(source: PhotoSource, side: int) -> Photo:
    """Read a path, encoded bytes, a PIL image or an HxWx3 uint8 RGB array."""
    if isinstance(source, np.ndarray):
        source = _from_array(source)
    if isinstance(source, Image.Image):
        image = _to_rgb(ImageOps.exif_transpose(source), "the PIL image")
        size = image.size
    elif isinstance(source, str | os.PathLike | bytes):
        image, size = _decode(source, side)
    else:
        raise TypeError(
            f"photo must be a path, bytes, a PIL image or an array; got {type(source).__name__}"
        )
    return Photo(image, size, np.asarray(image.resize((side, side), Image.Resampling.BILINEAR)))


def list_photos(folder: Path) -> list[Path]:
    """The photos in `folder` and below it, sorted. Hidden files and folders are passed over."""
    found = []
    for parent, folders, names in os.walk(folder, onerror=_raise):
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(path for path in found if path.suffix.lower() in SUFFIXES | UNREADABLE_SUFFIXES)


@contextmanager
def open_image(source: str | os.PathLike[str] | bytes) -> Iterator[Image.Image]:
    """Open an image file; a failure to open or decode it names the file and the cause."""
    file = io.BytesIO(source) if isinstance(source, bytes) else source
    try:
        with Image.open(file, formats=FORMATS) as image:
            yield image
    except UnidentifiedImageError as error:
        message = f"{_name(source)}: not a JPEG, PNG, TIFF, WebP or BMP image"
        raise EdgeBayesError(message) from error
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise EdgeBayesError(f"{_name(source)}: {cause_of(error)}") from error


def _decode(
    source: str | os.PathLike[str] | bytes, side: int
) -> tuple[Image.Image, tuple[int, int]]:
    with open_image(source) as image:
        width, height = image.size
        # JPEG can skip most of its work. Twice the network's size keeps the resize faithful.
        image.draft("RGB", (2 * side, 2 * side))
        reduced = image.size != (width, height)
        turned = image.getexif().get(ExifTags.Base.Orientation) in QUARTER_TURNS
        upright = _to_rgb(ImageOps.exif_transpose(image), _name(source))
    if not reduced:
        return upright, upright.size
    return upright, (height, width) if turned else (width, height)


def _from_array(array: NDArray[np.uint8]) -> Image.Image:
    if array.dtype != np.uint8 or array.ndim != 3 or array.shape[2] != 3 or not array.size:
        raise EdgeBayesError(
            f"a photo array must be HxWx3 uint8 RGB; got shape {array.shape} of {array.dtype}"
        )
    return Image.fromarray(array)


def _to_rgb(image: Image.Image, name: str) -> Image.Image:
    if image.mode.startswith("I;16"):  # A plain conversion would clip these to white.
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    elif image.mode in {"I", "F"}:
        raise EdgeBayesError(f"{name}: 32-bit pixels have no known range; save it as 8 or 16-bit")
    elif image.mode == "P":
        image = image.convert("RGBA")
    return image if image.mode == "RGB" else image.convert("RGB")


def _name(source: str | os.PathLike[str] | bytes) -> str:
    return "the photo's bytes" if isinstance(source, bytes) else os.fspath(source)


def _raise(error: OSError) -> None:
    raise error
