"""The front door for outlines."""

from typing import cast

from edge_runtime.calibration import MaskCalibration
from edge_runtime.draws import Draws, draw, draw_from_student, draw_without_dropout
from edge_runtime.errors import EdgeBayesError
from edge_runtime.model import AUTO, MAX_SEED, SINGLE, Model, Samples, promised, within
from edge_runtime.model_file import SEGMENTATION
from edge_runtime.photos import Photo, PhotoSource, load_photo
from edge_runtime.sampler import Sampler
from edge_runtime.segmentation import Segmentation
from edge_runtime.settling import settle
from edge_runtime.streaming import Streaming

DEFAULT_RECALL = 0.9


class Segmenter(Model, Streaming[Segmentation]):
    """Outlines lesions with a model made by `edgebayes convert`. Threads may share it."""

    task = SEGMENTATION

    @property
    def calibration(self) -> MaskCalibration:
        return cast(MaskCalibration, self.metadata.calibration)

    def predict(
        self,
        photo: PhotoSource | Photo,
        *,
        samples: Samples = AUTO,
        seed: int = 0,
        recall: float = DEFAULT_RECALL,
    ) -> Segmentation:
        """Sample the model on a path, encoded bytes, a PIL image or an HxWx3 uint8 RGB array.

        `samples` is a count; or "auto", which draws until the result has settled; or "single",
        one pass that only approximates sampling, for live preview.

        The same photo, `samples` and `seed` always give the same result. `recall` is the share of
        a lesion's pixels that the result's `safety_mask` must hold on average.
        """
        samples, seed = self.checked(samples), within("seed", seed, 0, MAX_SEED)
        recall = promised("recall", recall)
        loaded, calibration = load_photo(photo, self.metadata.size), self.calibration
        with self._sampler() as sampler:
            draws = self._draw(sampler, loaded, samples, seed)
        return Segmentation(loaded, draws, calibration, calibration.temperature, recall=recall)

    def predict_without_dropout(self, photo: PhotoSource | Photo) -> Segmentation:
        """One plain pass: the free alternative that `evaluate` holds sampling against."""
        loaded, calibration = load_photo(photo, self.metadata.size), self.calibration
        with self._sampler() as sampler:
            draws = draw_without_dropout(sampler, loaded.pixels)
        temperature = calibration.temperature_without_dropout
        return Segmentation(loaded, draws, calibration, temperature, recall=DEFAULT_RECALL)

    def checked(self, samples: Samples) -> Samples:
        samples = super().checked(samples)
        if samples == SINGLE and not self.metadata.student:
            raise EdgeBayesError(
                f"{self._path}: has no student for a single pass; "
                "make it again with `edgebayes convert`"
            )
        return samples

    def _draw(self, sampler: Sampler, photo: Photo, samples: Samples, seed: int) -> Draws:
        views, calibration = self.metadata.views, self.calibration
        if samples == AUTO:
            return settle(sampler, photo.pixels, seed, views=views, clearance=calibration.clearance)
        if samples == SINGLE:
            return draw_from_student(sampler, photo.pixels)
        return draw(sampler, photo.pixels, samples, seed, views=views)
