"""Each measure against an independent reference."""

import numpy as np
import pytest
from mapie.metrics.calibration import expected_calibration_error
from mapie.metrics.uncertainty import auarc
from scipy import ndimage, stats
from sklearn import metrics

from benchmarks.evaluation import photo_measures, pixel_measures
from benchmarks.evaluation.intervals import Patients
from benchmarks.evaluation.pixel_counts import (
    THRESHOLDS,
    count_patches,
    count_photo,
    count_pixels,
    entropy,
    near_lesion,
)
from edge_runtime.image.resize import resize_map

RNG = np.random.default_rng(0)
PROBABILITY = RNG.beta(0.3, 0.6, (101, 203)).astype(np.float32)
TRUTH = RNG.random(PROBABILITY.shape) < 0.1 + 0.7 * PROBABILITY
NEAR = RNG.random(PROBABILITY.shape) < 0.4
SCORE = entropy(PROBABILITY)
COUNTS = count_pixels(PROBABILITY, {"s": SCORE}, TRUTH, NEAR)
each_region = pytest.mark.parametrize("region, chosen", [(0, np.ones_like(NEAR)), (1, NEAR)])


def reference(chosen):
    pair = TRUTH[chosen], PROBABILITY[chosen] > 0.5
    return {
        "pixel_accuracy": metrics.accuracy_score(*pair),
        "mean_iou": metrics.jaccard_score(*pair, average="macro"),
        "weighted_iou": metrics.jaccard_score(*pair, average="weighted"),
        "pooled_dice": metrics.f1_score(*pair),
    }


@each_region
def test_overlap_with_all_pixels_and_with_the_surest(region, chosen):
    pixels = COUNTS["pixels/s"][region]
    assert pixel_measures.overlap_measures(pixels.sum(0)) == pytest.approx(reference(chosen))
    surest = pixel_measures.overlap_measures(pixel_measures.surest_share(pixels, 0.9))
    assert surest == pytest.approx(
        reference(chosen & (np.quantile(SCORE[chosen], 0.9) >= SCORE)), abs=2e-3
    )
    at = np.flatnonzero(THRESHOLDS == 0.5).item()
    curves = {key: curve[at] for key, curve in pixel_measures.removal_curves(pixels).items()}
    kept = chosen & (SCORE <= 0.5)
    assert curves == pytest.approx(
        reference(kept) | {"remaining": kept.sum() / chosen.sum()}, abs=1e-3
    )


@each_region
def test_auroc_brier_and_calibration_error(region, chosen):
    truth, probability = TRUTH[chosen], PROBABILITY[chosen]
    auroc = metrics.roc_auc_score(truth != (probability > 0.5), SCORE[chosen])
    assert pixel_measures.error_auroc(COUNTS["pixels/s"][region]) == pytest.approx(auroc, abs=1e-3)
    ours = pixel_measures.calibration_measures(COUNTS["reliability"][region])
    assert ours["brier"] == pytest.approx(metrics.brier_score_loss(truth, probability))
    theirs = expected_calibration_error(truth.astype(int), probability, num_bins=16)
    assert ours["calibration_error"] == pytest.approx(theirs, abs=1e-5)


@pytest.mark.parametrize("shape", [(1, 9), (301, 700), (7, 40_000)])
def test_counting_in_bands_equals_counting_the_whole_photo(shape):
    rng = np.random.default_rng(0)
    mean, deviation = rng.random((2, 8, 8), np.float32) * np.float32([[[1]], [[0.5]]])
    truth, near = rng.random((2, *shape)) < 0.3
    probability, spread = (resize_map(grid, shape[::-1]) for grid in (mean, 2 * deviation))
    scores = {"deviation": spread, "entropy": entropy(probability)}
    whole = count_pixels(probability, scores, truth, near)
    banded = count_photo(mean, deviation, truth, near)
    assert list(banded) == list(whole)
    for name in whole:
        np.testing.assert_allclose(banded[name], whole[name], rtol=1e-5)


def test_entropy_is_in_bits():
    np.testing.assert_allclose(SCORE, stats.bernoulli.entropy(PROBABILITY) / np.log(2), atol=1e-5)


def test_mukhoti_and_gals_worked_example():
    labels = np.array([[1, 2, 5, 7], [6, 4, 3, 3], [10, 9, 5, 0], [8, 6, 4, 4]])
    predicted = np.array([[1, 2, 4, 7], [5, 6, 3, 3], [10, 9, 4, 0], [8, 7, 3, 4]])
    uncertainty = (
        np.array([[1, 3, 6, 3], [7, 6, 2, 1], [2, 4, 5, 3], [1, 7, 6, 2]], np.float32) / 10
    )
    curves = pixel_measures.patch_curves(
        count_patches(labels == predicted, uncertainty, labels < 0)[0]
    )
    at = np.flatnonzero(THRESHOLDS == 0.4).item()
    assert [curve[at] for curve in curves.values()] == pytest.approx([2 / 3, 1 / 2, 3 / 4])


def test_nothing_over_nothing_is_undefined():
    perfect = count_patches(np.ones((2, 2), bool), np.zeros((2, 2), np.float32), NEAR[:2, :2])
    assert np.isnan(pixel_measures.patch_curves(perfect[0])["uncertain_given_inaccurate"]).all()


def test_near_is_five_pixels_at_256_whatever_the_photos_size():
    truth = np.zeros((256, 256), bool)
    truth[100:110, :7] = True
    expected = ndimage.distance_transform_edt(~truth) <= 5
    np.testing.assert_array_equal(near_lesion(truth), expected)
    np.testing.assert_array_equal(near_lesion(truth.repeat(3, axis=1)), expected.repeat(3, axis=1))


def test_ranking_of_photos():
    confidence = RNG.random(50)
    correct = (RNG.random(50) < confidence).astype(float)
    ours = photo_measures.ranking_measures(confidence, correct, Patients.resample([0] * 50, seed=0))
    assert ours["spearman"] == pytest.approx(stats.spearmanr(confidence, correct)[0])
    assert ours["aurc"] == pytest.approx(1 - auarc(correct.astype(int), confidence))
    caught = (correct[np.argsort(confidence)[:10]] == 0).sum() / (correct == 0).sum()
    assert ours["poor_in_least_confident_fifth"].value == pytest.approx(caught)


def test_the_auroc_of_photos_in_each_resample_with_ties():
    scores = RNG.random(60).round(1)
    positive, weights = RNG.random(60) < scores, Patients.resample(range(60), seed=0).weights[:5]
    expected = [metrics.roc_auc_score(positive, scores, sample_weight=row) for row in weights]
    assert photo_measures.auroc(scores, positive, weights) == pytest.approx(expected)
    assert np.isnan(photo_measures.auroc(scores, scores >= 0, weights)).all()
