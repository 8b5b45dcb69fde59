"""Distilling a converted model's samples into a student that needs only one pass.

The student reads the logits of a pass with dropout off. From their level and their shape nearby it
predicts how sampling would shift and soften them, and how wide and high the ridge of doubt is.
"""

from collections.abc import Sequence
from typing import NamedTuple

import keras
import numpy as np
import tensorflow as tf
from keras import layers, ops

from convert.lowering import make_converter
from convert.ranges import LOGIT_LIMIT
from edge_runtime.moments import Map
from edge_runtime.quiet import quietly
from edge_runtime.sampler import DEVIATION, LOGITS, MEAN

CELL, WIDTH = 4, 16  # It reasons on cells of this many logits a side, with this many channels.
BATCH, EPOCHS, LEARNING_RATE = 8, 20, 0.01
DEVIATION_WEIGHT = 10.0


class Lesson(NamedTuple):
    """One photo, as maps on the network's grid."""

    logits: Map
    """With dropout off."""
    mean: Map
    deviation: Map


def distil(lessons: Sequence[Lesson]) -> bytes:
    """A float32 graph from LOGITS to MEAN and DEVIATION, each (1, H, W, 1)."""
    logits, *targets = (np.stack(maps)[..., None] for maps in zip(*lessons, strict=True))
    student = _network()
    steps = EPOCHS * max(len(lessons) // BATCH, 4)
    optimizer = keras.optimizers.Adam(keras.optimizers.schedules.CosineDecay(LEARNING_RATE, steps))

    def learn(logits: Map, mean: Map, deviation: Map) -> None:
        with tf.GradientTape() as tape:
            maps = student(logits)
            loss = ops.mean(ops.binary_crossentropy(mean, maps[MEAN]))
            loss += DEVIATION_WEIGHT * ops.mean(ops.square(maps[DEVIATION] - deviation))
        optimizer.apply(tape.gradient(loss, student.weights), student.weights)

    traced = tf.function(learn, autograph=False)
    rng = np.random.default_rng(0)
    for _ in range(steps):
        chosen, turns = rng.integers(len(lessons), size=BATCH), int(rng.integers(4))
        traced(*(np.rot90(maps[chosen], turns, (1, 2)) for maps in (logits, *targets)))

    shapes = {LOGITS: (1, *logits.shape[1:])}
    converter = make_converter(lambda logits: student(logits), shapes, "float32", lambda: iter([]))
    with quietly():
        return converter.convert()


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
    x = layers.Conv2D(4, 1, kernel_initializer="zeros")(x * 0.25)
    x = layers.UpSampling2D(CELL, interpolation="bilinear")(x)
    shift, gain, width, height = ops.split(x, 4, axis=-1)
    centre = logits * (2 * ops.sigmoid(gain)) + shift
    ridge = ops.sigmoid(width + centre) * ops.sigmoid(width - centre)
    return keras.Model(
        given, {MEAN: ops.sigmoid(centre), DEVIATION: 0.5 * ridge * ops.sigmoid(height + 1)}
    )
