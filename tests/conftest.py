"""Small models, really trained on synthetic photos and really converted, shared by all tests."""

import os
import subprocess
import sysconfig
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from convert.photo_choice import choose_photos
from convert.run_folder import read_run
from edge_runtime import Segmenter
from edge_runtime.cli import main
from edge_runtime.photos import list_photos, load_photo
from train.synthetic import write_synthetic

SIZE = 64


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
