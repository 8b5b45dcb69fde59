from dataclasses import replace

import numpy as np
import pytest

from edge_runtime.image.io import load_photo
from edge_runtime.output.page import LEGEND_HEIGHT
from edge_runtime.output.plot import YELLOW, uncertainty_picture


@pytest.fixture
def flat_result(segmenter, photo):
    """A fit photo's result, but with the same mean and deviation everywhere."""
    real = segmenter.predict(photo)

    def make(mean, deviation, shape=(30, 40), fit=True):
        maps = {"mean": mean, "deviation": deviation}
        monte_carlo = replace(
            real.monte_carlo, **{k: np.full_like(real.mean, v) for k, v in maps.items()}
        )
        grey = load_photo(np.full((*shape, 3), 128, np.uint8), 64)
        shown = replace(grey, square=real.photo.square) if fit else grey
        return replace(real, photo=shown, monte_carlo=monte_carlo, temperature=1)

    return make


@pytest.mark.parametrize(
    "mean, deviation, colour",
    [(0.99, 0.01, "red"), (0.01, 0.01, "blue"), (0.8, 0.3, "green"), (0.5, 0, "green")],
)
def test_heat_map_colours(flat_result, mean, deviation, colour):
    pixel = flat_result(mean, deviation).plot().getpixel((200, 200))
    assert ["red", "green", "blue"][np.argmax(pixel)] == colour


@pytest.mark.parametrize("shape", [(30, 40), (3000, 2), (1, 1)])
def test_the_legend_runs_from_blue_through_green_to_red(flat_result, shape):
    page = flat_result(0, 0, shape).plot()
    bar = [page.getpixel((x, page.height - LEGEND_HEIGHT + 16)) for x in (15, page.width // 2, -15)]
    assert [np.argmax(pixel) for pixel in bar] == [2, 1, 0]


@pytest.mark.parametrize("deviation", [0, 0.02, 0.5])
def test_the_uncertainty_scale_is_fixed(flat_result, deviation):
    values = np.asarray(uncertainty_picture(flat_result(0.5, deviation))) / 510
    np.testing.assert_allclose(values, deviation, atol=0.001)


def test_an_unfit_photo_is_flagged_and_never_shown_as_surely_healthy(flat_result):
    page = flat_result(0.001, 0, fit=False).plot()
    assert page.getpixel((2, 2)) == YELLOW
    assert np.argmax(page.getpixel((200, 200))) == 1
