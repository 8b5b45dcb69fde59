import numpy as np
import pytest
from sklearn.metrics import f1_score

from benchmarks.evaluation.overlap import Overlap


def test_dice_equals_scikit_learn():
    predicted, true = np.random.default_rng(0).random((2, 5, 100)) < np.linspace(0, 0.6, 5)[:, None]
    overlap = Overlap()
    for pair in zip(predicted, true, strict=True):
        overlap.add(*pair)
    assert overlap.dice == pytest.approx(f1_score(true.ravel(), predicted.ravel()))


def test_a_healthy_photo_scores_one_until_a_pixel_is_outlined():
    healthy = np.zeros(4, bool)
    assert Overlap().add(healthy, healthy).dice == 1
    assert Overlap().add(np.arange(4) == 0, healthy).dice == 0
