"""What a builder is told about the network that it must make."""

from collections.abc import Iterable
from dataclasses import dataclass

from train.models.blocks import Array
from train.models.pretrained import Pretrained

NORM_MOMENTUM = 0.9  # Keras's 0.99 leaves the statistics stale in a run of a few hundred steps.
HEAD = "head"  # Starts the name of each of a classifier's layers that depends on its labels.

Batch = tuple[Array, Array]
"""Pixels (B, side, side, 3) of 0 to 255, and what the loss compares the logits with."""


@dataclass(frozen=True, kw_only=True)
class Blueprint:
    """A builder's model takes pixels (N, H, W, 3) of 0 to 255, of any size, and gives logits.

    It must name each layer that has variables, since checkpoints find them by name.
    """

    name: str
    dropout_in: str
    dropout_rate: float
    labels: int = 0
    """How many labels a classifier tells apart."""
    folded: bool = False
    """Whether a MobileNetV2 encoder has its normalization folded in, as a pretrained one does."""
    pretrained: Pretrained | None = None
    """The weights to start from. It is None if they are random, or will be assigned later."""
    batches: Iterable[Batch] = ()
    """Training batches, which guide the pruning."""

    @property
    def contracting_rate(self) -> float:
        return self.dropout_rate if self.dropout_in in {"both", "contracting"} else 0

    @property
    def expansive_rate(self) -> float:
        return self.dropout_rate if self.dropout_in in {"both", "expansive"} else 0
