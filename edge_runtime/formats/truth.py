"""What every format is read into, and what the user says about reading it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge_runtime.errors import EdgeBayesError

Mask = NDArray[np.bool_]
Size = tuple[int, int]
"""Width and height of the upright photo."""

CLASSES_SHOWN = 30
NOTHING = "none"  # As an ignored class, it keeps a format's own from being ignored.


class Truth(NamedTuple):
    lesion: Mask
    ignored: Mask | None = None
    """The pixels that nobody labelled, if any. They count neither in training nor in scores."""

    def scored(self, predicted: Mask) -> Mask:
        return predicted if self.ignored is None else predicted & ~self.ignored


Outline = Callable[[Size], Truth]
"""One photo's annotation, drawn when it is needed."""


@dataclass(frozen=True)
class Marking:
    lesion: tuple[str, ...] = ()
    """The classes that are lesion. It may be empty where there is only one."""
    ignore: tuple[str, ...] = ()
    """The classes whose pixels are ignored. If empty, those that the format says so of."""
    unannotated_healthy: bool = False


def healthy(size: Size) -> Truth:
    return Truth(np.zeros(size[::-1], bool))


def truth_of(lesion: Mask, ignored: Mask) -> Truth:
    ignored = ignored & ~lesion
    return Truth(lesion, ignored if ignored.any() else None)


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
