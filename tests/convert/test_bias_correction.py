import keras
import numpy as np
import pytest

from convert.bias_correction import corrected_biases


@pytest.mark.parametrize("depthwise", [False, True])
def test_rounding_no_longer_shifts_the_output_and_the_model_is_put_back(depthwise):
    layer = (
        keras.layers.DepthwiseConv2D(3, depth_multiplier=2)
        if depthwise
        else keras.layers.Conv2D(5, 3)
    )
    image = keras.Input((None, None, 3))
    model, photos = keras.Model(image, layer(image)), np.full((2, 4, 4, 3), (250, 90, 10), np.uint8)
    exact, kernel = np.asarray(model(photos)), layer.kernel.numpy()
    step = np.abs(kernel).max((0, 1) if depthwise else (0, 1, 2)) / 127
    with corrected_biases(model, photos):
        layer.kernel.assign(np.round(kernel / step) * step)
        np.testing.assert_allclose(model(photos), exact, atol=1e-3)
    assert not layer.bias.numpy().any()
    assert np.abs(model(photos) - exact).max() > 0.02
