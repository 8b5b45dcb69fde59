"""The result for one photo: its likely types, the doubt and the verdict."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from edge_runtime.calibration import LabelCalibration
from edge_runtime.decision import Verdict
from edge_runtime.image.io import Photo
from edge_runtime.sampling.moments import entropy, softmax

MOST_RULED_OUT = 0.5  # A site that rules out more of the probability than this is in doubt.
SEVERAL_TYPES = "more than one type is possible"
IMPLAUSIBLE = "the photo points to {label}, which is implausible at {site}: check the site"


@dataclass(frozen=True, eq=False, repr=False)
class Classification(Verdict):
    """All is worked out on first use."""

    photo: Photo
    logits: NDArray[np.float32]
    """(samples, labels), before calibration."""
    features: NDArray[np.float32]
    calibration: LabelCalibration
    _: KW_ONLY
    labels: Sequence[str]
    plausible: Sequence[str]
    """The labels that can occur at `site`."""
    site: str | None
    coverage: float
    """How often `label_set` holds the true label."""
    approximate: bool
    """Dropout was off, and nothing was sampled."""

    @property
    def samples(self) -> int:
        return len(self.logits)

    @cached_property
    def mean(self) -> NDArray[np.float64]:
        """Each of `labels`' calibrated probability from the photo alone."""
        return self._sampled.mean(axis=0)

    @cached_property
    def probabilities(self) -> dict[str, float]:
        """Calibrated, likeliest first. Labels that are implausible at the site have 0."""
        allowed = self.mean * [label in self.plausible for label in self.labels]
        pairs = zip(self.labels, (allowed / allowed.sum()).tolist(), strict=True)
        return dict(sorted(pairs, key=lambda pair: -pair[1]))

    @property
    def label(self) -> str:
        return next(iter(self.probabilities))

    @property
    def photo_label(self) -> str:
        """The likeliest label before the site is applied."""
        return self.labels[int(self.mean.argmax())]

    @cached_property
    def label_set(self) -> list[str]:
        """Likeliest first. All plausible labels, if nothing narrower can be promised."""
        cut = (
            0.0 if self.unfit or self.approximate else self.calibration.set_threshold(self.coverage)
        )
        kept = {label for label, share in zip(self.labels, self.mean, strict=True) if share >= cut}
        kept = kept.intersection(self.plausible) | {self.label}
        return [label for label in self.probabilities if label in kept]

    @property
    def entropy(self) -> float:
        """All the doubt, from the photo alone, in nats."""
        return float(entropy(self.mean))

    @property
    def mutual_information(self) -> float:
        """The part of `entropy` that comes from the samples' disagreement, in nats."""
        return max(0.0, self.entropy - float(entropy(self._sampled).mean()))

    @property
    def confidence(self) -> float:
        """0 to 1: the probability of `label` from the photo alone, as the site may be wrong."""
        return 0.0 if self.unfit else float(self.mean[self.labels.index(self.label)])

    @property
    def site_in_doubt(self) -> bool:
        """The photo speaks against the site, so `probabilities` may be far too sure."""
        agrees = self.photo_label in self.plausible and self._ruled_out.sum() <= MOST_RULED_OUT
        return not (agrees or self.unfit)

    @property
    def reasons(self) -> list[str]:
        reasons = self._obstacles() or [SEVERAL_TYPES] * (len(self.label_set) > 1)
        named = self.labels[int(self._ruled_out.argmax())]
        return [IMPLAUSIBLE.format(label=named, site=self.site)] * self.site_in_doubt + reasons

    @property
    def _ruled_out(self) -> NDArray[np.float64]:
        return self.mean * [label not in self.plausible for label in self.labels]

    @cached_property
    def _sampled(self) -> NDArray[np.float64]:
        return softmax(self.logits, self.calibration.temperature)

    @cached_property
    def _faults(self) -> list[str]:
        return self.calibration.faults(self.photo, self.features)
