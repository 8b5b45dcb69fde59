import numpy as np
import pytest
from scipy import ndimage

from edge_runtime.image.components import find_lesions, label
from edge_runtime.image.resize import resize_map, resized_above


@pytest.mark.parametrize("density", [0, 0.1, 0.4, 0.6, 1])
def test_regions_equal_scipys(density):
    for seed in range(20):
        mask = np.random.default_rng(seed).random((17, 23)) < density
        ours, theirs = label(mask), ndimage.label(mask, np.ones((3, 3)))[0]
        pairs = set(zip(ours.ravel(), theirs.ravel(), strict=True))
        assert len(pairs) == len(np.unique(ours)) == len(np.unique(theirs))
        np.testing.assert_array_equal(ours > 0, mask)


@pytest.mark.parametrize("size", [(32, 32), (320, 96), (1001, 777)])
def test_each_lesion_has_its_own_box_area_and_interval(size):
    sample_masks = np.zeros((20, 32, 32), bool)
    sample_masks[:, 2:10, 4:14] = sample_masks[:16, 20:24, 20:24] = sample_masks[
        :4, 20:25, 20:24
    ] = True
    probability = sample_masks.mean(axis=0, dtype=np.float32)
    mask = resize_map(probability, size) > 0.5
    steady, shaky = find_lesions(resized_above(probability, size, 0.5), probability, sample_masks)

    places = ndimage.find_objects(ndimage.label(mask)[0])
    assert [steady.box, shaky.box] == [(x.start, y.start, x.stop, y.stop) for y, x in places]
    assert steady.area + shaky.area == mask.sum()
    assert steady.area_interval == pytest.approx((steady.area, steady.area), rel=0.03)
    assert shaky.area_interval == (0, round(20 * mask.size / 32**2))
    assert (steady.confidence, shaky.confidence) == (1, 0.8)
