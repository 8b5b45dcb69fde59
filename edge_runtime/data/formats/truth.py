"""The ground truth of one photo, which every format is read into."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
Size = tuple[int, int]
"""Width and height in pixels."""

CLASSES_SHOWN = 30
NOTHING = "none"  # As an ignored class, it keeps a format's own from being ignored.


class GroundTruth(NamedTuple):
    """Both masks have the shape (H, W) of the upright photo."""

    lesion: Mask
    ignored: Mask | None = None
    """The pixels that nobody labelled, if any. They count neither in training nor in scores."""

    def scored(self, predicted: Mask) -> Mask:
        """Return `predicted` without the ignored pixels."""
        return predicted if self.ignored is None else predicted & ~self.ignored


Annotation = Callable[[Size], GroundTruth]
"""It draws one photo's ground truth when given the size of the upright photo."""


def healthy(size: Size) -> GroundTruth:
    """Return the ground truth of a photo without a lesion."""
    return GroundTruth(np.zeros(size[::-1], bool))


def truth_of(lesion: Mask, ignored: Mask) -> GroundTruth:
    """Return the ground truth in which a pixel that is in both masks is lesion."""
    ignored = ignored & ~lesion
    return GroundTruth(lesion, ignored if ignored.any() else None)


def listed(classes: Iterable[str]) -> str:
    """Return the names for a message, cut short if they are many."""
    names = list(classes)
    if len(names) > CLASSES_SHOWN:
        names = [*names[:CLASSES_SHOWN], "..."]
    return ", ".join(names)
