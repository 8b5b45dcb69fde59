import keras
import pytest

from train.data.synthetic import write_synthetic
from train.models import registry as models


@pytest.fixture(scope="session")
def few(tmp_path_factory):
    folder = tmp_path_factory.mktemp("few")
    write_synthetic(folder, 20, seed=2, size=(64, 64))
    return folder


@pytest.fixture
def tiny_network(monkeypatch):
    """Keeps tests of the loop quick: normalization and dropout, but only two convolutions."""

    def build(recipe):
        image = keras.Input((None, None, 3))
        x = keras.layers.Conv2D(4, 3, padding="same")(keras.layers.Rescaling(1 / 255)(image))
        x = keras.layers.BatchNormalization()(x)
        x = keras.layers.Dropout(0.5 * (recipe.dropout_in != "none"))(x)
        return keras.Model(image, keras.layers.Conv2D(1, 1)(x))

    monkeypatch.setattr(models, "build_unet", build)
