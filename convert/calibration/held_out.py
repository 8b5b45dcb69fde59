"""Running a converted segmenter on the held-out photos, to calibrate and to distil it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from convert.calibration.student import DistillationTarget
from edge_runtime.sampling.interpreter import Sampler
from edge_runtime.sampling.monte_carlo import THRESHOLD, deterministic_pass, sample_maps


@dataclass(frozen=True)
class Outputs:
    target: DistillationTarget
    samples: int
    features: NDArray[np.float32]
    confidence_features: NDArray[np.float32] | None
    """None if nothing is outlined."""


def run_held_out(
    sampler: Sampler, photos: NDArray[np.uint8], samples: int, flips: int
) -> list[Outputs]:
    outputs = []
    for pixels in tqdm(photos, "Calibrating", leave=False, disable=None):
        monte_carlo = sample_maps(sampler, pixels, samples, seed=0, flips=flips)
        logits = sampler.logits(deterministic_pass(sampler, pixels)[0])
        confidence_features = (
            monte_carlo.confidence_features if monte_carlo.mean.max() > THRESHOLD else None
        )
        target = DistillationTarget(logits, monte_carlo.mean, monte_carlo.deviation)
        outputs.append(
            Outputs(target, monte_carlo.count, monte_carlo.features, confidence_features)
        )
    return outputs
