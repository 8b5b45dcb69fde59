"""Opening each image format with Pillow, under our own limits.

`Image.open` applies a limit on pixels that holds for the whole process and refuses a 200-megapixel
phone photo. Each format's class is therefore called directly, and that limit is left as it is.
"""

import io
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from typing import IO, Any

from PIL import Image, UnidentifiedImageError
from PIL.JpegImagePlugin import JpegImageFile

from edge_runtime.image import repair

MAX_PIXELS = 250_000_000
MAX_SIDE = 65_535  # The most that a JPEG can have.


def open_file(file: IO[bytes]) -> Image.Image:
    """Return the image in `file`, whatever its name says. Pixels are decoded on first use."""
    start = file.read(64)
    file.seek(0)
    opener = next((o for at, magic, o in SIGNATURES if start.startswith(magic, at)), None)
    if opener is None:
        raise UnidentifiedImageError
    image = opener(file)
    check_size(image.size)
    return image


def check_size(size: tuple[int, int]) -> None:
    """Raise ValueError if a picture of this width and height is past the limits."""
    if size[0] * size[1] > MAX_PIXELS:
        raise ValueError(f"is past the limit of {MAX_PIXELS // 10**6} megapixels")
    if max(size) > MAX_SIDE:
        raise ValueError(f"is {size[0]}x{size[1]}, past the limit of {MAX_SIDE:,} pixels a side")


def _jpeg(file: IO[bytes]) -> Image.Image:
    try:
        image = JpegImageFile(file)
    except repair.PARSING_ERRORS:
        file.seek(0)
        file = io.BytesIO(repair.mended_jpeg_metadata(file.read()))
        image = JpegImageFile(file)
    check_size(image.size)  # Mending the end decodes the picture.
    mended = repair.mended_jpeg_end(file)
    return image if mended is None else JpegImageFile(io.BytesIO(mended))


def _png(file: IO[bytes]) -> Image.Image:
    from PIL.PngImagePlugin import PngImageFile

    return PngImageFile(_rewound(file, repair.mended_png(file)))


def _webp(file: IO[bytes]) -> Image.Image:
    from PIL.WebPImagePlugin import WebPImageFile

    return WebPImageFile(_rewound(file, repair.mended_webp(file)))


def _bmp(file: IO[bytes]) -> Image.Image:
    from PIL.BmpImagePlugin import BmpImageFile

    return BmpImageFile(file)


def _tiff(file: IO[bytes]) -> Image.Image:
    from PIL.TiffImagePlugin import TiffImageFile

    try:
        image: Any = TiffImageFile(file)
    except SyntaxError:
        return _packed_12_bit_tiff(file)
    check_size(image.size)
    if Image.MAX_IMAGE_PIXELS and image.width * image.height > Image.MAX_IMAGE_PIXELS:
        # Pillow applies its limit again when it allocates a TIFF, unless that is already done.
        stored_size = image.tag_v2[256], image.tag_v2[257]
        image.im = Image.new(image.mode, stored_size, None).im
    return image


def _packed_12_bit_tiff(file: IO[bytes]) -> Image.Image:
    """Read the uncompressed 12-bit layouts that Pillow lacks: RGB, and big-endian grey."""
    import numpy as np
    from PIL import ExifTags, TiffImagePlugin

    file.seek(0)
    directory = TiffImagePlugin.ImageFileDirectory_v2(file.read(8))
    file.seek(directory.next)
    directory.load(file)
    tags = directory.named()
    channels = {1: 1, 2: 3}.get(tags.get("PhotometricInterpretation", 0))
    if not (
        set(tags.get("BitsPerSample", ())) == {12}
        and tags.get("SamplesPerPixel", 1) == channels
        and tags.get("Compression", 1) == tags.get("PlanarConfiguration", 1) == 1
        and {"ImageWidth", "ImageLength", "StripOffsets", "StripByteCounts"} <= tags.keys()
    ):
        raise ValueError("this TIFF is damaged or of a rare layout; save it as 8 or 16-bit")
    width, height = tags["ImageWidth"], tags["ImageLength"]
    check_size((width, height))
    file.seek(0)
    content = file.read()
    strips = zip(tags["StripOffsets"], tags["StripByteCounts"], strict=True)
    data = b"".join(content[start : start + count] for start, count in strips)
    samples = np.asarray(Image.frombytes("I;16", (width * channels, height), data, "raw", "I;12"))
    pixels = (samples >> 4).astype(np.uint8)
    image = Image.fromarray(pixels.reshape(height, width, 3) if channels == 3 else pixels)
    image.info["icc_profile"] = tags.get("ICCProfile")
    image.getexif()[ExifTags.Base.Orientation] = tags.get("Orientation", 1)
    return image


def _avif_or_heic(file: IO[bytes]) -> Image.Image:
    """Both are HEIF containers. The first box lists the brands that tell them apart."""
    start = file.read(256)
    brands = start[8 : int.from_bytes(start[:4])]
    file.seek(0)
    if b"avif" in brands or b"avis" in brands:
        with suppress(ImportError):
            if (plugin := import_module("PIL.AvifImagePlugin")).SUPPORTED:
                return plugin.AvifImageFile(file)
        raise ValueError('AVIF needs a newer Pillow; run: pip install "pillow>=11.3"')
    if not find_spec("pillow_heif"):
        raise ValueError("HEIC needs an extra here; run: pip install pillow-heif")
    return import_module("pillow_heif").HeifImageFile(file)


def _rewound(file: IO[bytes], mended: bytes | None) -> IO[bytes]:
    file.seek(0)
    return file if mended is None else io.BytesIO(mended)


# The offset and bytes by which each format is recognized, and its opener.
SIGNATURES = (
    (0, b"\xff\xd8\xff", _jpeg),
    (0, repair.PNG_SIGNATURE, _png),
    (0, (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+", b"II\0*", b"MM*\0"), _tiff),
    (8, b"WEBP", _webp),
    (4, b"ftyp", _avif_or_heic),
    (0, b"BM", _bmp),
)
