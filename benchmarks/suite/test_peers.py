"""100 samples of `mobile` without our sampler."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

from benchmarks.suite import baselines
from benchmarks.suite.baselines import Way
from benchmarks.suite.subject import Measure, Trained
from benchmarks.suite.summary import SAMPLES

each_precision = pytest.mark.parametrize("precision", ["int8", "float32"])

TimePeer = Callable[..., None]


@pytest.fixture
def time_peer(trained: Trained, measure: Measure) -> TimePeer:
    subject = trained("mobile")

    def run(make: Callable[..., Way], way: str, precision: str, photos: int | None) -> None:
        function, size = make(subject.keras_model, subject.pixels, SAMPLES)
        function(subject.pixels[0])
        labels = {"way": way, "precision": precision, "bytes": size}
        _, maps = measure(function, subject.pixels[:photos], **subject.labels, **labels)
        assert 0 < maps[1].max() <= 0.5

    return run


@pytest.fixture
def onnx_peer() -> Any:
    return pytest.importorskip(
        "benchmarks.suite.onnx_peer", reason="needs the peers extra", exc_type=ModuleNotFoundError
    )


@pytest.mark.parametrize("way, precision", baselines.LOOPS)
def test_loop(time_peer: TimePeer, way: str, precision: str) -> None:
    time_peer(baselines.LOOPS[way, precision], way, precision, photos=5)


@each_precision
def test_onnx_loop(time_peer: TimePeer, onnx_peer: Any, tmp_path: Path, precision: str) -> None:
    def make(*arguments: Any) -> Way:
        return onnx_peer.loop(*arguments, precision, tmp_path)

    time_peer(make, "ONNX Runtime loop", precision, photos=5)


@each_precision
def test_onnx_encoder_once(
    time_peer: TimePeer, onnx_peer: Any, trained: Trained, tmp_path: Path, precision: str
) -> None:
    def make(*arguments: Any) -> Way:
        return onnx_peer.encoder_once(
            *arguments, precision, tmp_path, trained("mobile").run.sampling.flips
        )

    time_peer(make, "ONNX Runtime, encoder once", precision, photos=None)
