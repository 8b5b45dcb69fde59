"""Small models, really trained on synthetic photos and really converted, shared by all tests."""

import os
import shutil
import subprocess
import sys
import sysconfig
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from click.testing import CliRunner

from convert.photo_choice import choose_photos
from convert.run_folder import read_run
from edge_runtime import Classifier, Segmenter
from edge_runtime.image.io import list_photos, load_photo
from edgebayes.cli.main import main
from train.data.synthetic import write_synthetic, write_synthetic_types
from train.models import classifier as classifier_model
from train.models.blocks import EncoderDesign

SIZE = 64
ROOT = Path(__file__).parent.parent
PACKAGES = ("benchmarks", "convert", "edge_runtime", "edgebayes", "train")


@pytest.fixture(scope="session")
def cli():
    def run(*arguments, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture(scope="session")
def command():
    """The installed `edgebayes`, for tests that need a process of their own."""
    return Path(sysconfig.get_path("scripts"), "edgebayes")


@pytest.fixture(scope="session")
def shell():
    def run(*arguments, status=0, **options):
        done = subprocess.run(list(map(str, arguments)), capture_output=True, text=True, **options)
        assert done.returncode == status, done.stdout + done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def unavailable():
    """Skip for want of something outside the project; in CI, fail."""
    return pytest.fail if os.environ.get("CI") else pytest.skip


@pytest.fixture(scope="session")
def source(tmp_path_factory):
    folder = tmp_path_factory.mktemp("source")
    for name in PACKAGES:
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    return folder


@pytest.fixture(scope="session")
def wheel(shell, source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    shell(sys.executable, "-m", "build", "--wheel", "--outdir", folder, source)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    write_synthetic(folder / "train", 100, seed=0, size=(96, 72))
    write_synthetic(folder / "val", 10, seed=1, size=(96, 72))
    return folder


@pytest.fixture(scope="session")
def pixels(data):
    """The training photos as the network sees them."""
    return np.stack([load_photo(p, SIZE).pixels for p in list_photos(data / "train" / "images")])


@pytest.fixture(scope="session")
def photo(data):
    return data / "val" / "images" / "synthetic-000.jpg"


@pytest.fixture(scope="session")
def run_folder(cli, data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    cli("train", data, "--out", folder, "--size", SIZE, "--from-scratch", "--epochs", 40)
    return folder


@pytest.fixture(scope="session")
def model(cli, run_folder, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "mobile.tflite"
    cli("convert", run_folder, "--out", path)
    return path


@pytest.fixture(scope="session")
def segmenter(model):
    return Segmenter(model)


@pytest.fixture(scope="session")
def photos(run_folder):
    """The run's photos, split as conversion takes them."""
    return choose_photos(read_run(run_folder), None, SIZE)


@pytest.fixture(scope="session")
def types(tmp_path_factory):
    folder = tmp_path_factory.mktemp("types")
    write_synthetic_types(folder / "train", 300, seed=0)
    write_synthetic_types(folder / "val", 120, seed=1)
    return folder


@pytest.fixture(scope="session")
def thin_backbone():
    """Opens a block in which the `mobile` classifier trains quickly. Its head is the real one."""
    design = EncoderDesign(hidden=((8,), (16,), (24,)), first_trained_stage=0)
    return partial(mock.patch.object, classifier_model, "DESIGN", design)


@pytest.fixture(scope="session")
def types_run(cli, types, thin_backbone, tmp_path_factory):
    folder = tmp_path_factory.mktemp("types-run")
    options = ["--size", SIZE, "--from-scratch", "--epochs", 30, "--prior-weight", 1]
    with thin_backbone():
        cli("train", types, "--out", folder, "--plausible", types / "train/sites.csv", *options)
    return folder


@pytest.fixture(scope="session")
def types_model(cli, types_run, tmp_path_factory):
    path = tmp_path_factory.mktemp("types-model") / "types.tflite"
    cli("convert", types_run, "--out", path)
    return path


@pytest.fixture(scope="session")
def classifier(types_model):
    return Classifier(types_model)


@pytest.fixture(scope="session")
def lesion(types):
    return types / "val/images/synthetic-000.jpg"
