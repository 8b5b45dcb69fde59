"""The result for one photo, and its maps at any size."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from edge_runtime.moments import Map
from edge_runtime.photos import Photo

THRESHOLD = 0.5


@dataclass(frozen=True, eq=False)
class Segmentation:
    """Maps are (height, width) of the upright photo, and are made on first use."""

    photo: Photo = field(repr=False)
    mean: Map = field(repr=False)
    """The probability on the network's own square grid."""
    deviation: Map = field(repr=False)
    """The uncertainty on the network's own square grid."""
    samples: int
    """How many were drawn. A model without dropout is run once."""

    @cached_property
    def probability(self) -> Map:
        """Of lesion, 0 to 1: the mean over the samples."""
        return resize_map(self.mean, self.photo.size)

    @cached_property
    def uncertainty(self) -> Map:
        """0 to 0.5: the standard deviation over the samples."""
        return resize_map(self.deviation, self.photo.size)

    @cached_property
    def mask(self) -> NDArray[np.bool_]:
        """True where `probability` is above one half."""
        return self.probability > THRESHOLD


def resize_map(values: Map, size: tuple[int, int]) -> Map:
    """Resize (H, W) to `size`, which is (width, height)."""
    return np.array(Image.fromarray(values).resize(size, Image.Resampling.BILINEAR))
