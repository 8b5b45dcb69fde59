"""The front door for outlines."""

from typing import cast

from edge_runtime.calibration import MaskCalibration
from edge_runtime.errors import EdgeBayesError
from edge_runtime.image.io import Photo, PhotoSource, load_photo
from edge_runtime.model import AUTO, MAX_SEED, SINGLE, Model, SampleCount, promised, within
from edge_runtime.model_file import SEGMENTATION
from edge_runtime.sampling.adaptive import sample_adaptively
from edge_runtime.sampling.interpreter import Sampler
from edge_runtime.sampling.monte_carlo import (
    MonteCarloSamples,
    deterministic_maps,
    sample_maps,
    student_maps,
)
from edge_runtime.segmentation import Segmentation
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
        samples: SampleCount = AUTO,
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
            monte_carlo = self._draw(sampler, loaded, samples, seed)
        return Segmentation(
            loaded, monte_carlo, calibration, calibration.temperature, recall=recall
        )

    def predict_without_dropout(self, photo: PhotoSource | Photo) -> Segmentation:
        """One plain pass: the free alternative that `evaluate` holds sampling against."""
        loaded, calibration = load_photo(photo, self.metadata.size), self.calibration
        with self._sampler() as sampler:
            monte_carlo = deterministic_maps(sampler, loaded.pixels)
        temperature = calibration.temperature_without_dropout
        return Segmentation(loaded, monte_carlo, calibration, temperature, recall=DEFAULT_RECALL)

    def checked(self, samples: SampleCount) -> SampleCount:
        samples = super().checked(samples)
        if samples == SINGLE and not self.metadata.student:
            raise EdgeBayesError(
                f"{self._path}: has no student for a single pass; "
                "make it again with `edgebayes convert`"
            )
        return samples

    def _draw(
        self, sampler: Sampler, photo: Photo, samples: SampleCount, seed: int
    ) -> MonteCarloSamples:
        flips, calibration = self.metadata.flips, self.calibration
        if samples == AUTO:
            return sample_adaptively(
                sampler, photo.pixels, seed, flips=flips, clearance=calibration.clearance
            )
        if samples == SINGLE:
            return student_maps(sampler, photo.pixels)
        return sample_maps(sampler, photo.pixels, samples, seed, flips=flips)
