"""A whole picture is read whatever happened to its trailer or metadata; a partial one never is."""

import io
import struct
import zlib

import numpy as np
import pytest
from PIL import ExifTags, Image

from edge_runtime import EdgeBayesError
from edge_runtime.image.io import load_photo
from edge_runtime.image.repair import png_chunk

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # Pillow's, on broken EXIF.
JPEG_KINDS = [{}, {"progressive": True}, {"optimize": True}, {"restart_marker_rows": 1}]
END = b"\xff\xd9"


def encoded(kind, seed=0, **options):
    noise = np.random.default_rng(seed).integers(0, 256, (12, 16, 3), dtype=np.uint8)
    file = io.BytesIO()
    Image.fromarray(noise).resize((80, 60)).save(file, kind, **options)
    return file.getvalue()


def turned():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    return exif


def assert_same(damaged, whole):
    np.testing.assert_array_equal(load_photo(damaged, 64).image, load_photo(whole, 64).image)


@pytest.mark.parametrize("options", JPEG_KINDS)
@pytest.mark.parametrize("ending", [b"", b"\xff", b"\0" * 500, b"\xff\x01", END + b"a video"])
def test_a_jpeg_needs_no_end_marker(options, ending):
    for seed in range(8):
        whole = encoded("JPEG", seed, **options)
        assert_same(whole[:-2] + ending, whole)


@pytest.mark.parametrize("options", JPEG_KINDS)
@pytest.mark.parametrize("filling", [b"", b"\0" * 5000])
def test_a_jpeg_cut_anywhere_is_refused(options, filling):
    whole = encoded("JPEG", **options)
    markers = [at for at in range(700, len(whole) - 10) if whole[at] == 0xFF and whole[at + 1]]
    for end in [*range(700, len(whole) - 10, 37), *markers]:
        with pytest.raises(EdgeBayesError, match="truncated"):
            load_photo(whole[:end] + filling, 64)


