"""Decoding and resizing photos. Training, conversion and the device all get their pixels here."""

import io
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError

from edge_runtime.errors import EdgeBayesError, cause_of
from edge_runtime.files import list_files
from edge_runtime.image.colour import to_srgb

PhotoSource = str | os.PathLike[str] | bytes | Image.Image | NDArray[np.uint8]

FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "BMP")
HEIC_SUFFIXES = (".heic", ".heif", ".hif")
SUFFIXES = {
    *HEIC_SUFFIXES,
    ".jpg",
    ".jpeg",
    ".jpe",
    ".jfif",
    ".mpo",
    ".png",
    ".tif",
    ".tiff",
    ".webp",
    ".bmp",
}
# Listed with the rest, so that such a photo gets an error rather than being passed over.
UNREADABLE_SUFFIXES = {".avif", ".dng", ".gif"}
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
DECODING_ERRORS = (OSError, SyntaxError, ValueError, struct.error, EOFError, RuntimeError)
MAX_PIXELS = 250_000_000
# Pillow's own guard, which holds for the whole process, would refuse a 200-megapixel phone photo.
Image.MAX_IMAGE_PIXELS = Image.MAX_IMAGE_PIXELS and max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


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
        if source.square.width == side:
            return source
        image, size = source.image, source.size
    elif isinstance(source, np.ndarray):
        image = _from_array(source)
        size = image.size
        if size == (side, side):
            return Photo(image, size, source.copy(), image)
    elif isinstance(source, Image.Image):
        with _naming_failures("the PIL image"):
            image = to_srgb(make_upright(source), "the PIL image")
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
    return [p for p in list_files(folder) if p.suffix.lower() in SUFFIXES | UNREADABLE_SUFFIXES]


@contextmanager
def open_image(source: str | os.PathLike[str] | bytes) -> Iterator[Image.Image]:
    """Open an image file; a failure to open or decode it names the file and the cause."""
    name = _name(source)
    with (
        _naming_failures(name),
        _open(io.BytesIO(source) if isinstance(source, bytes) else source, name) as image,
    ):
        if image.width * image.height > MAX_PIXELS:
            raise Image.DecompressionBombError
        yield image


def make_upright(image: Image.Image) -> Image.Image:
    """Apply the EXIF orientation. Pillow's function rewrites all tags, and fails on odd ones."""
    image.load()  # This turns a TIFF, and removes its tag.
    turn = TO_UPRIGHT.get(image.getexif().get(ExifTags.Base.Orientation, 1))
    return image if turn is None else image.transpose(turn)


def _open(file: str | os.PathLike[str] | io.BytesIO, name: str) -> Image.Image:
    try:
        return Image.open(file, formats=FORMATS)
    except UnidentifiedImageError:
        if find_spec("pillow_heif"):
            import_module("pillow_heif").register_heif_opener()
            return Image.open(file, formats=["HEIF"])
        if name.lower().endswith(HEIC_SUFFIXES):
            raise EdgeBayesError(
                f"{name}: HEIC needs an extra here; run: pip install pillow-heif"
            ) from None
        raise


@contextmanager
def _naming_failures(name: str) -> Iterator[None]:
    try:
        yield
    except UnidentifiedImageError as error:
        raise EdgeBayesError(f"{name}: not a JPEG, PNG, TIFF, WebP, BMP or HEIC image") from error
    except Image.DecompressionBombError as error:
        raise EdgeBayesError(
            f"{name}: is past the limit of {MAX_PIXELS // 10**6} megapixels"
        ) from error
    except DECODING_ERRORS as error:
        raise EdgeBayesError(f"{name}: {' '.join(cause_of(error).split())}") from error


def _decode(
    source: str | os.PathLike[str] | bytes, side: int
) -> tuple[Image.Image, tuple[int, int]]:
    with open_image(source) as image:
        width, height = image.size
        # JPEG can skip most of its work. Twice the network's size keeps the resize faithful.
        image.draft("RGB", (2 * side, 2 * side))
        reduced = image.size != (width, height)
        turned = image.getexif().get(ExifTags.Base.Orientation) in QUARTER_TURNS
        upright = to_srgb(make_upright(image), _name(source))
    if not reduced:
        return upright, upright.size
    return upright, (height, width) if turned else (width, height)


def _from_array(array: NDArray[np.uint8]) -> Image.Image:
    if array.dtype != np.uint8 or array.ndim != 3 or array.shape[2] != 3 or not array.size:
        raise EdgeBayesError(
            f"a photo array must be HxWx3 uint8 RGB; got shape {array.shape} of {array.dtype}"
        )
    return Image.fromarray(array)


def _name(source: str | os.PathLike[str] | bytes) -> str:
    return "the photo's bytes" if isinstance(source, bytes) else os.fspath(source)
