"""Whether a person must look: the rules that outlines and types share."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING

MIN_SAMPLES = 4  # Fewer agree with each other too easily for that to mean anything.

TOO_FEW_SAMPLES = f"fewer than {MIN_SAMPLES} samples cannot show doubt"
APPROXIMATE = "a single pass is only an approximation"


class Verdict(ABC):
    if TYPE_CHECKING:

        @property
        def samples(self) -> int: ...
        @property
        def approximate(self) -> bool: ...
        @property
        def _faults(self) -> list[str]: ...

    @property
    def unfit(self) -> bool:
        """The photo itself is at fault, so the result means little: take it again."""
        return bool(self._faults)

    @property
    def needs_review(self) -> bool:
        return bool(self.reasons)

    @property
    @abstractmethod
    def reasons(self) -> list[str]:
        """Why a person must look, in plain words."""

    def _obstacles(self) -> list[str]:
        """What keeps the model's own doubt from being judged."""
        if self.unfit:
            return list(self._faults)
        if self.approximate:
            return [APPROXIMATE]
        return [TOO_FEW_SAMPLES] * (self.samples < MIN_SAMPLES)
