"""Files saved by each released format must keep opening. Add a folder; never remake one.

Each holds a tiny network trained on the synthetic photos beside it.
"""

import json
import shutil
from pathlib import Path

import pytest

from edge_runtime import Classifier, Segmenter

SAVED = sorted(Path(__file__).with_name("formats").glob("v*"))
each_format = pytest.mark.parametrize("folder", SAVED, ids=lambda folder: folder.name)


def assert_as_recorded(model, folder, tolerance):
    expected = json.loads((folder / "expected.json").read_text())
    check = assert_types if "mutual_information" in expected else assert_outlines
    check(model, folder, expected, tolerance)


def assert_types(model, folder, expected, tolerance):
    photo = folder / "data/images/synthetic-000.jpg"
    result = Classifier(model).predict(photo, samples=100, site="north")
    doubt = {name: getattr(result, name) for name in ("mutual_information", "confidence")}
    assert result.probabilities | doubt == pytest.approx(expected, abs=tolerance)


def assert_outlines(model, folder, expected, tolerance):
    result = Segmenter(model).predict(folder / "data/images/synthetic-000.jpg", samples=100)
    actual = {
        "lesion_fraction": result.mask.mean(),
        "max_uncertainty": result.uncertainty.max(),
        "confidence": result.confidence,
        "margin_fraction": Segmenter(model)
        .predict(result.photo.image, samples=100, recall=0.5)
        .safety_mask.mean(),
    }
    if "student_fraction" in expected:
        actual["student_fraction"] = (
            Segmenter(model).predict(result.photo.image, samples="single").mask.mean()
        )
    assert actual == pytest.approx(expected, abs=tolerance)
    assert Segmenter(model).predict(result.photo.image).mask.mean() == pytest.approx(
        actual["lesion_fraction"], abs=0.01
    )


@each_format
def test_a_saved_model_gives_its_recorded_result(folder):
    assert_as_recorded(folder / "model.tflite", folder, tolerance=0.005)


@each_format
def test_a_saved_run_converts(cli, folder, tmp_path):
    data = shutil.copytree(folder / "data", tmp_path / "data")
    for name in ("train.txt", "val.txt"):  # Only a new training is refused for these.
        (data / name).touch()
    cli("convert", folder / "run", "--data", data, "--out", tmp_path / "model.tflite")
    assert_as_recorded(tmp_path / "model.tflite", folder, tolerance=0.03)
