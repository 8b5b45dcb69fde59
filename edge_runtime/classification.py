"""A classifier's result for one photo: its likely types, their uncertainty and the decision."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from edge_runtime.calibration import LabelCalibration
from edge_runtime.output.plot import shown_photo
from edge_runtime.result import TaskResult
from edge_runtime.sampling.moments import entropy, softmax

MOST_RULED_OUT = 0.5  # A site that rules out more of the probability than this is in doubt.
SEVERAL_TYPES = "more than one type is possible"
IMPLAUSIBLE = "the photo points to {label}, which is implausible at {site}: check the site"


@dataclass(frozen=True, eq=False, repr=False)
class Classification(TaskResult):
    """The possible types of the lesion in one photo. Values are computed on first use."""

    logits: NDArray[np.float32]
    """The logits before calibration, as (samples, labels)."""
    features: NDArray[np.float32]
    calibration: LabelCalibration
    _: KW_ONLY
    labels: Sequence[str]
    plausible: Sequence[str]
    """The labels that can occur at `site`."""
    site: str | None
    coverage: float
    """How often `label_set` holds the true label, averaged over new patients."""
    approximate: bool
    """Whether dropout was off, so that nothing was sampled."""

    _plot_key = "type_picture"

    @property
    def samples(self) -> int:
        """The number of Monte Carlo samples."""
        return len(self.logits)

    @cached_property
    def mean(self) -> NDArray[np.float64]:
        """The calibrated probability of each of `labels`, before the site is applied."""
        return self._sampled.mean(axis=0)

    @cached_property
    def probabilities(self) -> dict[str, float]:
        """The calibrated probabilities, likeliest first. Implausible labels have 0."""
        allowed = np.where(self._is_plausible, self.mean, 0)
        pairs = zip(self.labels, (allowed / allowed.sum()).tolist(), strict=True)
        return dict(sorted(pairs, key=lambda pair: -pair[1]))

    @property
    def label(self) -> str:
        """The likeliest label that is plausible at the site."""
        return next(iter(self.probabilities))

    @property
    def photo_label(self) -> str:
        """The likeliest label before the site is applied."""
        return self.labels[int(self.mean.argmax())]

    @cached_property
    def label_set(self) -> list[str]:
        """The conformal set, likeliest first. Without a promise, it is every plausible label."""
        threshold = 0.0
        if not (self.unfit or self.approximate):
            threshold = self.calibration.set_threshold(self.coverage)
        kept = {self.labels[index] for index in np.flatnonzero(self.mean >= threshold).tolist()}
        kept = kept.intersection(self.plausible) | {self.label}
        return [label for label in self.probabilities if label in kept]

    @property
    def entropy(self) -> float:
        """The predictive entropy in nats, before the site is applied."""
        return float(entropy(self.mean))

    @property
    def mutual_information(self) -> float:
        """The part of `entropy` that comes from the samples' disagreement, in nats."""
        return max(0.0, self.entropy - float(entropy(self._sampled).mean()))

    @property
    def confidence(self) -> float:
        """The probability of `label` from the photo alone, as the site may be wrong."""
        return 0.0 if self.unfit else float(self.mean[self.labels.index(self.label)])

    @property
    def site_in_doubt(self) -> bool:
        """Whether the photo contradicts the site, so that `probabilities` may be far too sure."""
        agrees = self.photo_label in self.plausible and self._ruled_out.sum() <= MOST_RULED_OUT
        return not (agrees or self.unfit)

    @property
    def type_withheld(self) -> bool:
        """Whether no type may be shown, because the photo is unfit or the site is in doubt."""
        return self._withholds_type(self.unfit)

    @property
    def reasons(self) -> list[str]:
        """Why a person must look, in plain words."""
        if not self.site_in_doubt:
            return super().reasons
        label = self.labels[int(self._ruled_out.argmax())]
        return [IMPLAUSIBLE.format(label=label, site=self.site), *super().reasons]

    def _uncertainty_reasons(self) -> list[str]:
        return [SEVERAL_TYPES] if len(self.label_set) > 1 else []

    def _withholds_type(self, unfit: bool) -> bool:
        return unfit or self.site_in_doubt

    @property
    def _ruled_out(self) -> NDArray[np.float64]:
        return np.where(self._is_plausible, 0, self.mean)

    @property
    def _is_plausible(self) -> list[bool]:
        return [label in self.plausible for label in self.labels]

    @cached_property
    def _sampled(self) -> NDArray[np.float64]:
        return softmax(self.logits, self.calibration.temperature)

    @cached_property
    def _photo_faults(self) -> list[str]:
        return self.calibration.photo_faults(self.photo, self.features)

    def _finding(self) -> str:
        return "no type named" if self.type_withheld else "type " + " or ".join(self.label_set)

    def _headline(self) -> str:
        return f"likeliest type: {self.label}"

    def _record(self, unfit: bool) -> dict[str, Any]:
        named = {
            "label": self.label,
            "label_set": self.label_set,
            "probabilities": {name: round(share, 6) for name, share in self.probabilities.items()},
            "photo_label": self.photo_label,
        }
        withheld = self._withholds_type(unfit)
        return {
            **(dict.fromkeys(named) if withheld else named),
            "type_withheld": withheld,
            "site": self.site,
            "site_in_doubt": self.site_in_doubt,
            "entropy": round(self.entropy, 6),
            "mutual_information": round(self.mutual_information, 6),
            "coverage": self.coverage,
        }

    def _picture(self) -> Image.Image:
        return shown_photo(self.photo)

    def _panel(self, width: int, unfit: bool, captions: list[str]) -> Image.Image:
        from edge_runtime.output.page import bar_chart

        if self._withholds_type(unfit):
            why = "for an unfit photo" if unfit else "until the site is checked"
            return bar_chart(width, f"No type is named {why}", {}, [], *captions)
        title = f"Type, at {self.site}" if self.site else "Type, with no site given"
        note = f"* Possible: in the set that is right {100 * self.coverage:g}% of the time"
        return bar_chart(width, title, self.probabilities, self.label_set, note, *captions)