@pytest.mark.parametrize("options", [{}, {"restart_marker_rows": 1}])
def test_an_end_marker_does_not_hide_missing_rows(options):
    whole, grey = encoded("JPEG", **options), io.BytesIO()
    with pytest.raises(EdgeBayesError, match="truncated"):
        load_photo(whole[: len(whole) // 2] + END, 64)
    Image.new("RGB", (80, 60), (128, 128, 128)).save(grey, "JPEG", **options)
    assert (load_photo(grey.getvalue(), 64).pixels == 128).all()


@pytest.mark.parametrize(
    "segment",
    [b"\xff\xe0\0\x07JFIF\0", b"\xff\xee\0\x07Adobe", b"\xff\xe2\0\x0eICC_PROFILE\0"],
)
def test_a_broken_jpeg_segment_costs_neither_the_photo_nor_its_turn(segment):
    whole = encoded("JPEG", exif=turned())
    assert_same(whole[:2] + segment + whole[2:], whole)


@pytest.mark.parametrize(
    "chunk",
    [
        png_chunk(b"tEXt", b"a\0b")[:-4] + b"XXXX",
        png_chunk(b"zTXt", b"a\0\0" + zlib.compress(bytes(5_000_000))),
        png_chunk(b"iCCP", b"a\0\x09junk"),
        png_chunk(b"pHYs", b"\0"),
    ],
    ids=["checksum", "huge text", "profile", "short"],
)
def test_a_bad_ancillary_chunk_is_passed_over(chunk):
    whole = encoded("PNG", exif=turned())
    for place in (33, len(whole) - 12):
        assert_same(whole[:place] + chunk + whole[place:], whole)


def test_a_png_needs_its_rows_but_not_its_end():
    whole = encoded("PNG")
    for ending in (b"", b"\0\0\0", png_chunk(b"tEXt", bytes(99))[:30], b"\xfe" * 40):
        assert_same(whole[:-12] + ending, whole)
    assert_same(whole[:-16], whole)
    with pytest.raises(EdgeBayesError, match="truncated"):
        load_photo(whole[:-200], 64)


def test_a_webp_needs_its_rows_but_not_its_last_metadata():
    whole = encoded("WEBP", xmp=b"x" * 100)
    assert_same(whole[:-50], whole)
    with pytest.raises(EdgeBayesError):
        load_photo(whole[:-200], 64)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize(
    "exif", [b"junk", b"II*\0", b"II*\0\xff\xff\xff\x7f", b"MM\0*\0\0\0\x08\x09"]
)
def test_broken_exif_is_ignored(kind, exif):
    assert_same(encoded(kind, exif=b"Exif\0\0" + exif), encoded(kind))


def tiff(values, bits, order, compressed=False, extra=()):
    """Return a TIFF of (H, W, channels) values in one strip. Pillow writes none of these."""
    if bits == 16:
        data = values.astype(f"{order}u2").tobytes()
    else:
        planes = values.reshape(len(values), -1, 1) >> np.arange(bits)[::-1] & 1
        data = np.packbits(planes.reshape(len(values), -1), axis=1).tobytes()
    data = zlib.compress(data) if compressed else data
    height, width, channels = values.shape
    tags = {256: width, 257: height, 258: bits, 259: 8 if compressed else 1, 273: 8, 278: height}
    tags |= {262: 2 if channels == 3 else 1, 277: channels, 279: len(data), **dict(extra)}
    entries = [struct.pack(f"{order}HHIHH", tag, 3, 1, tags[tag], 0) for tag in sorted(tags)]
    header = {"<": b"II", ">": b"MM"}[order] + struct.pack(f"{order}HI", 42, 8 + len(data))
    return b"".join([header, data, struct.pack(f"{order}H", len(tags)), *entries, bytes(4)])


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("bits, compressed", [(12, False), (16, False), (16, True)])
def test_12_bit_values_keep_their_brightness_and_turn(channels, order, bits, compressed):
    values = np.random.default_rng(0).integers(0, 4096, (6, 9, channels))
    photo = load_photo(tiff(values, bits, order, compressed, {274: 3}), 8)
    np.testing.assert_array_equal(photo.image, np.broadcast_to(values >> 4, (6, 9, 3))[::-1, ::-1])


def test_12_bit_colour_in_a_png_keeps_its_brightness():
    values = np.random.default_rng(0).integers(0, 4096, (6, 9, 3))
    rows = b"".join(b"\0" + row.astype(">u2").tobytes() for row in values)
    header = png_chunk(b"IHDR", struct.pack(">IIBBBBB", 9, 6, 16, 2, 0, 0, 0))
    content = encoded("PNG")[:8] + header + png_chunk(b"IDAT", zlib.compress(rows))
    np.testing.assert_array_equal(load_photo(content, 8).image, values >> 4)


@pytest.mark.parametrize("channels", [1, 3])
def test_a_dark_16_bit_photo_stays_dark(channels):
    values = np.random.default_rng(0).integers(0, 12, (6, 9, channels))
    photo = load_photo(tiff(values * 257, 16, "<"), 8)
    np.testing.assert_array_equal(photo.image, np.broadcast_to(values, (6, 9, 3)))


def test_a_stated_range_is_used():
    values = np.random.default_rng(0).integers(0, 1024, (6, 9, 3))
    photo = load_photo(tiff(values, 16, "<", extra={281: 1023}), 8)
    np.testing.assert_array_equal(photo.image, values >> 2)


@pytest.mark.parametrize("bits", [12, 16])
def test_a_tiff_with_a_mistyped_tag_is_named(bits):
    whole = tiff(np.ones((6, 9, 3), int), bits, "<")
    offsets = [struct.pack("<HH", 273, kind) for kind in (3, 11)]  # A short, and a float.
    with pytest.raises(EdgeBayesError, match="the photo's bytes: the file's header is damaged"):
        load_photo(whole.replace(*offsets), 8)
