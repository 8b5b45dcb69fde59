"""100 samples of `mobile` without our sampler."""

import pytest

from benchmarks.suite import baselines
from benchmarks.suite.summary import SAMPLES

each_precision = pytest.mark.parametrize("precision", ["int8", "float32"])


@pytest.fixture
def time_peer(trained, measure):
    subject = trained("mobile")

    def run(make, way, precision, photos):
        function, size = make(subject.keras_model, subject.pixels, SAMPLES)
        function(subject.pixels[0])
        labels = {"way": way, "precision": precision, "bytes": size}
        _, maps = measure(function, subject.pixels[:photos], **subject.labels, **labels)
        assert 0 < maps[1].max() <= 0.5

    return run


@pytest.fixture
def onnx_peer():
    return pytest.importorskip(
        "benchmarks.suite.onnx_peer", reason="needs the peers extra", exc_type=ModuleNotFoundError
    )


@pytest.mark.parametrize("way, precision", baselines.LOOPS)
def test_loop(time_peer, way, precision):
    time_peer(baselines.LOOPS[way, precision], way, precision, photos=5)


@each_precision
def test_onnx_loop(time_peer, onnx_peer, tmp_path, precision):
    def make(*arguments):
        return onnx_peer.loop(*arguments, precision, tmp_path)

    time_peer(make, "ONNX Runtime loop", precision, photos=5)


@each_precision
def test_onnx_cut(time_peer, onnx_peer, trained, tmp_path, precision):
    def make(*arguments):
        return onnx_peer.cut(*arguments, precision, tmp_path, trained("mobile").run.flips)

    time_peer(make, "ONNX Runtime, cut as ours is", precision, photos=None)
