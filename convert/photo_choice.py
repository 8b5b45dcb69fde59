"""Choosing the photos that calibrate a conversion and those that check it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmarks.metrics import Overlap
from convert.inference import logits_of
from convert.run_folder import Run
from edge_runtime import EdgeBayesError
from edge_runtime.dataset import Example, find_split, list_examples
from edge_runtime.segmentation import resize_map

CALIBRATION_PHOTOS, CHECK_PHOTOS = 64, 16

Pixels = NDArray[np.uint8]


def choose_photos(run: Run, data: Path | None) -> tuple[Pixels, Pixels, list[NDArray[np.bool_]]]:
    """Calibration photos, other photos for the check, and the true masks of the latter."""
    if data is None and not Path(run.data).is_dir():
        raise EdgeBayesError(f"{run.data}: the run's photos are no longer here; give --data DATA")
    folder = find_split(data, "train") if data else Path(run.data)
    examples = list_examples(folder)
    if len(examples) < 2:
        raise EdgeBayesError(f"{folder}: conversion needs at least two photos")
    held_out = set(run.held_out)
    check = [example for example in examples if example.name in held_out]
    if not held_out <= {example.name for example in check} or len(check) == len(examples):
        check = examples[::4]  # These are not the run's own photos.
    calibration = _spread(
        [example for example in examples if example not in check], CALIBRATION_PHOTOS
    )
    size = run.recipe["size"]
    check_photos, truth = _load(_spread(check, CHECK_PHOTOS), size)
    return _load(calibration, size)[0], check_photos, truth


def refuse_unlike_training(
    model: Any, run: Run, data: Path, photos: Pixels, truth: list[NDArray[np.bool_]]
) -> None:
    """Blank or wrongly scaled photos would calibrate a bad model and then agree with it."""
    overlap = Overlap()
    for logits, mask in zip(logits_of(model.predict_on_batch, photos), truth, strict=True):
        overlap.add(resize_map(logits, (mask.shape[1], mask.shape[0])) > 0, mask)
    expected = run.best["dice"]
    if not sum(overlap.true):
        raise EdgeBayesError(f"{data}: the photos chosen for the check show no lesion; add some")
    if overlap.pooled_dice < expected / 2:
        raise EdgeBayesError(
            f"{data}: the model scores Dice {overlap.pooled_dice:.2f} here and {expected:.2f} in "
            "training, so these photos cannot calibrate it; give photos like the training ones"
        )


def _spread(examples: Sequence[Example], count: int) -> list[Example]:
    places = np.linspace(0, len(examples) - 1, min(count, len(examples))).round().astype(int)
    return [examples[place] for place in places]


def _load(examples: Sequence[Example], size: int) -> tuple[Pixels, list[NDArray[np.bool_]]]:
    pairs = [(photo.pixels, mask) for photo, mask in (example.load(size) for example in examples)]
    return np.stack([pixels for pixels, _ in pairs]), [mask for _, mask in pairs]
