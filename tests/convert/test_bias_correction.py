from dataclasses import replace

import keras
import numpy as np
import pytest

from convert.export import export_model
from convert.graph.bias_correction import corrected_biases
from edge_runtime import Classifier
from train.models.classifier import drop_connect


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


def test_products_too_small_for_int8_still_count_in_a_labels_logit(photos, tmp_path):
    image = keras.Input((None, None, 3))
    pooled = keras.layers.GlobalAveragePooling2D(keepdims=True)(image / 255)
    features = keras.layers.Conv2D(1280, 1, bias_initializer="ones")(pooled)
    model = keras.Model(image, drop_connect(features, classes=2, rate=0.5))
    first, second = np.zeros((2, 1, 1, 1280, 1))
    first[0, 0, :8], second[:] = 0.25, 0.0003  # A step of the products is three times as large.
    model.set_weights([np.full((1, 1, 3, 1280), 0.01), np.ones(1280), first, second])
    named = replace(photos, labels=["a", "b"], classes=[0] * len(photos.held_out))
    options = {"flips": 1, "student": False, "calibration_samples": 4, "together": 25}
    export_model(model, tmp_path / "m.tflite", "int8", named, **options)
    logits = Classifier(tmp_path / "m.tflite").predict(photos.held_out[0]).logits
    assert logits[:, 1].mean() == pytest.approx(0.39, abs=0.05)
