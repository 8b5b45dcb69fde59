"""100 samples of one photo on one thread: each model, each precision, with and without us."""

from functools import cache

import keras
import numpy as np
import pytest

from benchmarks.latency import timed_call
from benchmarks.suite import baselines
from benchmarks.suite.summary import BASELINE, OURS
from convert.export import export_model
from convert.photo_choice import choose_photos
from convert.run_folder import MODEL_NAME, read_finished_run
from edge_runtime import Segmenter
from edge_runtime.model_file import PRECISIONS

SAMPLES = 100
ROUNDS = {"full": 2, "separable": 3, "mobile": 9}
each_model = pytest.mark.parametrize("name", ROUNDS)


@pytest.fixture(scope="session")
def subject(trained, pytestconfig):
    @cache
    def load(name):
        run = read_finished_run(trained(name))
        model = keras.saving.load_model(trained(name) / MODEL_NAME, compile=False)
        photos = choose_photos(run, None, pytestconfig.option.size, most=8)
        return model, photos, name == "mobile"

    return load


def assert_stochastic(maps):
    probability, uncertainty = maps[:2]
    assert np.isfinite(probability).all()
    assert uncertainty.max() > 0


def test_baseline(subject, measure):
    model, photos, _ = subject("full")
    run, size = baselines.plain_passes(model, photos.fitted, SAMPLES)
    measure(run, size, 3, model="full", way=BASELINE, precision="float32")
    assert size > 4 * 4.3e6


@each_model
@pytest.mark.parametrize("precision", PRECISIONS)
def test_edgebayes(subject, measure, tmp_path, name, precision):
    model, photos, mirror = subject(name)
    path = tmp_path / "model.tflite"
    export_model(model, path, precision, photos, mirror=mirror, calibration_samples=2)
    segmenter, pixels = Segmenter(path), photos.held_out[0]
    timed_call(segmenter, pixels, 1)
    labels = {"model": name, "way": OURS, "precision": precision}
    size = path.stat().st_size
    assert_stochastic(
        measure(lambda: timed_call(segmenter, pixels, SAMPLES), size, ROUNDS[name], **labels)
    )


@each_model
@pytest.mark.parametrize("precision", ["int8", "float32"])
def test_stock_tflite_loop(subject, measure, name, precision):
    model, photos, _ = subject(name)
    run, size = baselines.stock_tflite_loop(model, photos.fitted, SAMPLES, precision)
    labels = {"model": name, "way": "stock TFLite loop", "precision": precision}
    assert_stochastic(measure(run, size, ROUNDS[name], **labels))


@each_model
def test_keras_loop(subject, measure, name):
    model, photos, _ = subject(name)
    run, size = baselines.keras_loop(model, photos.fitted, SAMPLES)
    labels = {"model": name, "way": "Keras loop", "precision": "float32"}
    assert_stochastic(measure(run, size, ROUNDS[name], **labels))
