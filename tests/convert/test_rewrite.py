import keras
import numpy as np
import pytest
from keras import layers

from convert.graph.rewrite import MaskedNetwork

IMAGES = np.random.default_rng(0).uniform(1, 255, (2, 8, 8, 3)).astype(np.float32)


def wrap(body):
    image = keras.Input((None, None, 3))
    return keras.Model(image, body(image))


def test_every_use_of_dropout_is_a_site_even_nested_or_shared():
    shared, nested = layers.Dropout(0.5), keras.Sequential([layers.SpatialDropout2D(0.25)])
    model = wrap(lambda x: nested(layers.Dropout(0)(shared(layers.MaxPooling2D()(shared(x))))))
    dropout_layers = [
        (dropout.rate, dropout.shape) for dropout in MaskedNetwork(model, 8).dropout_layers
    ]
    assert dropout_layers == [(0.5, (1, 8, 8, 3)), (0.5, (1, 4, 4, 3)), (0.25, (1, 1, 1, 3))]


def test_a_mask_does_what_keras_dropout_did():
    model = wrap(layers.SpatialDropout2D(0.4, seed=1))
    dropped = np.asarray(model(IMAGES, training=True))
    keep = dropped[:, :1, :1] != 0
    assert 0 < keep.mean() < 1
    network = MaskedNetwork(model, 8)
    actual = network(IMAGES, [keep * np.float32(network.dropout_layers[0].gain)])
    np.testing.assert_allclose(actual, dropped, rtol=1e-6)


def test_a_short_noise_shape_counts_from_the_last_axis():
    (dropout,) = MaskedNetwork(wrap(layers.Dropout(0.5, noise_shape=(1, 3))), 8).dropout_layers
    assert dropout.shape == (1, 1, 1, 3)


@pytest.mark.parametrize("nest", [lambda model: model, lambda model: keras.Sequential([model])])
def test_batch_norm_uses_its_moving_statistics_and_leaves_them(nest):
    base = wrap(lambda x: layers.Dropout(0.5)(layers.BatchNormalization()(x)))
    model = wrap(nest(wrap(lambda x: base(x, training=True))))
    before = model.get_weights()
    network, ones = MaskedNetwork(model, 8), [np.ones((1, 8, 8, 3), np.float32)]
    np.testing.assert_allclose(network(IMAGES, ones)[:1], network(IMAGES[:1], ones), rtol=1e-6)
    np.testing.assert_allclose(network(IMAGES, ones), IMAGES, rtol=1e-3)
    np.testing.assert_array_equal(model.get_weights(), before)
