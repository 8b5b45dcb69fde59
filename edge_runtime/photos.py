"""Decoding and resizing photos. Training, conversion and the device all get their pixels here."""

import io
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError

from edge_runtime.errors import EdgeBayesError, cause_of

PhotoSource = str | os.PathLike[str] | bytes | Image.Image | NDArray[np.uint8]

FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "BMP")
SUFFIXES = {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".tif", ".tiff", ".webp", ".bmp"}
# Listed with the rest, so that such a photo gets an error rather than being passed over.
UNREADABLE_SUFFIXES = {".heic", ".heif", ".avif", ".dng", ".gif"}
QUARTER_TURNS = {5, 6, 7, 8}  # EXIF orientations that swap width and height
TO_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
DECODING_ERRORS = (OSError, SyntaxError, ValueError, struct.error, Image.DecompressionBombError)


@dataclass(frozen=True)
class Photo:
    image: Image.Image
    """Upright RGB. A large JPEG is decoded at a fraction of its size."""
    size: tuple[int, int]
    """Width and height of the upright photo at its full size."""
    pixels: NDArray[np.uint8]
    """What the network sees: the whole photo stretched to (side, side, 3)."""
    square: Image.Image
    """The same as `pixels`."""


def load_photo(source: PhotoSource | Photo, side: int) -> Photo:
    """Read a path, encoded bytes, a PIL image or an HxWx3 uint8 RGB array."""
    if isinstance(source, Photo):
        return source
    if isinstance(source, np.ndarray):
        image = _from_array(source)
        size = image.size
        if size == (side, side):
            return Photo(image, size, source.copy(), image)
    elif isinstance(source, Image.Image):
        with _naming_failures("the PIL image"):
            image = _to_rgb(make_upright(source), "the PIL image")
        size = image.size
    elif isinstance(source, str | os.PathLike | bytes):
        image, size = _decode(source, side)
    else:
        raise TypeError(
            f"photo must be a path, bytes, a PIL image or an array; got {type(source).__name__}"
        )
    square = image.resize((side, side), Image.Resampling.BILINEAR)
    return Photo(image, size, np.asarray(square), square)


def list_photos(folder: Path) -> list[Path]:
    """The photos in `folder` and below it, sorted. Hidden files and folders are passed over."""
    found, visited = [], set()
    for parent, folders, names in os.walk(folder, onerror=_raise, followlinks=True):
        if (real := Path(parent).resolve()) in visited:  # A link back into the tree.
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        found += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(path for path in found if path.suffix.lower() in SUFFIXES | UNREADABLE_SUFFIXES)


@contextmanager
def open_image(source: str | os.PathLike[str] | bytes) -> Iterator[Image.Image]:
    """Open an image file; a failure to open or decode it names the file and the cause."""
    file = io.BytesIO(source) if isinstance(source, bytes) else source
    with _naming_failures(_name(source)), Image.open(file, formats=FORMATS) as image:
        yield image


def make_upright(image: Image.Image) -> Image.Image:
    """Apply the EXIF orientation. Pillow's function rewrites all tags, and fails on odd ones."""
    image.load()  # This turns a TIFF, and removes its tag.
    turn = TO_UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    return image if turn is None else image.transpose(turn)


@contextmanager
def _naming_failures(name: str) -> Iterator[None]:
    try:
        yield
    except UnidentifiedImageError as error:
        raise EdgeBayesError(f"{name}: not a JPEG, PNG, TIFF, WebP or BMP image") from error
    except DECODING_ERRORS as error:
        raise EdgeBayesError(f"{name}: {cause_of(error)}") from error


def _decode(
    source: str | os.PathLike[str] | bytes, side: int
) -> tuple[Image.Image, tuple[int, int]]:
    with open_image(source) as image:
        width, height = image.size
        # JPEG can skip most of its work. Twice the network's size keeps the resize faithful.
        image.draft("RGB", (2 * side, 2 * side))
        reduced = image.size != (width, height)
        turned = image.getexif().get(ExifTags.Base.Orientation) in QUARTER_TURNS
        upright = _to_rgb(make_upright(image), _name(source))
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
