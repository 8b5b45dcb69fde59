"""The baseline, and 100 samples of the paper's two UNets with and without our sampler."""

import numpy as np
import pytest

from benchmarks.latency.timing import timed_call
from benchmarks.suite import baselines
from benchmarks.suite.summary import BASELINE, SAMPLES
from edge_runtime import Segmenter
from edge_runtime.model_file import PRECISIONS

each_model = pytest.mark.parametrize("name", ["full", "separable"])


@pytest.fixture
def photos(trained, pytestconfig, name):
    return trained(name).photos(pytestconfig.option.size).fitted


@pytest.mark.parametrize("name", ["full"])
def test_baseline(trained, measure, photos, name):
    run, size = baselines.plain_passes(trained(name).keras_model, photos, SAMPLES)
    measure(run, photos[:3], model=name, way=BASELINE, precision="float32", bytes=size)
    assert size > 4 * 4.3e6


@each_model
@pytest.mark.parametrize("precision", PRECISIONS)
def test_edgebayes(trained, measure, photos, name, precision):
    path = trained(name).resized(photos.shape[1], precision)
    segmenter = Segmenter(path)
    timed_call(segmenter, photos[0], 1)
    labels = {"way": f"samples={SAMPLES}", "precision": precision, "bytes": path.stat().st_size}
    _, maps = measure(lambda x: timed_call(segmenter, x, SAMPLES), photos[:1], model=name, **labels)
    assert 0 < np.max(maps[1]) <= 0.5


@each_model
@pytest.mark.parametrize("way, precision", baselines.LOOPS)
def test_loop(trained, measure, photos, name, way, precision):
    run, size = baselines.LOOPS[way, precision](trained(name).keras_model, photos, SAMPLES)
    _, maps = measure(run, photos[:1], model=name, way=way, precision=precision, bytes=size)
    assert 0 < np.max(maps[1]) <= 0.5
