"""What a converted model makes of the held-out photos: enough to calibrate and to distil it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from convert.student import Lesson
from edge_runtime.draws import THRESHOLD, draw, plain_pass
from edge_runtime.sampler import Sampler


@dataclass(frozen=True)
class Outputs:
    lesson: Lesson
    samples: int
    features: NDArray[np.float32]
    signs: NDArray[np.float32] | None
    """None if nothing is outlined."""


def run_held_out(
    sampler: Sampler, photos: NDArray[np.uint8], samples: int, views: int
) -> list[Outputs]:
    outputs = []
    for pixels in tqdm(photos, "Calibrating", leave=False, disable=None):
        draws = draw(sampler, pixels, samples, seed=0, views=views)
        logits = sampler.logits(plain_pass(sampler, pixels)[0])
        signs = draws.signs if draws.mean.max() > THRESHOLD else None
        lesson = Lesson(logits, draws.mean, draws.deviation)
        outputs.append(Outputs(lesson, draws.count, draws.features, signs))
    return outputs
