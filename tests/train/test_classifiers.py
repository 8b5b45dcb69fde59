import json
import shutil
from dataclasses import replace

import keras
import numpy as np
import pytest
from scipy.special import softmax

from convert.export import export_model
from convert.run_folder import read_run
from edge_runtime import Classifier, EdgeBayesError
from train.data.synthetic import write_synthetic_types
from train.losses import classification_loss
from train.models.blueprint import Blueprint
from train.models.classifier import drop_connect
from train.models.efficientnet import build_efficientnet
from train.models.pretrained import Source, load_pretrained
from train.models.registry import find_model
from train.optimizers import ScaledMuon
from train.recipe import make_recipe


@pytest.fixture
def downloaded(unavailable):
    def load(model):
        try:
            return load_pretrained(Source(find_model("classification", model).repository))
        except EdgeBayesError as error:
            unavailable(str(error))

    return load


def test_the_loss_is_the_papers():
    logits = np.float32([[2, 0, -1], [0, 1, 3]])
    truth = np.float32([[1, 0, 0, 0, 1, 1], [0, 1, 0, 0, 0, 0]])  # The second has no site.
    p = softmax(logits, axis=1)
    expected = -np.log(p[0, 0] * p[1, 1]) + 30 * (p[0, 1] ** 2 + p[0, 2] ** 2)
    assert float(classification_loss(truth, logits, 30)) == pytest.approx(expected / 2)


def test_smoothing_spreads_the_target_of_the_cross_entropy():
    logits, truth = np.float32([[2, 0]]), np.float32([[1, 0, 0, 0]])
    expected = -np.log(softmax(logits[0])) @ [0.9, 0.1]
    assert float(classification_loss(truth, logits, 0, 0.2)) == pytest.approx(expected)


def test_muon_steps_about_as_far_in_weak_directions_as_in_strong_ones():
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(16, 4)))[0]
    gradient = np.float32(turn * [0.5, 0.1, 0.05, 0.02])
    kernel, optimizer = keras.Variable(np.zeros((1, 1, 16, 4), np.float32)), ScaledMuon({})
    optimizer.apply([keras.ops.array(gradient[None, None])], [kernel])
    lengths = np.diag(turn.T @ -kernel.numpy()[0, 0])
    assert 0 < lengths.max() / 2 < lengths.min()


def test_the_head_drops_single_weights():
    given = keras.Input((1, 1, 4))
    head = keras.Model(given, drop_connect(given, classes=2, rate=0.5))
    head.set_weights([np.float32([1, 2, 4, 8]).reshape(1, 1, 4, 1)] * 2)
    ones = np.ones((4000, 1, 1, 4))
    assert np.asarray(head(ones[:1])).tolist() == [[15, 15]]
    # Each sum spells out which of its four weights were kept.
    assert len(np.unique(head(ones, training=True), axis=0)) == 2**8


def test_a_head_of_the_papers_sixteen_labels_converts(photos, tmp_path):
    keras.utils.set_random_seed(0)
    image = keras.Input((None, None, 3))
    x = keras.layers.Conv2D(1280, 1)(
        keras.layers.GlobalAveragePooling2D(keepdims=True)(image / 255)
    )
    model = keras.Model(image, drop_connect(x, classes=16, rate=0.5))
    model.set_weights(
        [np.random.default_rng(n).normal(0, 0.2, w.shape) for n, w in enumerate(model.weights)]
    )
    named = replace(photos, labels=list("abcdefghijklmnop"), classes=[0] * len(photos.held_out))
    options = {"flips": 1, "student": False, "calibration_samples": 4, "together": 25}
    export_model(model, tmp_path / "m.tflite", "int8", named, **options)
    assert len(Classifier(tmp_path / "m.tflite").predict(photos.held_out[0]).probabilities) == 16


