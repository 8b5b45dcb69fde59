"""The built wheel on emulated Raspberry Pi CPUs."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

ROOT = Path(__file__).parents[2]
AARCH64 = [f"--platform=manylinux{tag}_aarch64" for tag in ("_2_28", "_2_27", "2014")]


@pytest.fixture
def install(shell, tmp_path):
    def run(python, *arguments):
        pip = [sys.executable, "-m", "pip", "install", "--no-compile", "--only-binary", ":all:"]
        shell(*pip, "--python-version", python, "--target", tmp_path / "site", *arguments)

    return run


@pytest.fixture
def differences(shell, model, types_model, segmenter, classifier, photo, lesion, tmp_path):
    """Predicts under qemu, and gives the largest differences from this machine's results.

    Each model is judged on a photo of the kind that it was trained on.
    """

    def run(qemu, cpu, root):
        settings = {"PYTHONPATH": f"{tmp_path}/site:{root}/usr/lib/python3/dist-packages"}
        settings["LD_LIBRARY_PATH"] = ":".join(
            map(str, root.glob("usr/lib/arm*/[bl][la][ap][sa]*"))
        )
        settings |= {"XDG_DATA_DIRS": str(root / "usr/share"), "OPENBLAS_NUM_THREADS": "1"}
        guest = [qemu, "-cpu", cpu, "-L", root, root / "usr/bin/python3", "-S"]
        options = ["--classifier", types_model, "--samples", 8, "--out", tmp_path / "out", "--json"]
        photos = shutil.copy(photo, tmp_path / "a.jpg"), shutil.copy(lesion, tmp_path / "b.jpg")
        command = [tmp_path / "site/bin/edgebayes", "predict", model, *photos, *options]
        lines = shell(*guest, *command, env=settings).stdout.splitlines()
        records = {Path(record["photo"]).stem: record for record in map(json.loads, lines)}
        record, typed = records["a"], records["b"]
        mask, levels = (
            np.asarray(Image.open(tmp_path / "out" / record[k])) for k in ("mask", "uncertainty")
        )
        outline, kind = segmenter.predict(photo, samples=8), classifier.predict(lesion, samples=8)
        assert mask.any()
        assert typed["label"] == kind.label
        return (
            np.mean(mask != outline.mask),
            np.abs(levels / 510 - outline.uncertainty).max(),
            abs(typed["probabilities"][kind.label] - kind.probabilities[kind.label]),
        )

    return run


@pytest.mark.parametrize(
    "python, numpy, root", [("3.11", "1.24.2", "out/arm64"), ("3.13", "2.2.4", "out/arm64-trixie")]
)
def test_a_64_bit_pi_gives_the_same_result(needs, install, wheel, differences, python, numpy, root):
    """As in the recipe, numpy stays at the system's version, which Picamera2 is built against."""
    needs("qemu-aarch64", ROOT / root)
    install(python, *AARCH64, wheel, f"numpy=={numpy}")
    mask, uncertainty, probability = differences("/usr/bin/qemu-aarch64", "cortex-a72", ROOT / root)
    assert mask == 0
    assert uncertainty < 0.005  # The picture holds it in steps of 0.002.
    assert probability < 1e-4


def test_a_32_bit_pi_runs_it_on_tflite_runtime(needs, install, wheel, differences):
    needs("qemu-arm", ROOT / "out/armhf")
    packages = ["--no-deps", wheel, "click", "tflite-runtime==2.14.0"]
    install("3.11", "--platform=manylinux_2_34_armv7l", *packages)
    mask, uncertainty, probability = differences(
        "/usr/bin/qemu-arm", "cortex-a15", ROOT / "out/armhf"
    )
    assert mask < 0.005
    assert max(uncertainty, probability) < 0.06
