"""Mending files whose pixels are whole but whose trailer or metadata is damaged.

Pillow's own switch for this holds for the whole process, and also lets missing rows through.
Each `mended_*` function returns the content to open instead, or None if the file needs no repair.
"""

import io
import re
import struct
import zlib
from collections.abc import Iterator
from typing import IO, NamedTuple

from PIL.JpegImagePlugin import JpegImageFile

PARSING_ERRORS = (OSError, SyntaxError, ValueError, struct.error, EOFError, IndexError)

JPEG_END = b"\xff\xd9"
JPEG_MARKER = re.compile(rb"\xff[^\x00\xff\xd0-\xd8]")  # Not stuffing, filling or a restart.
START_OF_SCAN, END_OF_IMAGE = 0xDA, 0xD9
APPLICATION_MARKERS = range(0xE0, 0xF0)
MARKERS_BETWEEN_SCANS = {0xC4, 0xCC, START_OF_SCAN, 0xDB, 0xDD, 0xFE, *APPLICATION_MARKERS}
# Arbitrary coded data with no marker in it, and more of it than libjpeg reads ahead.
PROBE_BYTES = bytes(range(0xA7, 0x17, -9))

PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
PNG_PIXEL_CHUNKS = {b"IHDR", b"PLTE", b"tRNS", b"IDAT"}
PNG_PARSED_CHUNKS = {b"cHRM", b"gAMA", b"iCCP", b"iTXt", b"pHYs", b"sRGB", b"tEXt", b"zTXt"}


class Segment(NamedTuple):
    """A JPEG marker and its payload, without the coded data that follows a scan's header."""

    marker: int
    start: int
    end: int


def mended_jpeg_end(file: IO[bytes]) -> bytes | None:
    """Supply a missing end marker. Raise OSError if picture data is missing too."""
    file.seek(-len(JPEG_END), io.SEEK_END)
    if file.read() == JPEG_END:
        return None
    file.seek(0)
    content = file.read()
    if any(segment.marker == END_OF_IMAGE for segment in _jpeg_segments(content)):
        return None  # Phones put depth maps and videos after the marker.
    return whole_jpeg(content)


def whole_jpeg(content: bytes) -> bytes:
    """Return the picture with a clean end marker, or raise OSError if some of its data is missing.

    libjpeg makes up whatever is missing before an end marker. A picture is whole only if it decodes
    the same when other data follows it.
    """
    scans: list[bytes] = []
    for marker, start, end in _jpeg_segments(content):
        if scans and marker not in MARKERS_BETWEEN_SCANS:
            content = content[:start]
            break
        if marker == START_OF_SCAN:
            scans.append(content[start + 4 : end])
    else:
        # An interrupted copy leaves zeros, which would decode. Real data may end in one or two.
        if content.endswith(bytes(3)):
            content = content.rstrip(b"\0")
            if content.endswith(b"\xff"):
                content += b"\0"  # A data byte of 255 is always followed by a zero.
    content = content.rstrip(b"\xff")
    # Several scans give no pixels before the end marker.
    probed = content + PROBE_BYTES + (JPEG_END if len(scans) > 1 else b"")
    try:
        whole = _scans_are_complete(scans, JpegImageFile(io.BytesIO(content)).layers)
        whole = whole and _pixel_checksum(probed) == _pixel_checksum(content + JPEG_END)
    except PARSING_ERRORS:
        whole = False
    if not whole:
        raise OSError("the file is truncated, and part of the picture is missing")
    return content + JPEG_END


def mended_jpeg_metadata(content: bytes) -> bytes:
    """Drop the metadata segments that Pillow cannot parse."""
    metadata, picture = list[bytes](), list[bytes]()
    for marker, start, end in _jpeg_segments(content):
        if marker == START_OF_SCAN:
            header, data = b"".join(picture) + content[start:end], content[end:]
            break
        (metadata if marker in APPLICATION_MARKERS else picture).append(content[start:end])
    else:
        return content
    kept = [segment for segment in metadata if _jpeg_opens(content[:2] + segment + header)]
    return b"".join([content[:2], *kept, header, data])


def mended_png(file: IO[bytes]) -> bytes | None:
    """Drop the ancillary chunks that are cut short or cannot be parsed, and mend checksums."""
    size = file.seek(0, io.SEEK_END)
    position, repairs = len(PNG_SIGNATURE), []
    while position + 8 <= size:
        file.seek(position)
        length, kind = struct.unpack(">I4s", file.read(8))
        end = position + 12 + length
        if kind == b"IEND" or not kind.isalpha():
            break
        if kind not in PNG_PIXEL_CHUNKS:
            stored = file.read(min(length + 4, size))
            usable = end <= size and _png_chunk_parses(kind, stored[:-4])
            chunk = png_chunk(kind, stored[:-4]) if usable else b""
            if not usable or chunk[8:] != stored:
                repairs.append((position, end, chunk))
        position = end
    if not repairs:
        return None
    file.seek(0)
    content = bytearray(file.read())
    for start, end, chunk in reversed(repairs):
        content[start:end] = chunk
    return bytes(content)


def png_chunk(kind: bytes, payload: bytes) -> bytes:
    """Return a PNG chunk with its length and checksum."""
    return len(payload).to_bytes(4) + kind + payload + zlib.crc32(kind + payload).to_bytes(4)


def mended_webp(file: IO[bytes]) -> bytes | None:
    """Drop a last chunk that is cut short. Metadata comes last; libwebp misses a lost picture."""
    size = file.seek(0, io.SEEK_END)
    file.seek(4)
    if int.from_bytes(file.read(4), "little") + 8 <= size:
        return None
    content, end = file.read(), 4
    while end + 8 <= len(content):
        length = int.from_bytes(content[end + 4 : end + 8], "little")
        if end + 8 + length > len(content):
            break
        end += 8 + length + length % 2
    return b"RIFF" + end.to_bytes(4, "little") + content[:end].ljust(end, b"\0")


def _jpeg_segments(content: bytes) -> Iterator[Segment]:
    position = 2
    while found := JPEG_MARKER.search(content, position):
        position = found.end() + int.from_bytes(content[found.end() : found.end() + 2])
        yield Segment(found[0][1], found.start(), position)


def _scans_are_complete(scans: list[bytes], components: int) -> bool:
    """Return whether the scans' headers bring all 64 coefficients to their last bit."""
    finished = set()
    for header in scans:
        first, last, bits = header[-3:]
        if bits & 0x0F == 0:
            finished |= {(part, k) for part in header[1:-3:2] for k in range(first, last + 1)}
    return len(finished) >= 64 * components


def _pixel_checksum(jpeg: bytes) -> int:
    return zlib.crc32(JpegImageFile(io.BytesIO(jpeg)).tobytes())


def _jpeg_opens(header: bytes) -> bool:
    try:
        JpegImageFile(io.BytesIO(header))
    except PARSING_ERRORS:
        return False
    return True


def _png_chunk_parses(kind: bytes, payload: bytes) -> bool:
    from PIL.PngImagePlugin import PngStream

    try:
        if kind in PNG_PARSED_CHUNKS:
            PngStream(io.BytesIO(payload)).call(kind, 0, len(payload))
    except PARSING_ERRORS:
        return False
    return True