@pytest.mark.parametrize("name, weights", [("b0", 5_288_548), ("b5", 30_389_784)])
def test_efficientnet_has_its_published_size(name, weights):
    model = build_efficientnet(
        Blueprint(name=f"efficientnet-{name}", dropout_in="", dropout_rate=0.5, labels=1000)
    )
    assert sum(np.prod(variable.shape) for variable in model.trainable_weights) == weights
    assert model.compute_output_shape((1, 456, 456, 3)) == (1, 1000)


def test_efficientnet_gets_the_papers_recipe(build):
    recipe = make_recipe("efficientnet-b0", task="classification", from_scratch=True)
    model = build(recipe)
    *branches, head = (x for x in model.layers if isinstance(x, keras.layers.Dropout))
    assert (type(model.optimizer).__name__, recipe.learning_rate) == ("RMSprop", 1e-3)
    assert (head.rate, len(branches), branches[-1].rate) == pytest.approx((0.5, 9, 0.5 * 14 / 16))


@pytest.mark.parametrize("name, precision", [("mobile", "int8"), ("efficientnet-b0", "float16")])
def test_a_pretrained_classifier_learns_and_stays_stochastic(
    downloaded, cli, types, lesion, tmp_path, name, precision
):
    downloaded(name)
    cli("train", types, "--out", tmp_path, "--model", name, "--size", 64, "--epochs", 4)
    cli("convert", tmp_path, "--out", tmp_path / "m.tflite", "--precision", precision)
    first, second = (Classifier(tmp_path / "m.tflite").predict(lesion, seed=s) for s in (0, 1))
    assert first.probabilities != second.probabilities
    # The blocks that `mobile` skips in training are not sampled.
    assert (len(Classifier(tmp_path / "m.tflite").metadata.dropout_layers) == 1) == (
        name == "mobile"
    )
    assert read_run(tmp_path).best["accuracy"] > 0.7


def test_the_penalty_cuts_implausible_predictions(cli, thin_backbone, tmp_path):
    write_synthetic_types(tmp_path / "data", 2400, seed=0, size=(64, 64))
    options = ["--folds", 2, "--fold", 0, "--size", 64, "--epochs", 4, "--samples", 25]
    options += ["--from-scratch", "--variant", "prior-0", "--variant", "prior-30"]
    options += ["--plausible", tmp_path / "data/sites.csv", "--out", tmp_path / "study"]
    with thin_backbone():
        printed = cli("crossval", tmp_path / "data", *options).stdout
    (table,) = json.loads((tmp_path / "study/tables.json").read_text())["tables"].values()
    without, penalized = (table[f"lambda {n}"]["implausible"]["implausible"] for n in (0, 30))
    assert penalized < without / 2
    assert f"| lambda 0 | {without} of 1200 |" in printed
    assert "synthetic photos" in printed


def test_a_run_is_not_resumed_with_other_labels_or_another_matrix(cli, types, types_run, tmp_path):
    data = shutil.copytree(types / "train", tmp_path / "data")
    options = ["--out", types_run, "--size", 64, "--from-scratch", "--epochs", 30]
    options += ["--plausible", data / "sites.csv"]
    assert "prior_weight 1.0 rather than 30.0" in cli("train", data, *options, status=1).stderr
    options += ["--prior-weight", 1]
    assert "is finished" in cli("train", data, *options).stdout
    for name, old, new, cause in [
        ("sites", "0", "1", "matrix"),
        ("labels", "pale", "dark", "labels"),
    ]:
        table = data / f"{name}.csv"
        table.write_text(table.read_text().replace(old, new, 1))
        assert cause in cli("train", data, *options, status=1).stderr


def test_options_of_the_other_task_are_refused(cli, data, types, tmp_path):
    def refusal(folder, *options, status=1):
        return cli("train", folder, "--out", tmp_path / "run", *options, status=status).stderr

    assert "not a model for classification" in refusal(types, "--model", "full")
    assert "segmentation only" in refusal(types, "--dropout-in", "both", status=2)
    assert "needs --plausible" in refusal(types, "--prior-weight", 5, status=2)
    assert "has no column of labels" in refusal(data, "--model", "efficientnet-b0")
