"""The teacher, and the unlabelled photos that it labels."""

import shutil
from dataclasses import replace
from unittest import mock

import keras
import numpy as np
import pytest
from huggingface_hub import constants
from PIL import Image
from scipy.special import erf, softmax

import edgebayes
from convert.photo_choice import choose_photos
from convert.run_folder import read_identities, read_run
from edge_runtime import EdgeBayesError
from train import trainer
from train.data.batches import PseudoLabelled
from train.data.dataset import load_photo_set
from train.data.synthetic import write_synthetic
from train.models.pretrained import IMAGENET_DEVIATION, IMAGENET_MEAN, load_pretrained
from train.recipe import make_recipe
from train.teacher.dinov2 import SOURCE, dinov2
from train.teacher.labelling import pseudo_label

QUICK = {"model": "full", "size": 64, "epochs": 1}


@pytest.fixture(scope="module")
def published(unavailable):
    try:
        return load_pretrained(SOURCE)
    except EdgeBayesError as error:
        unavailable(str(error))


@pytest.fixture
def teacher_calls(monkeypatch):
    """Stands in for the teacher, and lists how many photos it was given each time."""
    counts = []

    def label(batches, photos, weights):
        counts.append(len(photos))
        return np.zeros((len(photos), 16, 16), np.float16)

    monkeypatch.setattr(trainer, "pseudo_label", label)
    return counts


def test_the_folded_transformer_computes_what_its_published_weights_define(published, pixels):
    tensors = published.tensors

    def linear(x, name):
        return x @ tensors[f"{name}.weight"].reshape(-1, x.shape[-1]).T + tensors[f"{name}.bias"]

    def standardized(x):
        return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-6)

    def norm(x, name):
        return standardized(x) * tensors[f"{name}.weight"] + tensors[f"{name}.bias"]

    photo = np.float32(Image.fromarray(pixels[0]).resize((518, 518)))
    patches = ((photo / 255 - IMAGENET_MEAN) / IMAGENET_DEVIATION).reshape(37, 14, 37, 14, 3)
    x = linear(
        patches.transpose(0, 2, 4, 1, 3).reshape(37**2, -1),
        "embeddings.patch_embeddings.projection",
    )
    x = np.vstack([tensors["embeddings.cls_token"][0], x])
    x += tensors["embeddings.position_embeddings"][0]
    for block in ("encoder.layer.0", "encoder.layer.1"):
        query, key, value = (
            linear(norm(x, f"{block}.norm1"), f"{block}.attention.attention.{part}")
            .reshape(-1, 6, 64)
            .swapaxes(0, 1)
            for part in ("query", "key", "value")
        )
        y = np.hstack(softmax(query @ key.swapaxes(1, 2) / 8, axis=-1) @ value)
        x += linear(y, f"{block}.attention.output.dense") * tensors[f"{block}.layer_scale1.lambda1"]
        y = linear(norm(x, f"{block}.norm2"), f"{block}.mlp.fc1")
        y = linear(y * (1 + erf(y / 2**0.5)) / 2, f"{block}.mlp.fc2")
        x += y * tensors[f"{block}.layer_scale2.lambda1"]

    image = keras.Input(photo.shape)
    actual = keras.Model(image, dinov2(image, published, 0)[1])(photo[None])[0]
    np.testing.assert_allclose(actual, standardized(x), atol=2e-3)


def test_a_teacher_outlines_photos_that_it_has_not_seen(published, data):
    photos = load_photo_set(data, 128)
    batches = trainer.MaskBatches(photos, np.arange(60), make_recipe(size=128, epochs=4), {})
    unseen = load_photo_set(data / "val", 128)
    targets = pseudo_label(batches, unseen.pixels, published.path)
    outlined = np.stack([Image.fromarray(np.float32(t)).resize((128, 128)) for t in targets]) > 0.5
    true = unseen.masks[np.arange(10)] > 127
    assert 2 * (outlined & true).sum() / (outlined.sum() + true.sum()) > 0.8


def test_a_teacher_names_the_types_of_photos_that_it_has_not_seen(published, types):
    photos, unseen = (load_photo_set(types / s, 64, "classification") for s in ("train", "val"))
    recipe = make_recipe(task="classification", size=64, epochs=2)
    targets = pseudo_label(
        trainer.LabelBatches(photos, np.arange(300), recipe, {}), unseen.pixels, None
    )
    assert np.mean(targets.argmax(axis=1) == unseen.classes) > 0.6  # Chance gives a third.


def test_batches_mix_the_teachers_targets_with_enough_real_labels(types):
    photos = load_photo_set(types, 64, "classification")
    batches = trainer.LabelBatches(
        photos, np.arange(10), make_recipe(task="classification", size=64), {}
    )
    taught = PseudoLabelled(photos.pixels, np.full((300, 3), 0.25, np.float16))
    truth = np.vstack([replace(batches, pseudo_labelled=taught).at(step)[1] for step in range(40)])
    assert np.mean(truth.max(axis=1) == 1) == pytest.approx(0.3, abs=0.04)


