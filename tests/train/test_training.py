import itertools
import json
import shutil
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import keras
import numpy as np
import pytest
from PIL import Image

import edgebayes
from convert.run_folder import read_run
from train import loop as fitting
from train import trainer as training
from train.checkpoint import load_checkpoint
from train.data.dataset import load_photo_set
from train.data.mask_batches import MaskBatches
from train.job import Job
from train.recipe import make_recipe

SAME = ("--size", 64, "--from-scratch", "--epochs", 40)


@pytest.fixture(scope="module")
def few_photos(few):
    return load_photo_set(few, 64)


def train(photos, folder, recipe):
    return training.train_run(Job(photos, recipe), folder)


def weights(folder):
    saved = keras.saving.load_model(folder / "model.keras").get_weights()
    return np.concatenate([array.ravel() for array in saved])


def test_a_run_folder_holds_the_model_the_settings_and_the_curve(run_folder):
    names = {path.name for path in run_folder.iterdir()}
    assert names == {"model.keras", "run.json", "learning-curve.png", "photos-seen.json"}
    run = json.loads((run_folder / "run.json").read_text())
    assert (run["recipe"]["batch"], run["recipe"]["epochs"], run["history"][-1]["epoch"]) == (
        16,
        40,
        40,
    )
    assert read_run(run_folder).best["dice"] > 0.8


def test_a_finished_run_is_never_overwritten(cli, data, run_folder, tmp_path):
    before = {path: path.read_bytes() for path in run_folder.iterdir()}
    assert "is finished" in cli("train", data, "--out", run_folder, *SAME).stdout
    result = cli("train", data, "--out", run_folder, *SAME, "--seed", 1, status=1)
    assert "seed 0 rather than 1" in result.stderr
    other = shutil.copytree(data, tmp_path / "other")
    Image.new("L", (96, 72)).save(other / "train/masks/synthetic-000.png")
    assert "other photos" in cli("train", other, "--out", run_folder, *SAME, status=1).stderr
    assert {path: path.read_bytes() for path in run_folder.iterdir()} == before


def test_the_datas_warnings_reach_a_program_that_set_up_no_logging(few, tmp_path, caplog):
    for split in ("train", "val"):
        shutil.copytree(few, tmp_path / "data" / split)
    stopping = mock.patch.object(training, "train_run", side_effect=KeyboardInterrupt)
    with stopping, pytest.raises(KeyboardInterrupt):
        edgebayes.train(tmp_path / "data", tmp_path / "run", size=64)
    assert "Duplicates across splits (20)" in caplog.text


def test_a_folder_of_other_files_is_refused(cli, data, tmp_path):
    (tmp_path / "model.keras").write_text("mine")
    assert "other files" in cli("train", data, "--out", tmp_path, status=1).stderr


def test_a_resumed_run_equals_an_unbroken_one(tiny_network, few_photos, tmp_path, monkeypatch):
    recipe = make_recipe("full", size=64, epochs=5)
    train(few_photos, tmp_path / "unbroken", recipe)
    train(few_photos, tmp_path / "seed", make_recipe("full", size=64, epochs=5, seed=1))

    saved_steps, save = [], training.save_checkpoint

    def save_and_stop(path, model, state):
        save(path, model, state)
        saved_steps.append(state.step)
        if saved_steps == list(range(6)):
            raise KeyboardInterrupt

    monkeypatch.setattr(fitting, "SAVE_SECONDS", 0)
    monkeypatch.setattr(training, "save_checkpoint", save_and_stop)
    with pytest.raises(KeyboardInterrupt):
        train(few_photos, tmp_path / "resumed", recipe)
    train(few_photos, tmp_path / "resumed", recipe)

    assert saved_steps == [*range(6), *range(5, 11)]
    np.testing.assert_array_equal(weights(tmp_path / "resumed"), weights(tmp_path / "unbroken"))
    assert not np.array_equal(weights(tmp_path / "seed"), weights(tmp_path / "unbroken"))


def test_an_unfinished_mobile_run_of_format_1_goes_on_as_the_wide_model(
    cli, run_folder, tmp_path, monkeypatch
):
    built = []

    def build(batches, *_):
        built.append((batches.recipe.model, batches.recipe.dropout_rate))
        raise KeyboardInterrupt

    saved = json.loads((run_folder / "run.json").read_text())
    saved["recipe"]["dropout_rate"] = 0.2
    saved.pop("sampling", None)
    (tmp_path / "run.json").write_text(json.dumps(saved | {"format_version": 1, "finished": False}))
    monkeypatch.setattr(training, "build_network", build)
    for name in ("mobile", "mobile-wide"):
        cli("train", saved["data"], "--out", tmp_path, *SAME, "--model", name, status=1)
    assert built == [("mobile-wide", 0.2)] * 2


