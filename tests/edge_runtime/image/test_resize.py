import io

import numpy as np
import pytest
from PIL import Image

from edge_runtime.image.resize import resize_map, resized_above

each_size = pytest.mark.parametrize(
    "size", [(1, 1), (5, 211), (400, 7), (32, 32), (64, 64), (1001, 777)]
)
NOISE = np.random.default_rng(0).random((32, 32), np.float32)


@each_size
def test_maps_equal_pillows(size):
    expected = Image.fromarray(NOISE).resize(size, Image.Resampling.BILINEAR)
    np.testing.assert_allclose(resize_map(NOISE, size), expected, atol=1e-6)


@each_size
@pytest.mark.parametrize("cut", [-1e-45, 0.01, 0.5, 1])
@pytest.mark.parametrize("values", [NOISE, (4 * NOISE).round() / 4], ids=["noise", "ties"])
def test_a_mask_equals_the_cut_map_and_its_png_reads_back(values, size, cut):
    mask, expected = resized_above(values, size, cut), resize_map(values, size) > cut
    np.testing.assert_array_equal(mask.unpacked(), expected)
    np.testing.assert_array_equal(Image.open(io.BytesIO(mask.png())), expected)
    Image.open(io.BytesIO(mask.png())).verify()
    assert mask.area == expected.sum()
