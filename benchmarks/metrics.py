"""Overlap between predicted and true masks."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray


def dice(shared: int, total: int) -> float:
    """From the overlap and the sum of the two areas. Two empty masks agree fully."""
    return 2 * shared / total if total else 1.0


@dataclass
class Overlap:
    """Pixel counts, added photo by photo."""

    shared: list[int] = field(default_factory=list)
    predicted: list[int] = field(default_factory=list)
    true: list[int] = field(default_factory=list)

    def add(self, predicted: NDArray[np.bool_], true: NDArray[np.bool_]) -> None:
        self.shared.append(int(np.count_nonzero(predicted & true)))
        self.predicted.append(int(np.count_nonzero(predicted)))
        self.true.append(int(np.count_nonzero(true)))

    @property
    def pooled_dice(self) -> float:
        """Over all pixels of all photos together."""
        return dice(sum(self.shared), sum(self.predicted) + sum(self.true))

    @property
    def photo_dice(self) -> float:
        """The mean over photos. A healthy photo scores 1 if nothing is outlined, or else 0."""
        counts = zip(self.shared, self.predicted, self.true, strict=True)
        return float(np.mean([dice(shared, found + true) for shared, found, true in counts]))

    @property
    def false_alarms(self) -> int:
        """Healthy photos on which anything is outlined."""
        return sum(p > 0 and t == 0 for p, t in zip(self.predicted, self.true, strict=True))
