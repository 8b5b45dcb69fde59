"""What every format is read into."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_runtime.errors import EdgeBayesError

Mask = NDArray[np.bool_]
Size = tuple[int, int]
"""Width and height of the upright photo."""

CLASSES_SHOWN = 30
NOTHING = "none"  # As an ignored class, it keeps a format's own from being ignored.


class GroundTruth(NamedTuple):
    lesion: Mask
    ignored: Mask | None = None
    """The pixels that nobody labelled, if any. They count neither in training nor in scores."""

    def scored(self, predicted: Mask) -> Mask:
        return predicted if self.ignored is None else predicted & ~self.ignored


Annotation = Callable[[Size], GroundTruth]
"""One photo's annotation, drawn when it is needed."""


def healthy(size: Size) -> GroundTruth:
    return GroundTruth(np.zeros(size[::-1], bool))


def truth_of(lesion: Mask, ignored: Mask) -> GroundTruth:
    ignored = ignored & ~lesion
    return GroundTruth(lesion, ignored if ignored.any() else None)


def listed(classes: Iterable[str]) -> str:
    names = list(classes)
    return ", ".join(names[:CLASSES_SHOWN]) + ", ..." * (len(names) > CLASSES_SHOWN)


def check_size(source: object, size: Size, photo: Size) -> None:
    if size != photo:
        hint = "; was it labelled without its EXIF rotation?" * (size[::-1] == photo)
        raise EdgeBayesError(
            f"{source}: is {size[0]}x{size[1]}, but its photo is {photo[0]}x{photo[1]} "
            f"when upright{hint}"
        )