def test_a_run_of_an_earlier_format_takes_the_option_unused(cli, tmp_path):
    saved = shutil.copytree(Path(__file__).parents[1] / "formats/v2", tmp_path / "v2")
    names = sorted(path.name for path in saved.glob("data/images/*"))
    (saved / "data/train.txt").write_text("\n".join(names[4:]))
    (saved / "data/val.txt").write_text("\n".join(names[:4]))
    recipe = read_run(saved / "run").recipe
    options = ["--out", saved / "run", "--from-scratch", "--unused", "*.txt"]
    for key in ("model", "size", "epochs", "dropout_in"):
        options += [f"--{key.replace('_', '-')}", recipe[key]]
    assert "is finished" in cli("train", saved / "data", *options).stdout


def test_a_checkpoint_of_formats_1_to_3_is_read_by_position(tiny_network, build, tmp_path):
    model, rng = build(make_recipe("full", size=64)), np.random.default_rng(0)
    held = [*model.trainable_variables, *model.non_trainable_variables, *model.optimizer.variables]
    arrays = [rng.uniform(1, 99, each.shape).astype(each.dtype) for each in held + model.weights]
    np.savez(tmp_path / "old.npz", *arrays, progress=json.dumps({"step": 7}))
    state = load_checkpoint(tmp_path / "old.npz", model)
    restored = [*held, *(state.best_weights[each.path] for each in model.weights)]
    assert state.step == 7
    assert all(map(np.array_equal, restored, arrays))


def test_a_run_of_an_earlier_format_steps_by_its_own_filters(few_photos, tmp_path, monkeypatch):
    def build(blueprint):
        image = keras.Input((None, None, 3))
        return keras.Model(image, keras.layers.Conv2D(1, 1, name="blocks_0")(image))

    def shrink_and_stop(model, batches, held_out, state, save):
        kernel = model.get_layer("blocks_0").kernel
        scales.append(model.optimizer._scales[kernel.path].item())
        kernel.assign(kernel / 100)
        save()
        raise KeyboardInterrupt

    scales, record = [], tmp_path / "run.json"
    monkeypatch.setattr("train.models.unet.build_full", build)
    monkeypatch.setattr(training, "fit", shrink_and_stop)
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            train(few_photos, tmp_path, make_recipe("full", size=64))
        record.write_text(json.dumps(json.loads(record.read_text()) | {"format_version": 3}))
    assert scales[1] == pytest.approx(scales[0] / 100, rel=1e-4)


def test_the_model_with_the_lowest_validation_loss_is_kept(
    tiny_network, few_photos, tmp_path, monkeypatch
):
    losses, seen = iter([3.0, 1.0, 2.0]), []

    def logits_of(forward, _):
        model = forward.python_function
        seen.append(np.concatenate([array.ravel() for array in model.get_weights()]))

    monkeypatch.setattr(fitting, "logits_of", logits_of)
    monkeypatch.setattr(MaskBatches, "score", lambda *_: (next(losses), 0.5))
    train(few_photos, tmp_path, make_recipe("full", size=64, epochs=3))
    assert [np.array_equal(weights(tmp_path), kept) for kept in seen] == [False, True, False]


def test_minutes_hold_the_whole_schedule(tiny_network, few_photos, tmp_path, monkeypatch):
    ticks, asked = itertools.count(), []
    monkeypatch.setattr(fitting, "time", SimpleNamespace(monotonic=lambda: next(ticks)))
    monkeypatch.setattr(fitting, "schedule", lambda progress: asked.append(progress) or 1)
    run = train(few_photos, tmp_path, make_recipe("full", size=64, minutes=1))
    assert 60 <= run.history[-1]["seconds"] <= 63
    assert asked[0] == 0
    assert asked[-1] > 0.9


def test_training_runs_with_its_bars_switched_off(tiny_network, few_photos, tmp_path, monkeypatch):
    monkeypatch.setattr(fitting, "tqdm", partial(fitting.tqdm, disable=True))  # As by TQDM_DISABLE.
    assert train(few_photos, tmp_path, make_recipe("full", size=64, epochs=1)).finished


@pytest.mark.parametrize(
    "option", [("--size", 100), ("--minutes", "nan"), ("--from-scratch", "--weights", "w")]
)
def test_wrong_usage(cli, data, tmp_path, option):
    assert option[0] in cli("train", data, "--out", tmp_path, *option, status=2).stderr
