"""Decoding and resizing photos. Training, conversion and the device all get their pixels here."""

import io
import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, UnidentifiedImageError

from edge_runtime.errors import EdgeBayesError, cause_of
from edge_runtime.files import list_files
from edge_runtime.image.colour import load_colour, to_srgb
from edge_runtime.image.decoders import MAX_PIXELS as MAX_PIXELS
from edge_runtime.image.decoders import check_size, open_file
from edge_runtime.image.repair import PARSING_ERRORS, whole_jpeg

EncodedPhoto = str | os.PathLike[str] | bytes
PhotoSource = EncodedPhoto | Image.Image | NDArray[np.uint8]

SUFFIXES = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".mpo"),
    *(".heic", ".heif", ".hif", ".avif"),
    *(".png", ".tif", ".tiff", ".webp", ".bmp"),
}
# Listed with the rest, so that such a photo gets an error rather than being passed over.
UNREADABLE_SUFFIXES = {".dng", ".gif"}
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
DECODING_ERRORS = (*PARSING_ERRORS, RuntimeError, OverflowError, Image.DecompressionBombError)
MISSING_GREY = (128, (128, 128, 128))  # What libjpeg paints where a file has no data.
SEVERAL_PHOTOS = "`predict` takes one photo; for several, call `list(model.predict_stream({}))`"


@dataclass(frozen=True)
class Photo:
    """A decoded photo, and the square of it that a network sees."""

    image: Image.Image
    """Upright RGB. A large JPEG is decoded at a fraction of its size."""
    size: tuple[int, int]
    """Width and height of the upright photo at its full size."""
    pixels: NDArray[np.uint8]
    """The network's input: the whole photo stretched to (side, side, 3)."""
    square: Image.Image
    """The same as `pixels`."""
    path: Path | None = None
    """The file that it was read from, if any."""


def load_photo(source: PhotoSource | Photo, side: int) -> Photo:
    """Read a path, encoded bytes, a PIL image or an HxWx3 uint8 RGB array for a network."""
    if isinstance(source, Photo):
        if source.square.width == side:
            return source
        return replace(_squared(source.image, source.size, side), path=source.path)
    if isinstance(source, np.ndarray):
        return _from_array(source, side)
    if isinstance(source, Image.Image):
        with _naming_failures("the PIL image"):
            check_size(source.size)
            source.load()
            image = _turned(to_srgb(source), _turn_after_loading(source))
            return _squared(image, image.size, side)
    if isinstance(source, str | os.PathLike | bytes):
        return _decode(source, side)
    if isinstance(source, Iterable):
        raise TypeError(SEVERAL_PHOTOS.format("photos"))
    raise TypeError(
        f"photo must be a path, bytes, a PIL image or an array; got {type(source).__name__}"
    )


def is_photo_name(path: Path) -> bool:
    """Return whether the file's ending is that of a photo."""
    return path.suffix.lower() in SUFFIXES | UNREADABLE_SUFFIXES


def list_photos(folder: Path) -> list[Path]:
    """Return the photos in `folder` and below it, sorted."""
    return list(filter(is_photo_name, list_files(folder)))


@contextmanager
def open_image(source: EncodedPhoto) -> Iterator[Image.Image]:
    """Open an image file; a failure to open or decode it names the file and the cause."""
    with _reading(source) as file:
        with _parsing():
            image = open_file(file)
        yield image


def exif_orientation(image: Image.Image) -> int:
    """Return the EXIF orientation, 1 to 8. As in browsers, one that cannot be read counts as 1."""
    try:
        value = image.getexif().get(ExifTags.Base.Orientation)
    except (*PARSING_ERRORS, TypeError):
        return 1
    return int(value) if value in TO_UPRIGHT else 1


def make_upright(image: Image.Image) -> Image.Image:
    """Apply the EXIF orientation. Pillow's function rewrites all tags, and fails on odd ones."""
    with _parsing():
        image.load()
    return _turned(image, _turn_after_loading(image))


def _turn_after_loading(image: Image.Image) -> int:
    """Return the orientation that is still to be applied. Pillow turns a TIFF as it loads it."""
    return 1 if image.format == "TIFF" else exif_orientation(image)


def _turned(image: Image.Image, orientation: int) -> Image.Image:
    return image.transpose(TO_UPRIGHT[orientation]) if orientation in TO_UPRIGHT else image


@contextmanager
def _reading(source: EncodedPhoto) -> Iterator[IO[bytes]]:
    if isinstance(source, bytes):
        with _naming_failures("the photo's bytes"):
            yield io.BytesIO(source)
        return
    with _naming_failures(os.fspath(source)):
        mode = Path(source).stat().st_mode
        if stat.S_ISDIR(mode):
            raise OSError("is a folder, not a photo")
        if not stat.S_ISREG(mode):  # Opening a pipe would wait for ever.
            raise OSError("is a pipe or a device, not a file")
        with Path(source).open("rb") as file:
            yield file


@contextmanager
def _parsing() -> Iterator[None]:
    """Turn the errors that Pillow raises for a missing or mistyped tag into decoding errors."""
    try:
        yield
    except (KeyError, TypeError) as error:
        raise ValueError("the file's header is damaged") from error


@contextmanager
def _naming_failures(name: str) -> Iterator[None]:
    try:
        yield
    except UnidentifiedImageError as error:
        formats = "JPEG, PNG, TIFF, WebP, BMP, AVIF or HEIC"
        raise EdgeBayesError(f"{name}: not a {formats} image") from error
    except MemoryError as error:
        raise EdgeBayesError(f"{name}: there is not enough memory to read it") from error
    except DECODING_ERRORS as error:
        raise EdgeBayesError(f"{name}: {' '.join(cause_of(error).split())}") from error


def _decode(source: EncodedPhoto, side: int) -> Photo:
    with _reading(source) as file, _parsing():

        def rewound() -> IO[bytes]:
            file.seek(0)
            return file

        image = open_file(file)
        width, height = image.size
        # JPEG can skip most of its work. Twice the network's size keeps the resize faithful.
        image.draft("RGB", (2 * side, 2 * side))
        reduced = image.size != (width, height)
        loaded = load_colour(image, lambda: open_file(rewound()))
        if image.format == "JPEG" and image.getpixel((-1, -1)) in MISSING_GREY:
            whole_jpeg(rewound().read())  # An end marker may follow a picture that was cut short.
        orientation = _turn_after_loading(image)
        upright = _turned(to_srgb(loaded), orientation)
        if not reduced:
            width, height = upright.size
        elif orientation in QUARTER_TURNS:
            width, height = height, width
        photo = _squared(upright, (width, height), side)
    return photo if isinstance(source, bytes) else replace(photo, path=Path(source))


def _from_array(array: NDArray[np.uint8], side: int) -> Photo:
    if array.dtype != np.uint8 or array.ndim != 3 or array.shape[2] != 3 or not array.size:
        advice = f". {SEVERAL_PHOTOS.format('photos')}" if array.ndim == 4 else ""
        raise EdgeBayesError(
            "a photo array must be HxWx3 uint8 RGB; "
            f"got shape {array.shape} of {array.dtype}{advice}"
        )
    if array.shape == (side, side, 3):
        image = Image.fromarray(array)
        return Photo(image, image.size, array.copy(), image)
    with _naming_failures("the photo array"):
        check_size((array.shape[1], array.shape[0]))
        image = Image.fromarray(array)
        return _squared(image, image.size, side)


def _squared(image: Image.Image, size: tuple[int, int], side: int) -> Photo:
    square = image.resize((side, side), Image.Resampling.BILINEAR)
    return Photo(image, size, np.asarray(square), square)
