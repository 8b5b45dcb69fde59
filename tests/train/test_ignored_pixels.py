import json
import shutil

import numpy as np
import pytest
from PIL import Image

from convert.run_folder import read_run
from train.losses import segmentation_loss


def test_the_loss_takes_no_notice_of_ignored_pixels():
    rng = np.random.default_rng(0)
    truth, logits = (
        (rng.random((2, 8, 8, 2)) < 0.6).astype(np.float32),
        rng.normal(size=(2, 8, 8, 1)).astype(np.float32),
    )
    changed = np.where(truth[..., 1:], logits, 9)
    assert float(segmentation_loss(truth, logits)) == pytest.approx(
        float(segmentation_loss(truth, changed))
    )
    truth[..., 1] = 1
    assert float(segmentation_loss(truth, logits)) == float(
        segmentation_loss(truth[..., :1], logits)
    )


@pytest.fixture
def half_labelled(data, tmp_path):
    """As MATLAB's: 1 is background, 2 is lesion, and the right half was never painted."""
    folder = shutil.copytree(data, tmp_path / "data")
    for path in folder.glob("*/masks/*"):
        values = np.uint8(1) + np.asarray(Image.open(path))
        values[:, 48:] = 0
        Image.fromarray(values).save(path)
    return folder


def test_a_lesion_that_nobody_labelled_is_no_false_alarm(cli, model, half_labelled, tmp_path):
    def dice(*options):
        command = ["evaluate", model, half_labelled, "--out", tmp_path, "--json", "--lesion", 2]
        return json.loads(cli(*command, *options).stdout)["sampled"]["all"]["pooled_dice"]["value"]

    assert dice("--ignore", 0) > 0.85 > dice()
    error = cli("evaluate", model, half_labelled, "--out", tmp_path, "--lesion", 7, status=1).stderr
    assert "no mask holds 7" in error


def test_conversion_reads_the_masks_as_training_did(cli, half_labelled, tiny_network, tmp_path):
    # The tiny network sees only colours, so the lesions must stand out for it to learn them.
    for path in half_labelled.glob("*/images/*"):
        lesion = np.asarray(Image.open(path.parent.parent / f"masks/{path.stem}.png")) == 2
        Image.fromarray(np.asarray(Image.open(path)) // 4 + np.uint8(190) * lesion[..., None]).save(
            path
        )
    options = ["--model", "full", "--size", 64, "--epochs", 30, "--lesion", 2, "--ignore", 0]
    cli("train", half_labelled, "--out", tmp_path / "run", *options)
    assert read_run(tmp_path / "run").data_options["lesion"] == ["2"]
    cli("convert", tmp_path / "run", "--out", tmp_path / "m.tflite", "--precision", "float32")
    assert (
        "other photos"
        in cli("train", half_labelled, "--out", tmp_path / "run", *options[:-2], status=1).stderr
    )
