"""Train an ordinary U-Net on MobileNetV2 in the usual way, and score it on val/.

    python -m benchmarks.suite.unet_peer DATA --minutes 20

It holds out the same patients as `edgebayes train`, and is scored on the same photos as by
`edgebayes evaluate`. The scores are printed as JSON.
"""

import itertools
import json
import math
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click
import keras
import numpy as np
from keras import ops
from numpy.typing import NDArray
from PIL import Image, ImageEnhance

from benchmarks.evaluation.overlap import Overlap
from benchmarks.evaluation.photo_measures import auroc
from benchmarks.evaluation.training_photos import identify_example
from benchmarks.suite.unet import build_ordinary_unet
from edge_runtime.data.dataset import Example, read_dataset
from edge_runtime.data.groups import Groups, find_overlap, group_photos
from edge_runtime.image.io import load_photo
from edge_runtime.image.resize import resize_map
from edge_runtime.model_file import SEGMENTATION
from train.data.split import hold_out
from train.models.pretrained import Source, load_pretrained
from train.models.registry import MOBILENET

BATCH, LEARNING_RATE, WEIGHT_DECAY, WARM_UP = 8, 1e-3, 0.01, 0.05
VALIDATIONS = 10
DEGREES, ZOOM, SHIFT, JITTER = 30, 0.25, 0.1, 0.25

Sample = tuple[Image.Image, Image.Image]
"""A square photo, and its truth in two channels: lesion, and labelled."""


@dataclass(frozen=True)
class Photos:
    """What `hold_out` needs to know of the training photos."""

    folder: Path
    groups: Groups
    classes: NDArray[np.intp]
    task: str = SEGMENTATION


def train_and_score(
    data: Path,
    minutes: float,
    *,
    size: int = 256,
    seed: int = 0,
    learning_rate: float = LEARNING_RATE,
    from_scratch: bool = False,
) -> dict[str, Any]:
    """Train on `data`'s train/ for `minutes`, and return the scores on its val/."""
    dataset = read_dataset(data, SEGMENTATION)
    training, val = (dataset.split(name).checked() for name in ("train", "val"))
    identities = list(map(identify_example, training))
    overlaps = find_overlap(list(map(identify_example, val)), identities, same_ids=True)
    seen = {overlap.photo for overlap in overlaps}
    if len(seen) == len(val):
        raise click.ClickException(f"{data}: needs a val/ with patients that train/ lacks")
    samples = [_load(example, size) for example in training]
    healthy = np.array([not truth.getchannel(0).getbbox() for _, truth in samples], np.intp)
    photos = Photos(data, group_photos(identities).numbers, healthy)
    held_out = hold_out(photos, np.arange(len(samples)), seed)

    keras.utils.set_random_seed(seed)
    model = build_ordinary_unet(None if from_scratch else load_pretrained(Source(MOBILENET)))
    optimizer = keras.optimizers.AdamW(learning_rate, weight_decay=WEIGHT_DECAY)
    model.compile(optimizer, _loss, jit_compile=False)
    batches = _batches(list(itertools.compress(samples, ~held_out)), np.random.default_rng(seed))
    best = _fit(model, batches, list(itertools.compress(samples, held_out)), 60 * minutes)
    unseen = [example for index, example in enumerate(val) if index not in seen]
    return best | {"parameters": model.count_params()} | _score(model, unseen, size)


def _fit(
    model: keras.Model, batches: Iterator[Any], held_out: Sequence[Sample], seconds: float
) -> dict[str, Any]:
    """Follow a cosine schedule by the clock, and keep the weights with the best held-out Dice."""
    peak = float(model.optimizer.learning_rate)
    model.optimizer.learning_rate.assign(0.0)
    model.train_on_batch(*next(batches))  # Tracing the step does not count as training time.
    start, steps, progress = time.monotonic(), 0, 0.0
    best_dice, best_step, best_weights = -1.0, 0, []
    for validation in range(1, VALIDATIONS + 1):
        if progress >= validation / VALIDATIONS:
            continue
        while progress < validation / VALIDATIONS:
            rate = min(progress / WARM_UP, (1 + math.cos(math.pi * progress)) / 2)
            model.optimizer.learning_rate.assign(peak * rate)
            model.train_on_batch(*next(batches))
            steps, progress = steps + 1, (time.monotonic() - start) / seconds
        dice = float(np.mean([_held_out_dice(model, sample) for sample in held_out]))
        print(f"step {steps}: held-out Dice {dice:.3f}", file=sys.stderr)
        if dice > best_dice:
            best_dice, best_step, best_weights = dice, steps, model.get_weights()
    model.set_weights(best_weights)
    return {"steps": steps, "best_step": best_step, "held_out_dice": best_dice}


