"""A mask of a photo's own size, at eight pixels a byte."""

import struct
import zlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from edge_runtime.image.repair import PNG_SIGNATURE, png_chunk


@dataclass(frozen=True, eq=False)
class BitMask:
    """A boolean (height, width) mask, packed so that a large photo's takes little memory."""

    bits: NDArray[np.uint8]
    """The rows as `np.packbits` packs them: (height, bytes)."""
    width: int

    @cached_property
    def area(self) -> int:
        return int(np.count_nonzero(np.unpackbits(self.bits[self.bits.any(axis=1)])))

    def unpacked(self) -> NDArray[np.bool_]:
        return np.unpackbits(self.bits, axis=1, count=self.width).view(np.bool_)

    def png(self) -> bytes:
        """Return a 1-bit PNG of these rows. Pillow would unpack and pack them again."""
        header = struct.pack(">IIBBBBB", self.width, len(self.bits), 1, 0, 0, 0, 0)
        rows = np.pad(self.bits, ((0, 0), (1, 0)))  # A row starts with its filter: none.
        chunks = {b"IHDR": header, b"IDAT": zlib.compress(rows.data, 1), b"IEND": b""}
        return PNG_SIGNATURE + b"".join(png_chunk(*chunk) for chunk in chunks.items())
