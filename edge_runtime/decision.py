"""The decision whether a person must look, by the rules that both tasks share."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

MIN_SAMPLES = 4  # Fewer agree with each other too easily for that to mean anything.

TOO_FEW_SAMPLES = f"fewer than {MIN_SAMPLES} samples cannot show doubt"
APPROXIMATE = "a single pass is only an approximation"


class Decision(ABC):
    """Derives `unfit`, `reasons` and `needs_review` for one model's result."""

    if TYPE_CHECKING:

        @property
        def samples(self) -> int: ...
        @property
        def approximate(self) -> bool: ...
        @property
        def _photo_faults(self) -> list[str]: ...

    @property
    def unfit(self) -> bool:
        """Whether the photo is of poor quality or out of distribution, and must be retaken."""
        return bool(self._photo_faults)

    @property
    def reasons(self) -> list[str]:
        """Why a person must look, in plain words. The first rule that applies is given."""
        if self.unfit:
            return list(self._photo_faults)
        if self.approximate:
            return [APPROXIMATE]
        if self.samples < MIN_SAMPLES:
            return [TOO_FEW_SAMPLES]
        return self._uncertainty_reasons()

    @abstractmethod
    def _uncertainty_reasons(self) -> list[str]:
        """Return the reasons that the model's own uncertainty gives."""
