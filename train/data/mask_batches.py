"""A segmenter's training examples, loss and score."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.evaluation.overlap import Overlap
from train.data.augment import Bytes, rephotograph
from train.data.batches import Batches, Framing
from train.losses import segmentation_loss
from train.models.blocks import Array


@dataclass(frozen=True)
class MaskBatches(Batches):
    """A photo's truth is its lesion mask, and then its ignored pixels if any photo has some."""

    def loss(self, truth: Any, logits: Any) -> Any:
        return segmentation_loss(truth, logits)

    def score(self, logits: Array, indices: NDArray[np.intp]) -> tuple[float, float]:
        (count, side), stride = logits.shape[:2], round(self.stride)
        masks = np.stack(self._truth(indices), axis=-1)
        cells = masks.reshape(count, side, stride, side, stride, -1)
        truth = _weighted(cells.mean(axis=(2, 4), dtype=np.float32))
        predicted = (logits > 0) & (truth[..., 1:] > 0.5).all(axis=-1)
        loss = segmentation_loss(truth, logits[..., None])
        return float(loss), Overlap().add(predicted, truth[..., 0] > 0.5).dice

    def _framing(self, *, whole: bool) -> tuple[Framing, int]:
        size, crop, batch = self.recipe.size, self.recipe.crop, self.recipe.batch
        if not whole:
            return Framing(crop, crop / size, any_range=True), batch
        # With as many pixels in a batch as before, a step takes as long.
        return Framing(size, 1, any_range=True, whole_share=0.5), round(batch * (crop / size) ** 2)

    def _truth(self, index: int | NDArray[np.intp]) -> list[Bytes]:
        masks = [self.photos.masks[index]]
        return [*masks, self.photos.ignored[index]] if self.photos.ignored_share else masks

    def _pseudo_truth(self, target: NDArray[np.float16]) -> list[Bytes]:
        lesion = np.rint(255 * target.astype(np.float32)).astype(np.uint8)
        return [lesion, np.zeros_like(lesion)] if self.photos.ignored_share else [lesion]

    def _example(
        self, pixels: Bytes, truth: list[Bytes], framing: Framing, rng: np.random.Generator
    ) -> tuple[Bytes, Array]:
        crop, cells = framing.crop(rng, truth[0]), round(framing.side / self.stride)
        masks = np.dstack([np.asarray(crop.of(mask, cells)) for mask in truth])
        return rephotograph(crop.of(pixels, framing.side), rng), _weighted(masks)


def _weighted(masks: np.ndarray) -> Array:
    """Turn lesion and ignored, each of 0 to 255, into the lesion's share and the loss's weight."""
    shares = masks / np.float32(255)
    shares[..., 1:] = 1 - shares[..., 1:]
    return shares
