"""A mask of a photo's own size, at eight pixels a byte."""

import struct
import zlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

PNG_START = b"\x89PNG\r\n\x1a\n"


@dataclass(frozen=True, eq=False)
class BitMask:
    bits: NDArray[np.uint8]
    """(height, bytes), as `np.packbits` packs rows."""
    width: int

    @cached_property
    def area(self) -> int:
        return int(np.count_nonzero(np.unpackbits(self.bits[self.bits.any(axis=1)])))

    def unpacked(self) -> NDArray[np.bool_]:
        return np.unpackbits(self.bits, axis=1, count=self.width).view(np.bool_)

    def png(self) -> bytes:
        """As a 1-bit PNG, whose rows these are. Pillow would take a byte a pixel and repack it."""
        header = struct.pack(">IIBBBBB", self.width, len(self.bits), 1, 0, 0, 0, 0)
        rows = np.pad(self.bits, ((0, 0), (1, 0)))  # A row starts with its filter: none.
        chunks = b"IHDR" + header, b"IDAT" + zlib.compress(rows.data, 1), b"IEND"
        return PNG_START + b"".join(
            (len(chunk) - 4).to_bytes(4) + chunk + zlib.crc32(chunk).to_bytes(4) for chunk in chunks
        )
