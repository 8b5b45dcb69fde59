"""Overlap between predicted and true masks."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass
class Overlap:
    """Counts of pixels, which are added photo by photo."""

    shared: int = 0
    predicted: int = 0
    true: int = 0

    def add(self, predicted: NDArray[np.bool_], true: NDArray[np.bool_]) -> "Overlap":
        self.shared += int(np.count_nonzero(predicted & true))
        self.predicted += int(np.count_nonzero(predicted))
        self.true += int(np.count_nonzero(true))
        return self

    @property
    def dice(self) -> float:
        """The Dice of all the pixels added. Two empty masks agree fully."""
        total = self.predicted + self.true
        return 2 * self.shared / total if total else 1.0
