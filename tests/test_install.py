"""The package as users get it: installed outside the checkout, without TensorFlow."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="module")
def new_environment(shell, tmp_path_factory):
    def create(*requirements):
        folder = tmp_path_factory.mktemp("environment")
        shell(sys.executable, "-m", "venv", "--without-pip", folder)
        pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python"]
        shell(*pip, "install", *requirements)
        return folder / "bin"

    return create


@pytest.fixture(scope="module")
def plain(shell, source, new_environment):
    git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Test"]):
        shell(*git, *arguments)
    return new_environment("-c", ROOT / "constraints.txt", f"git+{source.as_uri()}")


@pytest.fixture
def crowded(tmp_path):
    """A working directory with the user's own modules of our packages' names."""
    (tmp_path / "benchmarks").mkdir()
    for name in ("train.py", "convert.py", "benchmarks/__init__.py"):
        (tmp_path / name).write_text("raise SystemExit('the wrong module was imported')")
    return tmp_path


def test_the_plain_install_runs_among_a_users_own_modules(shell, plain, model, photo, crowded):
    def run(*arguments):
        return shell(plain / "edgebayes", *arguments, cwd=crowded).stdout

    assert not list(plain.parent.glob("lib/*/site-packages/tensorflow*"))
    assert "train" in run("--help")
    assert "lesion on" in run("predict", model, photo, "--out", "out")
    assert "report.html" in run("evaluate", model, photo.parent.parent, "--out", "out")
    assert "median ms" in run("bench", model, "--samples", 2, "--seconds", 0)


def test_a_missing_extra_gives_the_install_command(shell, plain, data, run_folder, crowded):
    for arguments in (["train", data, "--out", "r"], ["convert", run_folder, "--out", "m.tflite"]):
        done = shell(plain / "edgebayes", *arguments, cwd=crowded, status=1)
        (line,) = done.stderr.splitlines()
        assert 'pip install ".[train]"' in line


def test_the_wheel_runs_the_same_file_on_tflite_runtime(
    shell, unavailable, wheel, new_environment, model, segmenter, photo, tmp_path
):
    if sys.platform != "linux" or sys.version_info >= (3, 12):
        unavailable("tflite-runtime 2.14 needs Linux and Python 3.11")
    pins = (ROOT / "constraints-tflite-runtime.txt").read_text().splitlines()
    others = [pin for pin in pins if not pin.startswith(("#", "numpy", "pillow"))]
    # These are the versions of 32-bit Raspberry Pi OS Bookworm.
    old = new_environment("--no-deps", wheel, "numpy==1.24.2", "pillow==9.4.0", *others)

    shell(old / "edgebayes", "predict", model, photo, "--out", tmp_path, cwd=tmp_path)
    expected = segmenter.predict(photo)
    mask, levels = (
        np.asarray(Image.open(next(tmp_path.glob(f"*.{kind}.png"))))
        for kind in ("mask", "uncertainty")
    )
    assert np.mean(mask != expected.mask) < 0.005
    assert np.abs(levels / 510 - expected.uncertainty).mean() < 0.002
    report = shell(
        old / "edgebayes", "bench", model, "--samples", "single", "--seconds", 0, "--json"
    )
    assert "int8 is not running on XNNPACK" in report.stderr
    assert (
        json.loads(report.stdout)["devices"][0]["machine"]["interpreter"] == "tflite_runtime 2.14.0"
    )
    scored = ["evaluate", model, photo.parent.parent, "--out", tmp_path / "report", "--samples", 4]
    assert "report.html" in shell(old / "edgebayes", *scored).stdout


def test_the_constraints_hold_on_the_newest_python(shell, tmp_path):
    """pip reads markers for the Python that runs it, so uv resolves for the other one."""
    shell(sys.executable, "-m", "pip", "install", "--target", tmp_path, "uv")
    options = ["--python-version", "3.14", "--python-platform", "x86_64-manylinux_2_28"]
    options += ["--only-binary", ":all:", "--extra", "train", "-c", ROOT / "constraints.txt"]
    resolved = shell(tmp_path / "bin/uv", "pip", "compile", ROOT / "pyproject.toml", *options)
    assert "tensorflow==" in resolved.stdout
