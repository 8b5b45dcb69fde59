"""The result for one photo: its maps, its lesions and the verdict."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from edge_runtime.calibration import MaskCalibration, scale_temperature
from edge_runtime.decision import Verdict
from edge_runtime.image.bit_mask import BitMask
from edge_runtime.image.components import Lesion, find_lesions
from edge_runtime.image.io import Photo
from edge_runtime.image.resize import resize_map, resized_above
from edge_runtime.sampling.moments import Map
from edge_runtime.sampling.monte_carlo import THRESHOLD, MonteCarloSamples

DISAGREEMENT = "the samples disagree about the outline"
MAY_BE_MISSED = "nothing is outlined, but a lesion may have been missed"


@dataclass(frozen=True, eq=False, repr=False)
class Segmentation(Verdict):
    """Maps are (height, width) of the upright photo. All is worked out on first use."""

    photo: Photo
    monte_carlo: MonteCarloSamples
    calibration: MaskCalibration
    temperature: float
    recall: float = field(kw_only=True)
    """The share of a lesion's pixels that `safety_mask` holds on average."""

    @property
    def samples(self) -> int:
        """How many were drawn. A model without dropout is run once."""
        return self.monte_carlo.count

    @property
    def approximate(self) -> bool:
        """The maps are a student's guess at what sampling would give."""
        return self.monte_carlo.approximate

    @cached_property
    def mean(self) -> Map:
        """`probability` on the network's own square grid."""
        return scale_temperature(self.monte_carlo.mean, self.temperature)

    @property
    def deviation(self) -> Map:
        """`uncertainty` on the network's own square grid."""
        return self.monte_carlo.deviation

    @cached_property
    def probability(self) -> Map:
        """Of lesion, 0 to 1: the mean over the samples, calibrated."""
        return resize_map(self.mean, self.photo.size)

    @cached_property
    def uncertainty(self) -> Map:
        """0 to 0.5: the standard deviation over the samples."""
        return resize_map(self.deviation, self.photo.size)

    @cached_property
    def mask(self) -> NDArray[np.bool_]:
        """True where `probability` is above one half."""
        return self.mask_bits.unpacked()

    @cached_property
    def mask_bits(self) -> BitMask:
        return resized_above(self.mean, self.photo.size, THRESHOLD)

    @cached_property
    def margin_threshold(self) -> float | None:
        """The probability above which a pixel is in `safety_mask`."""
        lowest = None if self.approximate else self.calibration.conformal_threshold(self.recall)
        return None if lowest is None else float(np.nextafter(np.float32(lowest), np.float32(-1)))

    @cached_property
    def safety_mask(self) -> NDArray[np.bool_] | None:
        """`mask` with a margin. None if `recall` cannot be promised; `margin_note` says why."""
        return None if self.safety_bits is None else self.safety_bits.unpacked()

    @cached_property
    def safety_bits(self) -> BitMask | None:
        cut = self.margin_threshold
        return None if cut is None else resized_above(self.mean, self.photo.size, cut)

    @property
    def margin_note(self) -> str | None:
        if self.margin_threshold is not None:
            return None
        if self.approximate:
            return "no safety margin without sampling"
        return (
            f"no safety margin: promising {100 * self.recall:g}% takes lesions from at least "
            f"{math.ceil(self.recall / (1 - self.recall) - 1e-6)} held-out patients, and this "
            f"model was calibrated on {self.calibration.patients}"
        )

    @cached_property
    def lesions(self) -> list[Lesion]:
        """The separate parts of `mask`, largest first."""
        return find_lesions(self.mask_bits, self.mean, self.monte_carlo.sample_masks)

    @cached_property
    def confidence(self) -> float:
        """0 to 1: the Dice to expect, or the chance that "no lesion" is right. 0 if `unfit`."""
        return 0.0 if self.unfit else self.calibration.confidence(self.monte_carlo)

    @property
    def reasons(self) -> list[str]:
        if obstacles := self._obstacles():
            return obstacles
        if self.confidence >= self.calibration.min_confidence:
            return []
        return [DISAGREEMENT if self.monte_carlo.mean.max() > THRESHOLD else MAY_BE_MISSED]

    @cached_property
    def _faults(self) -> list[str]:
        return self.calibration.faults(self.photo, self.monte_carlo.features)
