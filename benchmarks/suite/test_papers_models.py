"""The baseline, and 100 samples of the paper's two UNets with and without our sampler."""

import numpy as np
import pytest

from benchmarks.latency.timing import timed_call
from benchmarks.suite import baselines
from benchmarks.suite.subject import Measure, Pixels, Scale, Trained
from benchmarks.suite.summary import BASELINE, SAMPLES
from edge_runtime import Segmenter
from edge_runtime.model_file import PRECISIONS

each_model = pytest.mark.parametrize("name", ["full", "separable"])


@pytest.fixture
def photos(trained: Trained, scale: Scale, name: str) -> Pixels:
    return trained(name).photos(scale.size).fitted


@pytest.mark.parametrize("name", ["full"])
def test_baseline(trained: Trained, measure: Measure, photos: Pixels, name: str) -> None:
    run, size = baselines.plain_passes(trained(name).keras_model, photos, SAMPLES)
    measure(run, photos[:3], model=name, way=BASELINE, precision="float32", bytes=size)
    assert size > 4 * 4.3e6


@each_model
@pytest.mark.parametrize("precision", PRECISIONS[::-1])
def test_edgebayes(
    trained: Trained, measure: Measure, photos: Pixels, name: str, precision: str
) -> None:
    path = trained(name).resized(photos.shape[1], precision)
    segmenter = Segmenter(path)
    timed_call(segmenter, photos[0], 1)
    labels = {"way": f"samples={SAMPLES}", "precision": precision, "bytes": path.stat().st_size}
    _, maps = measure(lambda x: timed_call(segmenter, x, SAMPLES), photos[:1], model=name, **labels)
    assert 0 < np.max(maps[1]) <= 0.5


@pytest.mark.full_size
@each_model
@pytest.mark.parametrize("way, precision", baselines.LOOPS)
def test_loop(
    trained: Trained, measure: Measure, photos: Pixels, name: str, way: str, precision: str
) -> None:
    run, size = baselines.LOOPS[way, precision](trained(name).keras_model, photos, SAMPLES)
    _, maps = measure(run, photos[:1], model=name, way=way, precision=precision, bytes=size)
    assert 0 < np.max(maps[1]) <= 0.5
