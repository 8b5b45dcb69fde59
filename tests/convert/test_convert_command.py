import json
import shutil
from pathlib import Path

import keras
import numpy as np
import pytest
from PIL import Image


@pytest.fixture
def altered_run(run_folder, tmp_path):
    def copy(**changes):
        folder = shutil.copytree(run_folder, tmp_path / "run")
        content = json.loads((folder / "run.json").read_text())
        (folder / "run.json").write_text(json.dumps(content | changes))
        return folder

    return copy


def test_moved_photos_are_given_with_data(cli, altered_run, data, model, tmp_path):
    arguments = [
        "convert",
        altered_run(data=str(tmp_path / "gone")),
        "--out",
        tmp_path / "m.tflite",
    ]
    assert "give --data" in cli(*arguments, status=1).stderr
    cli(*arguments, "--data", data)
    assert (tmp_path / "m.tflite").read_bytes() == model.read_bytes()


def test_blank_photos_cannot_both_calibrate_and_vouch(cli, run_folder, data, tmp_path):
    blank = shutil.copytree(data / "train", tmp_path / "blank")
    for path in (blank / "images").iterdir():
        Image.new("RGB", (96, 72)).save(path)
    result = cli("convert", run_folder, "--out", tmp_path / "m.tflite", "--data", blank, status=1)
    assert "has changed" in result.stderr
    assert not (tmp_path / "m.tflite").exists()


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"finished": False}, "resume"),
        ({"format_version": 99}, "upgrade"),
        ({"recipe": 1}, "damaged"),
    ],
)
def test_a_run_that_cannot_be_used(cli, altered_run, tmp_path, changes, message):
    result = cli("convert", altered_run(**changes), "--out", tmp_path / "m.tflite", status=1)
    assert message in result.stderr


def test_a_damaged_keras_file(cli, altered_run, tmp_path):
    folder = altered_run()
    (folder / "model.keras").write_bytes((folder / "model.keras").read_bytes()[:9999])
    result = cli("convert", folder, "--out", tmp_path / "m.tflite", status=1)
    assert "model.keras: is missing or damaged" in result.stderr


def test_the_output_cannot_replace_another_kind_of_file(cli, run_folder):
    result = cli("convert", run_folder, "--out", run_folder / "model.keras", status=2)
    assert "must end in .tflite" in result.stderr


def test_other_photos_cannot_stand_in_for_the_held_out_ones(cli, run_folder, data, tmp_path):
    arguments = ["--out", tmp_path / "m.tflite", "--data", data / "val"]
    assert "held-out photo" in cli("convert", run_folder, *arguments, status=1).stderr


def test_a_run_that_learned_nothing_is_scored_but_not_written(cli, data, tmp_path, monkeypatch):
    saved = Path(__file__).parents[1] / "formats/v2"
    folder, out = shutil.copytree(saved / "run", tmp_path / "run"), tmp_path / "m.tflite"
    network = keras.saving.load_model(folder / "model.keras")
    last = [layer for layer in network.layers if hasattr(layer, "bias")][-1]
    last.bias.assign_add(np.full(last.bias.shape, 12))  # It now outlines everything.
    network.save(folder / "model.keras")
    result = cli("convert", folder, "--data", saved / "data", "--out", out, status=1)
    assert "no better than a trivial answer" in result.stderr
    assert not out.exists()
    monkeypatch.chdir(saved)  # The run names its photos by a relative path.
    report = cli("evaluate", folder, data / "val", "--out", tmp_path / "report", "--json").stdout
    assert 0 < json.loads(report)["sampled"]["all"]["pooled_dice"]["value"] < 0.3


def test_a_run_takes_no_options_of_a_keras_model(cli, run_folder, tmp_path):
    result = cli("convert", run_folder, "--out", tmp_path / "m.tflite", "--channel", 0, status=2)
    assert "got channel" in result.stderr
