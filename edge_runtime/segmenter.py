"""The model that outlines lesions."""

from typing import cast

from edge_runtime.calibration import MaskCalibration
from edge_runtime.errors import EdgeBayesError
from edge_runtime.image.io import Photo, PhotoSource
from edge_runtime.model import (
    AUTO,
    MAX_SEED,
    SINGLE,
    Model,
    Predictor,
    SampleCount,
    promised,
    within,
)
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

DEFAULT_RECALL = 0.9


class Segmenter(Model, Predictor[Segmentation]):
    """Outlines lesions with a model made by `edgebayes convert`. Threads may share it.

    Example:
        result = Segmenter("model.tflite").predict("photo.jpg")
        result.mask, result.uncertainty, result.needs_review
    """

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
        """Outline the lesions in one photo. The same arguments always give the same result.

        Args:
            photo: A path, encoded bytes, a PIL image or an HxWx3 uint8 RGB array.
            samples: The number of Monte Carlo samples; "auto" for adaptive sampling; or "single"
                for one pass that only approximates sampling, for a live preview.
            seed: Chooses the dropout masks.
            recall: The share of a lesion's pixels that `safety_mask` must hold, averaged over
                new patients.
        """
        samples, seed = self.checked(samples), within("seed", seed, 0, MAX_SEED)
        recall = promised("recall", recall)
        loaded, calibration = self._load(photo), self.calibration
        with self._sampler() as sampler:
            monte_carlo = self._sample(sampler, loaded, samples, seed)
        return Segmentation(
            loaded,
            calibration.without_specks(monte_carlo),
            calibration,
            calibration.temperature,
            recall=recall,
            seed=seed,
            synthetic_model=self.metadata.synthetic,
        )

    def predict_without_dropout(self, photo: PhotoSource | Photo) -> Segmentation:
        """Run one pass with dropout off: the deterministic baseline of `evaluate`."""
        loaded, calibration = self._load(photo), self.calibration
        with self._sampler() as sampler:
            monte_carlo = deterministic_maps(sampler, loaded.pixels)
        temperature = calibration.temperature_without_dropout
        return Segmentation(
            loaded,
            calibration.without_specks(monte_carlo),
            calibration,
            temperature,
            recall=DEFAULT_RECALL,
            synthetic_model=self.metadata.synthetic,
        )

    def checked(self, samples: SampleCount) -> SampleCount:
        samples = super().checked(samples)
        if samples == SINGLE and not self.metadata.student:
            raise EdgeBayesError(
                f"{self._path}: has no student for a single pass; "
                "make it again with `edgebayes convert`"
            )
        return samples

    def _sample(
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
