"""The checks that a model file must pass, in the real runtime, before it is written."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from benchmarks.metrics import Overlap
from convert.delegation import custom_ops, heavy_ops_outside_xnnpack
from convert.inference import logits_of
from convert.rewrite import MaskedNetwork
from convert.student import Lesson
from edge_runtime import EdgeBayesError
from edge_runtime.draws import THRESHOLD, draw
from edge_runtime.dropout import Site, draw_masks
from edge_runtime.moments import Map, moments, sigmoid
from edge_runtime.sampler import Sampler

SAMPLES = 8
SEED = 1  # The int8 ranges saw the masks of seed 0.
# Below these, relative errors would measure rounding in maps that hold next to nothing.
AREA_FLOOR, MAP_FLOOR = 0.001, 0.001


class CheckFailed(EdgeBayesError):
    """The converted model is not fit to be written. The message says what to try."""


@dataclass(frozen=True)
class Errors:
    """Between the file and Keras, under the same masks, over all the check photos together."""

    mask: float
    """One minus Dice."""
    area: float
    """The relative difference in lesion area."""
    mean: float
    """The relative L2 error of the probability."""
    deviation: float
    """The relative L2 error of the uncertainty."""


BOUNDS = {
    "int8": Errors(mask=0.05, area=0.08, mean=0.15, deviation=0.5),
    "float16": Errors(mask=0.01, area=0.01, mean=0.02, deviation=0.05),
    "float32": Errors(mask=0.002, area=0.002, mean=0.001, deviation=0.002),
}


def reference_maps(network: MaskedNetwork, photos: NDArray[np.uint8]) -> list[tuple[Map, Map]]:
    """Keras's mean and deviation for each photo, under the masks that the file will get."""
    forward = tf.function(network.__call__, autograph=False)
    sites = network.sites
    masks = [
        [keep * np.float32(site.gain) for site, keep in zip(sites, drawn, strict=True)]
        for drawn in draw_masks(sites, SAMPLES if sites else 1, SEED)
    ]
    passes = (sigmoid(logits_of(partial(forward, masks=drawn), photos)) for drawn in masks)
    return list(zip(*moments(passes)[:2], strict=True))


def verify(
    graph: bytes,
    sites: Sequence[Site],
    precision: str,
    photos: NDArray[np.uint8],
    reference: list[tuple[Map, Map]],
) -> Errors:
    """Load `graph` in the runtime and return its errors, or raise CheckFailed."""
    advice = "try --precision float16" if precision == "int8" else "check the model's layers"
    if custom_ops(graph):
        raise CheckFailed("it needs ops that are not built into TFLite; replace those layers")
    try:
        sample = partial(draw, Sampler(graph, sites), samples=SAMPLES, views=1)
    except (RuntimeError, ValueError) as error:
        raise CheckFailed(f"the interpreter cannot load it ({error}); {advice}") from error
    if slow := heavy_ops_outside_xnnpack(graph):
        raise CheckFailed(
            f"XNNPACK does not take its {', '.join(slow)}, so it would be slow; "
            "replace those layers (upsample bilinearly) or try another --precision"
        )

    results = [sample(photo, seed=SEED) for photo in photos]
    errors = _compare([(result.mean, result.deviation) for result in results], reference)
    bounds = vars(BOUNDS[precision])
    # Written so that NaN fails.
    if missed := [name for name, error in vars(errors).items() if not error <= bounds[name]]:
        listed = (f"{name} error {vars(errors)[name]:.3f} > {bounds[name]}" for name in missed)
        raise CheckFailed(
            f"it disagrees with Keras ({', '.join(listed)}); train for longer, or {advice}"
        )

    # On the photo with the most doubt, where different masks must show.
    photo, first = max(zip(photos, results, strict=True), key=lambda pair: pair[1].deviation.sum())
    again, other = (sample(photo, seed=seed) for seed in (SEED, SEED + 1))
    if not np.array_equal(again.mean, first.mean):
        raise CheckFailed("one seed gave two results; remove random layers other than dropout")
    if sites and np.array_equal(other.mean, first.mean):
        raise CheckFailed(f"two seeds gave the same result; train for longer, or {advice}")
    return errors


def student_errors(sampler: Sampler, lessons: Sequence[Lesson]) -> Errors:
    """Between the student's maps and the sampled ones that it was fitted to."""
    guesses = [sampler.imitate(lesson.logits) for lesson in lessons]
    return _compare(guesses, [(lesson.mean, lesson.deviation) for lesson in lessons])


def _compare(actual: list[tuple[Map, Map]], reference: list[tuple[Map, Map]]) -> Errors:
    (means, deviations), (true_means, true_deviations) = (
        np.stack(maps, axis=1) for maps in (actual, reference)
    )
    overlap = Overlap().add(means > THRESHOLD, true_means > THRESHOLD)
    shared, area, true_area = overlap.shared, overlap.predicted, overlap.true
    floor = AREA_FLOOR * means[0].size
    return Errors(
        mask=(area + true_area - 2 * shared) / max(area + true_area, floor),
        area=abs(area - true_area) / max(true_area, floor),
        mean=_relative_error(means, true_means),
        deviation=_relative_error(deviations, true_deviations),
    )


def _relative_error(actual: Map, reference: Map) -> float:
    size, error = (np.sqrt(np.mean(np.square(maps))) for maps in (reference, actual - reference))
    return float(error / max(size, MAP_FLOOR))
