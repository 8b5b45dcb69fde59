import numpy as np
import pytest

from convert.errors import CheckFailed
from convert.parity import SAMPLES, SEED, LabelParity, MaskParity
from convert.verify import verify
from edge_runtime.model_file import read_model
from edge_runtime.sampling.interpreter import Sampler
from edge_runtime.sampling.monte_carlo import sample_maps


@pytest.fixture
def check(model):
    graph, metadata = read_model(model)
    return lambda photos, maps: verify(
        graph, metadata.dropout_layers, "int8", photos, MaskParity(), maps
    )


@pytest.fixture
def own_maps(model, pixels):
    graph, metadata = read_model(model)
    sampler = Sampler(graph, metadata.dropout_layers)
    results = [sample_maps(sampler, photo, SAMPLES, SEED, flips=1) for photo in pixels[:5]]
    return [(result.mean, result.deviation) for result in results]


def test_equal_maps_have_no_error(check, pixels, own_maps):
    assert set(check(pixels[:5], own_maps).values()) == {0}


def test_missing_a_small_lesion_fails_though_nearly_all_pixels_agree(check, pixels, own_maps):
    mean, deviation = own_maps[4]
    assert mean.max() < 0.5
    mean[10:13, 10:13] = 0.9
    with pytest.raises(CheckFailed, match=r"mask error 1\.000.*area error 1\.000"):
        check(pixels[4:5], [(mean, deviation)])


@pytest.mark.parametrize("factor", [3, np.nan])
def test_a_wrong_deviation_alone_fails(check, pixels, own_maps, factor):
    with pytest.raises(CheckFailed, match=r"\(deviation error"):
        check(pixels[:5], [(mean, factor * deviation) for mean, deviation in own_maps])


def test_a_swap_between_equal_labels_is_free_but_a_real_change_is_not():
    def error(file, keras):
        return LabelParity().compare([np.array([file, file])], [np.array([keras, keras])])["label"]

    assert error([0.49, 0.51], [0.501, 0.499]) == pytest.approx(0.002)
    assert error([0.49, 0.51], [0.9, 0.1]) == pytest.approx(0.8)
