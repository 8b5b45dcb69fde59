import numpy as np
import pytest
from PIL import Image

from train.data.augment import nearly_whole, random_crop, relight, rephotograph


@pytest.fixture
def disc():
    y, x = np.mgrid[:256, :256]
    return np.uint8(255) * (np.hypot(x - 90, y - 150) < 40)


@pytest.mark.parametrize("mask_side", [64, 256])
def test_a_crop_takes_the_same_region_of_a_photo_and_of_a_mask_of_any_size(disc, mask_side):
    mask = np.asarray(Image.fromarray(disc).resize((mask_side,) * 2, Image.Resampling.BOX))
    for seed in range(100):
        crop = random_crop(5 / 8, np.random.default_rng(seed), mask)
        shown = np.asarray(crop.of(np.dstack([disc] * 3), 160).reduce(2))[..., 0] > 127
        assert np.mean(shown != (np.asarray(crop.of(mask, 80)) > 127)) < 0.02


def test_crops_show_close_ups_distant_shots_and_healthy_tissue(disc):
    crops = [random_crop(5 / 8, np.random.default_rng(seed), disc) for seed in range(400)]
    sides = [abs(np.linalg.det(crop.to_photo[:, :2])) ** 0.5 for crop in crops]
    assert min(sides) < 0.2
    assert max(sides) > 1.4
    assert 0 < np.mean([not np.any(crop.of(disc, 32)) for crop in crops]) < 0.3


def test_a_nearly_whole_crop_stays_inside_the_photo():
    white = np.full((64, 64), 255, np.uint8)
    crops = (nearly_whole(np.random.default_rng(seed)) for seed in range(100))
    assert all(np.min(crop.of(white, 64)) == 255 for crop in crops)


def test_other_cameras_change_colours_without_a_bias():
    photo, colour = Image.new("RGB", (16, 16), (190, 110, 110)), np.array([190, 110, 110])
    copies = [rephotograph(photo, np.random.default_rng(seed)) for seed in range(400)]
    means = np.mean(copies, axis=(1, 2))
    np.testing.assert_allclose(np.median(means, axis=0), colour, atol=5)
    assert (means.std(axis=0) > 15).all()


def test_relighting_adds_no_noise_or_blur():
    checks = np.uint8(60 + 120 * (np.indices((16, 16, 3))[:2].sum(axis=0) % 2))
    for seed in range(50):
        lit = relight(Image.fromarray(checks), np.random.default_rng(seed))[..., 0]
        dark, light = np.unique(lit)
        assert light - dark > 90
