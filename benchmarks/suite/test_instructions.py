"""Instructions on emulated Raspberry Pi CPUs: a proxy for cost, not a latency. Needs --arm."""

import json
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pytest

from benchmarks.suite import baselines
from benchmarks.suite.subject import Row, Scale, Trained
from benchmarks.suite.summary import BASELINE, SAMPLES
from edge_runtime import Segmenter
from edge_runtime.model import AUTO, SINGLE

HERE = Path(__file__).parent
MODES = (SAMPLES, AUTO, SINGLE)
pytestmark = pytest.mark.parametrize("cpu", ["cortex-a53", "cortex-a72", "cortex-a76"])

Count = Callable[..., list[int]]


@pytest.fixture
def count(pytestconfig: pytest.Config, cpu: str) -> Count:
    """Gives the instructions between the guest's marks."""
    if not (arm := pytestconfig.option.arm):
        pytest.skip("needs --arm with a folder made by benchmarks/suite/arm/setup.sh")

    def run(*arguments: Any) -> list[int]:
        qemu = [arm / "qemu/bin/qemu-execve-aarch64", "-cpu", cpu, "-L", arm / "root"]
        python = [arm / "root/usr/bin/python3.11", "-S", "-B", HERE / "arm/guest.py"]
        command = map(str, [*qemu, "-plugin", (arm / "count.so").resolve(), *python, *arguments])
        settings = {"PYTHONPATH": f"{arm / 'site'}:{HERE.parents[1]}", "OPENBLAS_NUM_THREADS": "1"}
        done = subprocess.run(list(command), env=settings, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return np.diff([int(line) for line in done.stdout.split()]).tolist()

    return run


def test_baseline(
    count: Count, trained: Trained, rows: list[Row], cpu: str, scale: Scale, tmp_path: Path
) -> None:
    subject = trained("full")
    photos = subject.photos(scale.size).fitted
    (tmp_path / "plain.tflite").write_bytes(baselines.plain_graph(subject.keras_model, photos))
    (one_pass,) = count(tmp_path / "plain.tflite", "")
    rows.append({"cpu": cpu, "way": f"full, {BASELINE}", "instructions": SAMPLES * one_pass})
    assert one_pass > 0


@pytest.mark.parametrize("precision", ["int8", "float32"])
def test_mobile(
    count: Count, trained: Trained, rows: list[Row], cpu: str, precision: str, tmp_path: Path
) -> None:
    subject = trained("mobile")
    segmenter = Segmenter(subject.converted(precision))
    by_count = sorted(subject.pixels[:9], key=lambda pixels: segmenter.predict(pixels).samples)
    np.save(tmp_path / "pixels.npy", by_count[len(by_count) // 2])  # A typical one for `auto`.
    counts = count(subject.converted(precision), tmp_path / "pixels.npy", *map(json.dumps, MODES))
    for mode, instructions in zip(MODES, counts, strict=True):
        way = f"mobile, {precision}, samples={mode}"
        rows.append({"cpu": cpu, "way": way, "instructions": instructions})
    assert counts[0] > counts[-1] > 0