def _loss(truth: Any, logits: Any) -> Any:
    lesion, labelled = truth[..., :1] * truth[..., 1:], truth[..., 1:]
    probability = labelled * ops.sigmoid(logits)
    dice = (2 * ops.sum(probability * lesion) + 1) / (ops.sum(probability + lesion) + 1)
    entropy = labelled * ops.binary_crossentropy(lesion, logits, from_logits=True)
    return ops.mean(entropy) + 1 - dice


def _load(example: Example, size: int) -> Sample:
    photo = load_photo(example.photo, size)
    truth = example.truth(photo.size)
    channels = (
        Image.fromarray(mask).convert("L").resize((size, size), Image.Resampling.BOX)
        for mask in (truth.lesion, truth.scored(np.ones_like(truth.lesion)))
    )
    return photo.square, Image.merge("LA", list(channels))


def _batches(samples: Sequence[Sample], rng: np.random.Generator) -> Iterator[Any]:
    order = (index for _ in itertools.count() for index in rng.permutation(len(samples)))
    while True:
        pairs = [_augment(samples[index], rng) for index in itertools.islice(order, BATCH)]
        photos, truths = (np.stack(part).astype(np.float32) for part in zip(*pairs, strict=True))
        yield photos, truths / 255


def _augment(sample: Sample, rng: np.random.Generator) -> tuple[Any, Any]:
    """Flip and turn by right angles; half the time each, shift, zoom and rotate, or recolour."""
    photo, planes = sample[0], list(sample[1].split())
    if rng.random() < 0.5:
        for enhancer in (ImageEnhance.Brightness, ImageEnhance.Contrast, ImageEnhance.Color):
            photo = enhancer(photo).enhance(1 + rng.uniform(-JITTER, JITTER))
    if rng.random() < 0.5:
        angle, side = math.radians(rng.uniform(-DEGREES, DEGREES)), photo.width
        turn = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
        turn *= 1 + rng.uniform(-ZOOM, ZOOM)
        corner = side * (0.5 + rng.uniform(-SHIFT, SHIFT, 2) - turn.sum(axis=1) / 2)
        matrix = np.column_stack([turn, corner]).ravel().tolist()
        photo, *planes = (
            each.transform(each.size, Image.Transform.AFFINE, matrix, Image.Resampling.BILINEAR)
            for each in (photo, *planes)
        )
    stacked = np.dstack([np.asarray(each) for each in (photo, *planes)])
    stacked = np.rot90(stacked[:: rng.choice([-1, 1])], int(rng.integers(4)))
    return stacked[..., :3], stacked[..., 3:]


def _logits(model: keras.Model, square: Image.Image) -> NDArray[np.float32]:
    return model.predict_on_batch(np.asarray(square, np.float32)[None])[0, :, :, 0]


def _held_out_dice(model: keras.Model, sample: Sample) -> float:
    lesion, labelled = (np.asarray(plane) > 127 for plane in sample[1].split())
    return Overlap().add((_logits(model, sample[0]) > 0) & labelled, lesion).dice


def _score(model: keras.Model, examples: Sequence[Example], size: int) -> dict[str, Any]:
    """Score at each photo's own size, under the names that evaluation.json uses."""
    rows = []
    for example in examples:
        photo = load_photo(example.photo, size)
        logits, truth = _logits(model, photo.square), example.truth(photo.size)
        mask = truth.scored(resize_map(logits, photo.size) > 0)
        rows.append((Overlap().add(mask, truth.lesion).dice, logits.max(), truth.lesion.any()))
    dice, top, lesion = map(np.array, zip(*rows, strict=True))
    lesion_auroc = float(auroc(top, lesion, np.ones((1, len(rows))))[0])
    return {
        "photos": len(rows),
        "dice": float(dice.mean()),
        "lesion_dice": float(dice[lesion].mean()) if lesion.any() else None,
        "lesion_auroc": None if math.isnan(lesion_auroc) else lesion_auroc,
    }


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.option("--minutes", type=click.FloatRange(0, min_open=True), required=True)
@click.option("--size", default=256, show_default=True, help="A multiple of 32.")
@click.option("--seed", default=0, show_default=True)
@click.option("--learning-rate", default=LEARNING_RATE, show_default=True)
@click.option("--from-scratch", is_flag=True, help="Do without the pretrained encoder.")
def main(**arguments: Any) -> None:
    click.echo(json.dumps(train_and_score(**arguments)))


if __name__ == "__main__":
    main()
