"""The model that names a lesion's type."""

from typing import cast

from edge_runtime.calibration import LabelCalibration
from edge_runtime.classification import Classification
from edge_runtime.errors import OptionError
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
from edge_runtime.model_file import CLASSIFICATION
from edge_runtime.names import key
from edge_runtime.sampling.monte_carlo import sample_logits

DEFAULT_COVERAGE = 0.9


class Classifier(Model, Predictor[Classification]):
    """Names a lesion's type with a model made by `edgebayes convert`. Threads may share it.

    Example:
        result = Classifier("types.tflite").predict("photo.jpg", site="tongue")
        result.label, result.label_set, result.needs_review
    """

    task = CLASSIFICATION

    @property
    def calibration(self) -> LabelCalibration:
        return cast(LabelCalibration, self.metadata.calibration)

    @property
    def labels(self) -> tuple[str, ...]:
        """The types that the model can name."""
        return self.metadata.labels

    @property
    def sites(self) -> tuple[str, ...]:
        """The anatomical sites that `predict` accepts."""
        return tuple(self.metadata.plausible)

    def predict(
        self,
        photo: PhotoSource | Photo,
        *,
        site: str | None = None,
        samples: SampleCount = AUTO,
        seed: int = 0,
        coverage: float = DEFAULT_COVERAGE,
    ) -> Classification:
        """Name the type of the lesion in one photo. The same arguments give the same result.

        Args:
            photo: A path, encoded bytes, a PIL image or an HxWx3 uint8 RGB array.
            site: The anatomical site, which rules out the labels that are implausible there.
            samples: The number of Monte Carlo samples; "auto" for the number that the model was
                calibrated with; or "single" for one pass with dropout off.
            seed: Chooses the dropout masks.
            coverage: How often `label_set` must hold the true label, averaged over new patients.
        """
        samples, seed = self.checked(samples), within("seed", seed, 0, MAX_SEED)
        site, coverage = self.known_site(site), promised("coverage", coverage)
        loaded = self._load(photo)
        if samples == AUTO:
            samples = self.calibration.samples
        count = None if samples == SINGLE else samples
        with self._sampler() as sampler:
            logits, features = sample_logits(sampler, loaded.pixels, count, seed)
        return Classification(
            loaded,
            logits,
            features,
            self.calibration,
            labels=self.labels,
            plausible=self.metadata.plausible[site] if site else self.labels,
            site=site,
            coverage=coverage,
            approximate=count is None,
            seed=seed,
            synthetic_model=self.metadata.synthetic,
        )

    def known_site(self, site: str | None) -> str | None:
        """Return `site` as the model spells it, or None for a blank one. Raise if it is unknown."""
        if site is None or not key(str(site)):
            return None
        for known in self.sites:
            if key(known) == key(str(site)):
                return known
        listed = ", ".join(self.sites) or "none, since its training photos had no sites"
        raise OptionError(f"unknown site {site!r}; {self._path} knows {listed}")
