import numpy as np
import pytest

from edge_runtime import Segmentation
from edge_runtime.photos import load_photo
from edge_runtime.pictures import LEGEND_HEIGHT, heat_map, uncertainty_picture


def flat_result(mean, deviation, shape=(30, 40)):
    photo = load_photo(np.full((*shape, 3), 128, np.uint8), 8)
    return Segmentation(photo, *(np.full((8, 8), v, np.float32) for v in (mean, deviation)), 10)


@pytest.mark.parametrize(
    "mean, deviation, colour",
    [(0.99, 0.01, "red"), (0.01, 0.01, "blue"), (0.8, 0.3, "green"), (0.5, 0, "green")],
)
def test_heat_map_colours(mean, deviation, colour):
    pixel = heat_map(flat_result(mean, deviation)).getpixel((200, 200))
    assert ["red", "green", "blue"][np.argmax(pixel)] == colour


@pytest.mark.parametrize("shape", [(30, 40), (3000, 2), (1, 1)])
def test_the_legend_runs_from_blue_through_green_to_red(shape):
    page = heat_map(flat_result(0, 0, shape))
    bar = [page.getpixel((x, page.height - LEGEND_HEIGHT + 16)) for x in (15, page.width // 2, -15)]
    assert [np.argmax(pixel) for pixel in bar] == [2, 1, 0]


@pytest.mark.parametrize("deviation", [0, 0.02, 0.5])
def test_the_uncertainty_scale_is_fixed(deviation):
    values = np.asarray(uncertainty_picture(flat_result(0.5, deviation))) / 510
    np.testing.assert_allclose(values, deviation, atol=0.001)
