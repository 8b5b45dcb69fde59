import numpy as np
import pytest
from sklearn.metrics import f1_score

from benchmarks.metrics import Overlap


def test_dice_equals_scikit_learn():
    predicted, true = np.random.default_rng(0).random((2, 5, 100)) < np.linspace(0, 0.6, 5)[:, None]
    overlap = Overlap()
    for pair in zip(predicted, true, strict=True):
        overlap.add(*pair)
    assert overlap.pooled_dice == pytest.approx(f1_score(true.ravel(), predicted.ravel()))
    assert overlap.photo_dice == pytest.approx(
        f1_score(true, predicted, average="samples", zero_division=1)
    )


def test_one_false_pixel_on_a_healthy_photo_is_a_false_alarm():
    overlap, healthy = Overlap(), np.zeros(4, bool)
    overlap.add(healthy, healthy)
    assert (overlap.pooled_dice, overlap.photo_dice, overlap.false_alarms) == (1, 1, 0)
    overlap.add(np.arange(4) == 0, healthy)
    assert (overlap.pooled_dice, overlap.photo_dice, overlap.false_alarms) == (0, 0.5, 1)
