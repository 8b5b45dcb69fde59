"""A segmenter's result for one photo: its maps, its lesions and the decision."""

import math
import zlib
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from edge_runtime.calibration import MaskCalibration, scale_temperature
from edge_runtime.image.bit_mask import BitMask
from edge_runtime.image.components import Lesion, find_lesions
from edge_runtime.image.resize import resize_map, resized_above
from edge_runtime.output.plot import heat_overlay, uncertainty_picture
from edge_runtime.result import TaskResult, encoded
from edge_runtime.sampling.moments import Map
from edge_runtime.sampling.monte_carlo import THRESHOLD, MonteCarloSamples

DISAGREEMENT = "the samples disagree about the outline"
MAY_BE_MISSED = "nothing is outlined, but a lesion may have been missed"


@dataclass(frozen=True, eq=False, repr=False)
class Segmentation(TaskResult):
    """The lesions in one photo, with the uncertainty of each pixel.

    Maps have the (height, width) of the upright photo, and are computed on first use.
    """

    monte_carlo: MonteCarloSamples
    calibration: MaskCalibration
    temperature: float
    recall: float = field(kw_only=True)
    """The share of a lesion's pixels that `safety_mask` holds on average."""

    _plot_key = "heat_map"

    @property
    def samples(self) -> int:
        """The number of Monte Carlo samples. A model without dropout is run once."""
        return self.monte_carlo.count

    @property
    def approximate(self) -> bool:
        """Whether the maps are the distilled student's estimate, and nothing was sampled."""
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
        """The probability of lesion, 0 to 1: the calibrated mean over the samples."""
        return resize_map(self.mean, self.photo.size)

    @cached_property
    def uncertainty(self) -> Map:
        """The standard deviation over the samples, 0 to 0.5."""
        return resize_map(self.deviation, self.photo.size)

    @cached_property
    def mask(self) -> NDArray[np.bool_]:
        """True where `probability` is above one half."""
        return self.mask_bits.unpacked()

    @cached_property
    def mask_bits(self) -> BitMask:
        """`mask` at eight pixels a byte."""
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
        """`safety_mask` at eight pixels a byte."""
        if self.margin_threshold is None:
            return None
        return resized_above(self.mean, self.photo.size, self.margin_threshold)

    @property
    def margin_note(self) -> str | None:
        """Why there is no `safety_mask`, or None if there is one."""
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
        """The Dice to expect, or the chance that "no lesion" is right. It is 0 if `unfit`."""
        return 0.0 if self.unfit else self.calibration.confidence(self.monte_carlo)

    @cached_property
    def _photo_faults(self) -> list[str]:
        return self.calibration.photo_faults(self.photo, self.monte_carlo.features)

    def _uncertainty_reasons(self) -> list[str]:
        if self.confidence >= self.calibration.min_confidence:
            return []
        return [DISAGREEMENT if self.monte_carlo.mean.max() > THRESHOLD else MAY_BE_MISSED]

    @property
    def _lesion_fraction(self) -> float:
        return self.mask_bits.area / math.prod(self.photo.size)

    def _finding(self) -> str:
        if not self.lesions:
            return "no lesion outlined"
        lesions = "1 lesion" if len(self.lesions) == 1 else f"{len(self.lesions)} lesions"
        return f"{lesions} on {self._lesion_fraction:.2%} of the photo"

    def _remarks(self) -> list[str]:
        return [self.margin_note] if self.margin_note else []

    def _headline(self) -> str:
        return "lesion outlined" if self.mask_bits.area else "no lesion outlined"

    def _record(self, unfit: bool) -> dict[str, Any]:
        return {
            "lesions": [asdict(lesion) for lesion in self.lesions],
            "lesion_fraction": self._lesion_fraction,
            "mean_uncertainty": round(float(self.deviation.mean()), 6),
            "max_uncertainty": round(float(self.deviation.max()), 6),
            "recall": self.recall,
            "margin_note": self.margin_note,
        }

    def _picture(self) -> Image.Image:
        return heat_overlay(self)

    def _panel(self, width: int, unfit: bool, captions: list[str]) -> Image.Image:
        from edge_runtime.output.page import legend

        margin = "No safety margin" if self.margin_note else "Yellow: safety margin"
        return legend(width, "White: outline", margin, *captions)

    def _map_files(self) -> dict[str, bytes]:
        uncertainty = encoded(uncertainty_picture(self), "PNG", compress_type=zlib.Z_RLE)
        files = {"mask": self.mask_bits.png(), "uncertainty": uncertainty}
        if self.safety_bits is not None:
            files["safety_mask"] = self.safety_bits.png()
        return files