def test_no_held_out_or_test_patient_is_among_the_unlabelled(tiny_network, teacher_calls, tmp_path):
    data, more = tmp_path / "data", tmp_path / "more"
    for seed, (folder, count) in enumerate([(data / "train", 20), (data / "val", 3), (more, 25)]):
        write_synthetic(folder, count, seed, size=(96, 72))
    shutil.rmtree(more / "masks")
    for folder in (data / "train", more):  # The first 20 of `more` are of the labelled patients.
        rows = [f"synthetic-{n:03d}.jpg,patient {n}" for n in range(20)]
        (folder / "groups.csv").write_text("\n".join(["image,group", *rows]))
    for number, path in enumerate(sorted(data.glob("*/images/*"))):
        Image.open(path).resize((80, 60)).save(more / f"smaller-{number}.png")

    run = edgebayes.train(data, tmp_path / "run", unlabelled=more, **QUICK).record
    assert teacher_calls == [run.unlabelled_photos] == [25 - len(run.held_out)]
    assert len(read_identities(tmp_path / "run")) == 20 + run.unlabelled_photos
    assert set(run.held_out) < {f"synthetic-{n:03d}" for n in range(20)}
    with pytest.raises(EdgeBayesError, match="other unlabelled photos"):
        edgebayes.train(data, tmp_path / "run", **QUICK)


@pytest.mark.parametrize("given", [".", "train"])
def test_test_photos_stay_out_even_without_labels(tiny_network, teacher_calls, tmp_path, given):
    data, more = tmp_path / "data", tmp_path / "more"
    for folder, count, seed in [(data / "train", 10, 0), (data / "val", 2, 1), (more, 5, 1)]:
        write_synthetic(folder, count, seed, size=(64, 64))
    (data / "val/masks/synthetic-000.png").unlink()
    stop_after_the_teacher(data / given, tmp_path / "run", unlabelled=more, **QUICK)
    assert teacher_calls == [3]


@pytest.mark.parametrize("place", ["train/images", "more", "."])
def test_the_unlabelled_photos_may_lie_inside_data(tiny_network, teacher_calls, tmp_path, place):
    data = tmp_path / "data"
    for seed, (folder, count) in enumerate([(data / "train", 10), (tmp_path / "new", 4)]):
        write_synthetic(folder, count, seed, size=(64, 64))
    write_synthetic(data / "val", 2, seed=2, size=(64, 64))
    folder = data / ("train/images" if place == "." else place)
    folder.mkdir(exist_ok=True)
    for path in (tmp_path / "new/images").iterdir():
        path.rename(folder / f"new-{path.name}")
    stop_after_the_teacher(data, tmp_path / "run", unlabelled=data / place, **QUICK)
    run = read_run(tmp_path / "run")
    photos = choose_photos(run, None, 64)  # Conversion must read the same labelled photos.
    assert (teacher_calls, len(photos.fitted) + len(photos.held_out)) == ([4], 10)
    assert run.synthetic


def stop_after_the_teacher(data, out, **options):
    stopping = mock.patch.object(trainer, "fit", side_effect=KeyboardInterrupt)
    with stopping, pytest.raises(KeyboardInterrupt):
        edgebayes.train(data, out, **options)


def test_a_resumed_run_keeps_the_teachers_work(tiny_network, teacher_calls, few, data, tmp_path):
    options = QUICK | {"unlabelled": [data / "val"]}
    stop_after_the_teacher(few, tmp_path, **options)
    edgebayes.train(few, tmp_path, **options)
    assert teacher_calls == [10]
    assert read_run(tmp_path).public()["unlabelled_photos"] == 10


def test_the_teachers_labels_never_shift_to_other_photos(tiny_network, teacher_calls, tmp_path):
    data, more = tmp_path / "data", tmp_path / "more"
    write_synthetic(data / "train", 10, seed=0, size=(64, 64))
    write_synthetic(more, 5, seed=1, size=(64, 64))
    stop_after_the_teacher(data, tmp_path / "run", unlabelled=more, **QUICK)
    write_synthetic(data / "val", 1, seed=1, size=(64, 64))  # The first of `more`.
    with pytest.raises(EdgeBayesError, match="other unlabelled photos"):
        edgebayes.train(data, tmp_path / "run", unlabelled=more, **QUICK)


def test_an_unreadable_unlabelled_photo_is_named(cli, few, tmp_path):
    (tmp_path / "more").mkdir()
    (tmp_path / "more/broken.jpg").write_text("no photo")
    options = ["--unlabelled", tmp_path / "more", "--size", 64]
    assert "broken.jpg" in cli("train", few, "--out", tmp_path / "run", *options, status=1).stderr
    assert not (tmp_path / "run").exists()


def test_no_download_of_the_teacher_means_no_silent_fallback(few, data, tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "cache"))
    with pytest.raises(EdgeBayesError, match=r"could not download.*--teacher-weights"):
        edgebayes.train(few, tmp_path / "run", unlabelled=data / "val", **QUICK)
    assert not (tmp_path / "run").exists()
