"""Distilling a converted model's samples into a student that needs only one pass.

The student reads the logits of a pass with dropout off. From their level and their shape nearby it
predicts how sampling would shift them, and how wide and high the ridge of uncertainty is.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf
from keras import layers, ops

from convert.graph.lowering import make_converter
from convert.graph.quantize import LOGIT_LIMIT
from edge_runtime.sampling.interpreter import DEVIATION, LOGITS, MEAN
from edge_runtime.sampling.moments import Map

CELL, WIDTH = 4, 16  # It works on cells of this many logits a side, with this many channels.
BATCH, LEARNING_RATE = 16, 0.01
STEPS_PER_PHOTO, STEP_RANGE = 5, (100, 600)  # With more steps, it learns a few photos by heart.
CROP = 48  # It learns from crops of this side, placed where the uncertainty is.
DEVIATION_WEIGHT = 10.0


class DistillationTarget(NamedTuple):
    """The student's input and its targets for one photo, as maps on the network's grid."""

    logits: Map
    """The logits with dropout off."""
    mean: Map
    deviation: Map


def distil(targets: Sequence[DistillationTarget]) -> bytes:
    """Return a float32 graph from LOGITS to MEAN and DEVIATION, each (1, H, W, 1)."""
    student, steps = _network(), int(np.clip(STEPS_PER_PHOTO * len(targets), *STEP_RANGE))
    optimizer = keras.optimizers.Adam(keras.optimizers.schedules.CosineDecay(LEARNING_RATE, steps))

    def learn(logits: Map, mean: Map, deviation: Map) -> None:
        with tf.GradientTape() as tape:
            maps = student(logits)
            loss = ops.mean(ops.binary_crossentropy(mean, maps[MEAN]))
            loss += DEVIATION_WEIGHT * ops.mean(ops.square(maps[DEVIATION] - deviation))
        optimizer.apply(tape.gradient(loss, student.weights), student.weights)

    traced = tf.function(learn, autograph=False)
    crops = _crops(targets)
    for _ in range(steps):
        traced(*np.stack([next(crops) for _ in range(BATCH)], axis=1)[..., None])

    shapes = {LOGITS: (1, *targets[0].logits.shape, 1)}
    converter = make_converter(lambda logits: student(logits), shapes, "float32")
    return converter.convert()


def _crops(targets: Sequence[DistillationTarget]) -> Iterator[Map]:
    """Yield the targets, cropped to (3, side, side) and rotated at random, without end."""
    rng, size = np.random.default_rng(0), len(targets[0].logits)
    side = min(CROP, size)
    uncertainties = [np.cumsum(target.deviation + 1e-4) for target in targets]
    while True:
        index = int(rng.integers(len(targets)))
        place = np.searchsorted(uncertainties[index], rng.random() * uncertainties[index][-1])
        top, left = (divmod(place, size) - rng.integers(side, size=2)).clip(0, size - side)
        crop = np.stack([part[top : top + side, left : left + side] for part in targets[index]])
        yield np.rot90(crop, int(rng.integers(4)), (1, 2))


def _network() -> keras.Model:
    seeds = keras.random.SeedGenerator(0)
    start = keras.initializers.HeNormal(seeds)
    given = keras.Input((None, None, 1))
    logits = ops.clip(given, -LOGIT_LIMIT, LOGIT_LIMIT)
    x = layers.Conv2D(WIDTH, CELL, CELL, activation="relu", kernel_initializer=start)(
        logits * (2 / LOGIT_LIMIT)
    )
    for _ in range(2):
        y = layers.DepthwiseConv2D(5, padding="same", depthwise_initializer=start)(x)
        x = x + layers.Conv2D(WIDTH, 1, activation="relu", kernel_initializer=start)(y)
    shift, width, height = (
        ops.nn.depth_to_space(layers.Conv2D(CELL**2, 1, kernel_initializer="zeros")(x), CELL)
        for _ in range(3)
    )
    centre = logits + shift
    ridge = ops.sigmoid(width + centre) * ops.sigmoid(width - centre)
    return keras.Model(
        given, {MEAN: ops.sigmoid(centre), DEVIATION: 0.5 * ridge * ops.sigmoid(height)}
    )
