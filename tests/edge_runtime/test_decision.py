from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter

from benchmarks.evaluation.observation import spoil
from edge_runtime import decision, segmentation
from edge_runtime.data.dataset import read_dataset
from edge_runtime.image import quality
from edge_runtime.image.io import load_photo


@pytest.fixture(scope="module")
def ordinary(data):
    return [load_photo(photo, 64).pixels for photo in read_dataset(data).split("val").photos]


def test_ordinary_photos_are_fit_and_mostly_pass(segmenter, ordinary):
    results = [segmenter.predict(pixels) for pixels in ordinary]
    assert sum(result.unfit for result in results) <= 1
    assert sum(result.needs_review for result in results) <= 5
    assert np.median([result.confidence for result in results]) > 0.75


def test_a_small_foreign_object_leaves_a_photo_familiar(segmenter, ordinary):
    covered = np.stack(ordinary)
    covered[:, 44:62, 2:18] = 20, 160, 130
    assert sum(segmenter.predict(pixels, samples=1).unfit for pixels in covered) <= 1


@pytest.mark.parametrize(
    "ruin, reason",
    [
        (lambda pixels: spoil(pixels)["darkened"], quality.TOO_DARK),
        (lambda pixels: spoil(pixels)["blank"], quality.BLURRED),
        (lambda pixels: 235 + pixels // 13, quality.TOO_BRIGHT),
        (lambda pixels: pixels[..., [2, 1, 0]], quality.UNFAMILIAR),
    ],
)
def test_a_ruined_photo_is_never_a_confident_result(segmenter, ordinary, ruin, reason):
    for pixels in ordinary:
        result = segmenter.predict(ruin(pixels), samples=8)
        assert (result.needs_review, result.reasons, result.confidence) == (True, [reason], 0)


@pytest.mark.parametrize("sigma", [(4, 4, 0), (0, 4, 0)])
def test_defocus_and_shake_lower_the_sharpness_but_dim_light_does_not(sigma):
    noise = np.random.default_rng(0).integers(0, 256, (32, 32, 3), dtype=np.uint8)
    sharp = noise.repeat(8, axis=0).repeat(8, axis=1)
    plain, dim, blurred = (
        quality.measure_quality(Image.fromarray(pixels)).sharpness
        for pixels in (sharp, sharp // 3, gaussian_filter(sharp, sigma))
    )
    assert dim == pytest.approx(plain, rel=0.05)
    assert blurred < plain / 2


def test_samples_that_disagree_need_review(segmenter, photo):
    result = segmenter.predict(photo)
    sample_masks = result.monte_carlo.sample_masks.copy()
    sample_masks[::2] = False
    split = replace(
        result,
        monte_carlo=replace(
            result.monte_carlo, sample_masks=sample_masks, mean=0.55 * result.monte_carlo.mean
        ),
    )
    assert split.confidence < result.confidence - 0.2
    assert split.reasons == [segmentation.DISAGREEMENT]


def test_no_lesion_is_trusted_only_when_nothing_comes_close(segmenter, photo):
    result = segmenter.predict(photo)
    trusting = replace(result.calibration, healthy_share=0.95, min_confidence=0.8)
    for peak, reasons in ((0.01, []), (0.45, [segmentation.MAY_BE_MISSED])):
        monte_carlo = replace(result.monte_carlo, mean=peak * result.monte_carlo.mean)
        assert replace(result, monte_carlo=monte_carlo, calibration=trusting).reasons == reasons


def test_one_sample_cannot_vouch_for_itself(segmenter, photo):
    assert segmenter.predict(photo, samples=1).reasons == [decision.TOO_FEW_SAMPLES]


def test_the_margin_holds_the_mask_and_grows_with_the_recall(segmenter, photo):
    low, high = (segmenter.predict(photo, recall=recall) for recall in (0.5, 0.92))
    assert (low.mask <= low.safety_mask).all()
    assert (low.safety_mask <= high.safety_mask).all()
    assert high.safety_mask.sum() > low.safety_mask.sum()
    with pytest.raises(ValueError, match="recall"):
        segmenter.predict(photo, recall=90)
