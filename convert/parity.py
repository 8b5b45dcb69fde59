"""Measuring how far a converted model's results lie from Keras's, under the same masks."""

from collections.abc import Sequence
from functools import partial
from typing import ClassVar, Protocol

import numpy as np
import tensorflow as tf
from numpy.typing import NDArray

from benchmarks.evaluation.overlap import Overlap
from convert.graph.rewrite import MaskedNetwork
from convert.inference import logits_of
from edge_runtime.sampling.interpreter import Sampler
from edge_runtime.sampling.masks import runs_for
from edge_runtime.sampling.moments import Map, moments, sigmoid, softmax
from edge_runtime.sampling.monte_carlo import THRESHOLD, sample_logits, sample_maps

SAMPLES = 8
SEED = 1  # The int8 ranges saw the masks of seed 0.
# Below these, relative errors would measure rounding in maps that hold next to nothing.
AREA_FLOOR, MAP_FLOOR = 0.001, 0.001

Result = tuple[np.ndarray, np.ndarray]
"""A result is one photo's mean probabilities and their standard deviation."""
Errors = dict[str, float]
"""Errors are taken over all photos together. `mean` and `deviation` are relative L2 errors."""


class Parity(Protocol):
    """Compares one task's results between Keras and a converted graph."""

    photos: ClassVar[int]
    """How many photos to check on."""
    bounds: ClassVar[dict[str, Errors]]
    """The largest errors that are allowed, by precision."""

    def reference(self, network: MaskedNetwork, photos: NDArray[np.uint8]) -> list[Result]: ...
    def converted(self, sampler: Sampler, pixels: NDArray[np.uint8], seed: int) -> Result: ...
    def compare(self, actual: Sequence[Result], reference: Sequence[Result]) -> Errors: ...


class MaskParity:
    """`mask` is one minus Dice, and `area` the relative difference in lesion area."""

    photos: ClassVar = 16
    bounds: ClassVar = {
        "int8": {"mask": 0.05, "area": 0.08, "mean": 0.15, "deviation": 0.5},
        "float16": {"mask": 0.01, "area": 0.01, "mean": 0.02, "deviation": 0.05},
        "float32": {"mask": 0.002, "area": 0.002, "mean": 0.001, "deviation": 0.002},
    }

    def reference(self, network: MaskedNetwork, photos: NDArray[np.uint8]) -> list[Result]:
        forward = tf.function(network.__call__, autograph=False)
        passes = (logits_of(partial(forward, masks=masks), photos) for masks in _masks(network))
        return list(zip(*moments(map(sigmoid, passes))[:2], strict=True))

    def converted(self, sampler: Sampler, pixels: NDArray[np.uint8], seed: int) -> Result:
        samples = sample_maps(sampler, pixels, SAMPLES, seed, flips=1)
        return samples.mean, samples.deviation

    def compare(self, actual: Sequence[Result], reference: Sequence[Result]) -> Errors:
        means, true_means = (np.stack([mean for mean, _ in each]) for each in (actual, reference))
        overlap = Overlap().add(means > THRESHOLD, true_means > THRESHOLD)
        shared, area, true_area = overlap.shared, overlap.predicted, overlap.true
        floor = AREA_FLOOR * means[0].size
        return {
            "mask": (area + true_area - 2 * shared) / max(area + true_area, floor),
            "area": abs(area - true_area) / max(true_area, floor),
            **_relative_errors(actual, reference),
        }


class LabelParity:
    """`label` is the mean probability that Keras's answer loses by taking the file's label.

    It estimates the accuracy that conversion costs, and a swap between equals costs nothing.
    """

    photos: ClassVar = 128
    bounds: ClassVar = {
        "int8": {"label": 0.01, "mean": 0.15, "deviation": 0.5},
        "float16": {"label": 0.002, "mean": 0.02, "deviation": 0.05},
        "float32": {"label": 0.001, "mean": 0.001, "deviation": 0.002},
    }

    def reference(self, network: MaskedNetwork, photos: NDArray[np.uint8]) -> list[Result]:
        forward = tf.function(network.__call__, autograph=False)
        sets = [
            [mask[i : i + 1] for mask in masks]
            for masks in _masks(network)
            for i in range(network.samples_per_run)
        ]
        passes = [logits_of(partial(forward, masks=masks), photos) for masks in sets[:SAMPLES]]
        return [_label_moments(logits) for logits in np.stack(passes, axis=1)]

    def converted(self, sampler: Sampler, pixels: NDArray[np.uint8], seed: int) -> Result:
        return _label_moments(sample_logits(sampler, pixels, SAMPLES, seed)[0])

    def compare(self, actual: Sequence[Result], reference: Sequence[Result]) -> Errors:
        pairs = zip(actual, reference, strict=True)
        losses = [true.max() - true[mean.argmax()] for (mean, _), (true, _) in pairs]
        return {"label": float(np.mean(losses)), **_relative_errors(actual, reference)}


def _masks(network: MaskedNetwork) -> list[list[Map]]:
    """Return the masks that the runtime will give the converted graph."""
    return list(network.drawn_masks(runs_for(network.dropout_layers, SAMPLES), SEED))


def _label_moments(logits: Map) -> Result:
    probabilities = softmax(logits)
    return probabilities.mean(axis=0), probabilities.std(axis=0)


def _relative_errors(actual: Sequence[Result], reference: Sequence[Result]) -> Errors:
    errors = {}
    both = (np.stack(results, axis=1) for results in (actual, reference))
    for name, values, true in zip(("mean", "deviation"), *both, strict=True):
        size, error = (np.sqrt(np.mean(np.square(each))) for each in (true, values - true))
        errors[name] = float(error / max(size, MAP_FLOOR))
    return errors
