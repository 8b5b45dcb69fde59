"""Running a converted segmenter on the held-out photos, to calibrate and to distil it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from convert.calibration.student import DistillationTarget
from edge_runtime.sampling.interpreter import Sampler
from edge_runtime.sampling.monte_carlo import MaskCounts, deterministic_pass, sample_maps


@dataclass(frozen=True)
class Outputs:
    """What is kept of one photo's samples. A thousand photos' own masks would not fit in memory."""

    target: DistillationTarget
    samples: int
    features: NDArray[np.float32]
    mask_counts: MaskCounts


def run_held_out(
    sampler: Sampler, photos: NDArray[np.uint8], samples: int, flips: int
) -> list[Outputs]:
    """Sample each of `photos`, and run it once with dropout off."""
    outputs = []
    for pixels in tqdm(photos, "Calibrating", leave=False, disable=None):
        drawn = sample_maps(sampler, pixels, samples, seed=0, flips=flips)
        logits = sampler.logits(deterministic_pass(sampler, pixels)[0])
        target = DistillationTarget(logits, drawn.mean, drawn.deviation)
        outputs.append(Outputs(target, drawn.count, drawn.features, drawn.mask_counts))
    return outputs
