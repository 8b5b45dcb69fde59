"""The front door for lesion types."""

from typing import cast

from edge_runtime.calibration import LabelCalibration
from edge_runtime.classification import Classification
from edge_runtime.errors import OptionError
from edge_runtime.image.io import Photo, PhotoSource, load_photo
from edge_runtime.model import AUTO, MAX_SEED, SINGLE, Model, SampleCount, promised, within
from edge_runtime.model_file import CLASSIFICATION
from edge_runtime.names import key
from edge_runtime.sampling.monte_carlo import sample_logits
from edge_runtime.streaming import Streaming

DEFAULT_COVERAGE = 0.9


class Classifier(Model, Streaming[Classification]):
    """Names a lesion's type with a model made by `edgebayes convert`. Threads may share it."""

    task = CLASSIFICATION

    @property
    def calibration(self) -> LabelCalibration:
        return cast(LabelCalibration, self.metadata.calibration)

    @property
    def labels(self) -> tuple[str, ...]:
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
        """Sample the model on a path, encoded bytes, a PIL image or an HxWx3 uint8 RGB array.

        `site` rules out the labels that are implausible there. `samples` is a count; or "auto",
        the count that the model was calibrated with; or "single", one pass with dropout off.
        `coverage` is how often the result's `label_set` must hold the true label.
        """
        samples, seed = self.checked(samples), within("seed", seed, 0, MAX_SEED)
        site, coverage = self.known_site(site), promised("coverage", coverage)
        loaded = load_photo(photo, self.metadata.size)
        count = (
            None if samples == SINGLE else self.calibration.samples if samples == AUTO else samples
        )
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
        )

    def known_site(self, site: str | None) -> str | None:
        """`site` as the model spells it, or None for a blank one. Raises if it is unknown."""
        if site is None or not key(str(site)):
            return None
        for known in self.sites:
            if key(known) == key(str(site)):
                return known
        listed = ", ".join(self.sites) or "none, since its training photos had no sites"
        raise OptionError(f"unknown site {site!r}; {self._path} knows {listed}")
