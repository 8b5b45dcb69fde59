import numpy as np
import pytest

from convert.verify import SAMPLES, SEED, CheckFailed, verify


@pytest.fixture
def own_maps(segmenter, pixels):
    results = [segmenter.predict(photo, samples=SAMPLES, seed=SEED) for photo in pixels[:4]]
    return [(result.mean, result.deviation) for result in results]


def test_equal_maps_have_no_error(model, pixels, own_maps):
    assert set(vars(verify(model, pixels[:4], own_maps)).values()) == {0}


def test_missing_a_small_lesion_fails_though_nearly_all_pixels_agree(model, segmenter, pixels):
    healthy = segmenter.predict(pixels[4], samples=SAMPLES, seed=SEED)
    assert not healthy.mask.any()
    mean = healthy.mean.copy()
    mean[10:13, 10:13] = 0.9
    with pytest.raises(CheckFailed, match=r"mask error 1\.000.*area error 1\.000"):
        verify(model, pixels[4:5], [(mean, healthy.deviation)])


@pytest.mark.parametrize("factor", [2, np.nan])
def test_a_wrong_deviation_alone_fails(model, pixels, own_maps, factor):
    with pytest.raises(CheckFailed, match=r"\(deviation error"):
        verify(model, pixels[:4], [(mean, factor * deviation) for mean, deviation in own_maps])
