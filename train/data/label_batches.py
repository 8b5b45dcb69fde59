"""A classifier's training examples, loss and score."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from convert.calibration.classification import fit_label_temperature
from train.data.augment import Bytes, relight
from train.data.batches import Batches, Framing
from train.losses import classification_loss
from train.models.blocks import Array

# A photo is drawn in proportion to its label's count to the power of minus this. At 0 rare labels
# are hardly learned; at 1 they are named far too often.
REBALANCING = 0.35


@dataclass(frozen=True)
class LabelBatches(Batches):
    """A photo's truth is as `classification_loss` takes it."""

    @property
    def labels(self) -> list[str]:
        return self.photos.labels

    def loss(self, truth: Any, logits: Any) -> Any:
        smoothing = self.recipe.spec.label_smoothing
        return classification_loss(truth, logits, self.recipe.prior_weight, smoothing)

    def score(self, logits: Array, indices: NDArray[np.intp]) -> tuple[float, float]:
        """Take the loss at the best temperature, since conversion cures mere overconfidence."""
        classes = self.photos.classes[indices]
        scaled = logits / fit_label_temperature(logits[:, None], classes)
        loss = classification_loss(self._table[indices], scaled, self.recipe.prior_weight)
        return float(loss), float(np.mean(logits.argmax(axis=1) == classes))

    def _framing(self, *, whole: bool) -> tuple[Framing, int]:
        size, crop = self.recipe.size, self.recipe.crop
        framing = Framing(size, 1, whole_share=1) if whole else Framing(crop, crop / size)
        return framing, self.recipe.batch

    def _truth(self, index: int) -> Array:
        return self._table[index]

    def _pseudo_truth(self, target: NDArray[np.float16]) -> Array:
        """Mark no label as implausible, since an unlabelled photo has no site."""
        return np.append(target, np.zeros_like(target)).astype(np.float32)

    def _example(
        self, pixels: Bytes, truth: Array, framing: Framing, rng: np.random.Generator
    ) -> tuple[Bytes, Array]:
        # Colour and texture tell types apart, so they change far less than for a segmenter.
        return relight(framing.crop(rng).of(pixels, framing.side), rng), truth

    def _weights(self) -> NDArray[np.float64]:
        classes = self.photos.classes[self.indices]
        return np.bincount(classes).astype(np.float64)[classes] ** -REBALANCING

    @cached_property
    def _table(self) -> Array:
        implausible = [
            [label not in self.plausible.get(example.site, self.labels) for label in self.labels]
            for example in self.photos.examples
        ]
        one_hot = np.eye(len(self.labels))[self.photos.classes]
        return np.hstack([one_hot, implausible], dtype=np.float32)
