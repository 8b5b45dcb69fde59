import keras
import numpy as np
import pytest

from train.data.dataset import load_photo_set
from train.data.synthetic import write_synthetic
from train.models import unet
from train.network import build_network
from train.trainer import BATCHES


@pytest.fixture(scope="session")
def few(tmp_path_factory):
    folder = tmp_path_factory.mktemp("few")
    write_synthetic(folder, 20, seed=2, size=(64, 64))
    return folder


@pytest.fixture(scope="session")
def build(few, types):
    """Builds the compiled network of a recipe, as training does."""
    folders = {"segmentation": few, "classification": types}
    sets = {task: load_photo_set(folder, 64, task) for task, folder in folders.items()}

    def network(recipe, weights=None):
        return build_network(
            BATCHES[recipe.task](sets[recipe.task], np.arange(20), recipe, {}), weights
        )

    return network


@pytest.fixture
def tiny_network(monkeypatch):
    """Keeps tests of the loop quick: normalization and dropout, but only two convolutions."""

    def build(blueprint):
        image = keras.Input((None, None, 3))
        x = keras.layers.Conv2D(4, 3, padding="same", name="first")(image / 255)
        x = keras.layers.BatchNormalization(name="norm")(x)
        x = keras.layers.Dropout(0.5 * (blueprint.dropout_in != "none"), name="dropout")(x)
        return keras.Model(image, keras.layers.Conv2D(1, 1, name="logits")(x))

    monkeypatch.setattr(unet, "build_full", build)
