"""Fitting the teacher to the labelled photos, and having it label the others."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from numpy.typing import NDArray
from PIL import Image

from edge_runtime.sampling.moments import sigmoid, softmax
from train.data.batches import Batches, Framing
from train.data.pixel_store import PixelStore
from train.loop import progress_bar
from train.models.pretrained import load_pretrained
from train.network import seeded
from train.optimizers import ScaledAdam, schedule
from train.teacher.dinov2 import SOURCE
from train.teacher.network import build_teacher

BATCH, MAX_EPOCHS, MAX_STEPS = 4, 20, 400
LEARNING_RATE, BACKBONE_PACE = 1e-3, 0.05
TIME_SHARE = 0.25  # Fitting the teacher may take this much of a run's --minutes.


def pseudo_label(batches: Batches, photos: PixelStore, weights: Path | None) -> NDArray[np.float16]:
    """Fit a teacher to `batches`, and return its probabilities for each of `photos`.

    `weights` is a copy of DINOv2's, which are otherwise downloaded.
    """
    recipe, pretrained = batches.recipe, load_pretrained(SOURCE, weights)
    with seeded(recipe.seed):
        teacher, backbone = build_teacher(recipe.task, recipe.size, len(batches.labels), pretrained)
    optimizer = ScaledAdam({variable.path: BACKBONE_PACE for variable in backbone})
    teacher.compile(optimizer, batches.loss, jit_compile=False)
    _fit(teacher, batches.for_network(teacher))
    return np.stack(list(_predict(teacher, photos)), dtype=np.float16)


def _fit(teacher: keras.Model, batches: Batches) -> None:
    recipe, framing = batches.recipe, Framing(teacher.input.shape[1], share=1)
    steps = min(MAX_STEPS, (recipe.epochs or MAX_EPOCHS) * len(batches.indices) / BATCH)
    seconds = 60 * TIME_SHARE * (recipe.minutes or np.inf)
    rng, started, step = np.random.default_rng([recipe.seed, 2]), time.monotonic(), 0
    progress = 0.0
    with progress_bar("Fitting the teacher") as bar:
        while progress < 1:
            teacher.optimizer.learning_rate = LEARNING_RATE * schedule(progress)
            teacher.train_on_batch(*batches.draw(BATCH, framing, rng))
            step += 1
            progress = max(step / steps, (time.monotonic() - started) / seconds)
            bar.update(min(1.0, progress) - bar.n)


def _predict(teacher: keras.Model, photos: PixelStore) -> Iterator[np.ndarray]:
    """Yield each photo's probabilities, averaged with those of the photo turned upside down."""
    forward: Any = tf.function(teacher, autograph=False)
    with progress_bar("Labelling photos") as bar:
        for pixels in photos:
            image = Image.fromarray(pixels).resize(
                teacher.input.shape[1:3], Image.Resampling.BILINEAR
            )
            values = np.asarray(image, np.float32)
            logits = np.asarray(forward(np.stack([values, values[::-1, ::-1]])))
            if logits.ndim == 2:
                yield softmax(logits).mean(axis=0)
            else:
                upright, turned = sigmoid(logits[..., 0])
                yield (upright + turned[::-1, ::-1]) / 2
            bar.update(min(1 / len(photos), 1 - bar.n))
