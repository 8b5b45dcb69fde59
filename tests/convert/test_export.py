from dataclasses import replace

import keras
import numpy as np
import pytest
from keras import layers
from scipy.special import expit

from convert.calibration import student
from convert.errors import CheckFailed
from convert.export import export_model
from convert.graph.delegation import heavy_ops_outside_xnnpack
from convert.graph.flatbuffer import op_name, unpack
from edge_runtime import Segmenter
from edge_runtime.model_file import read_model
from train.models.blueprint import Blueprint
from train.models.registry import find_model


@pytest.fixture
def export(photos, tmp_path):
    def run(model, precision="int8", fitted=photos.fitted[:16]):
        out, chosen = tmp_path / "model.tflite", replace(photos, fitted=fitted)
        export_model(model, out, precision, chosen, flips=1, student=False, calibration_samples=4)
        return out

    return run


@pytest.fixture
def trained(run_folder):
    return keras.saving.load_model(run_folder / "model.keras")


def ops_by_signature(path):
    model = unpack(read_model(path)[0])
    return {g.name.decode(): [op_name(model, op) for op in g.operators] for g in model.subgraphs}


def small_network(middle):
    keras.utils.set_random_seed(0)
    image = keras.Input((None, None, 3))
    return keras.Model(image, layers.Conv2D(1, 3, padding="same")(middle(image)))


def features(image):
    return layers.Conv2D(8, 3, padding="same")(layers.Rescaling(1 / 64, -2)(image))


@pytest.mark.parametrize("precision, tolerance", [("float32", 1e-4), ("float16", 0.02)])
def test_float_files_agree_with_keras_and_int8_with_them(
    export, trained, segmenter, photo, precision, tolerance
):
    exact = Segmenter(export(trained, precision))
    assert exact.metadata.conversion["deviation_error"] < tolerance
    assert np.mean(exact.predict(photo).mask != segmenter.predict(photo).mask) < 0.02
    off = exact.predict_without_dropout(photo)
    logits = np.asarray(trained(off.photo.pixels[None].astype(np.float32)))[0, ..., 0]
    np.testing.assert_allclose(off.monte_carlo.mean, expit(logits), atol=tolerance)
    assert (
        np.abs(segmenter.predict_without_dropout(photo).monte_carlo.mean - expit(logits)).mean()
        < 0.01
    )


def test_the_encoder_and_the_skips_run_once(model):
    ops = ops_by_signature(model)
    assert (ops["sample"].count("CONV_2D"), ops["sample"].count("MUL")) == (4, 3)
    assert ops["encode"].count("CONV_2D") > 25


@pytest.mark.parametrize(
    "name, placement, dropout_layers",
    [
        ("full", "both", 8),
        ("separable", "contracting", 4),
        ("separable", "expansive", 4),
        ("mobile", "both", 5),
    ],
)
def test_any_placement_converts(export, pixels, name, placement, dropout_layers):
    blueprint = Blueprint(name=name, dropout_in=placement, dropout_rate=0.2)
    model = find_model("segmentation", name).build(blueprint)
    for _ in range(40):  # Settles the normalization, without which the output is flat.
        model(pixels[:4, :32, :32].astype(np.float32), training=True)
    segmenter = Segmenter(export(model, "float32"))
    assert len(segmenter.metadata.dropout_layers) == dropout_layers
    for samples in (4, "auto"):
        assert segmenter.predict(pixels[0], samples=samples).uncertainty.max() > 0.001  # Untrained.


def test_without_dropout_there_is_one_pass(export, pixels):
    segmenter = Segmenter(export(small_network(features)))
    for samples in (100, "auto", "single"):
        result = segmenter.predict(pixels[0], samples=samples)
        assert result.samples == 1
        assert not result.uncertainty.any()


def test_dropout_straight_on_the_image(export):
    model = small_network(lambda image: features(layers.Dropout(0.1)(image)))
    assert list(ops_by_signature(export(model, "float32"))) == ["sample"]


def test_masks_of_equal_shape_are_bound_by_name(export):
    def middle(image):
        branches = [layers.SpatialDropout2D(rate)(features(image)) for rate in (0.1, 0.7) * 6]
        return layers.Add()(branches)

    metadata = read_model(export(small_network(middle)))[1]
    assert [dropout.rate for dropout in metadata.dropout_layers] == [0.1, 0.7] * 6
    assert metadata.conversion["deviation_error"] < 0.1


def test_int8_stays_close_to_keras_even_with_nearly_dead_channels(export, trained):
    norms = [layer for layer in trained.layers if isinstance(layer, layers.BatchNormalization)]
    for norm in norms[1::3]:
        gamma = norm.gamma.numpy()
        gamma[:2] = 1e-12, 0
        norm.gamma.assign(gamma)
    errors = read_model(export(trained))[1].conversion
    # These are a third of what conversion allows, which would hold for any file that it writes.
    assert 0 < errors["mean_error"] < 0.05
    assert 0 < errors["deviation_error"] < 0.17


@pytest.mark.parametrize("level", [0, 1 / 255])
def test_blank_or_wrongly_scaled_calibration_fails_and_writes_nothing(
    export, pixels, tmp_path, level
):
    def rectified(image):
        x = layers.Conv2D(8, 5, padding="same", activation="relu")(layers.Rescaling(1 / 32)(image))
        return layers.SpatialDropout2D(0.2)(x)

    (tmp_path / "model.tflite").write_text("the earlier model")
    with pytest.raises(CheckFailed, match=r"disagrees with Keras.*--precision float16"):
        export(small_network(rectified), fitted=(pixels[:4] * level).round().astype(np.uint8))
    assert [path.read_text() for path in tmp_path.iterdir()] == ["the earlier model"]


def test_an_op_outside_xnnpack_is_named(export):
    def middle(image):
        x = layers.SpatialDropout2D(0.2)(features(image))
        return layers.Resizing(128, 128, interpolation="nearest")(x)

    with pytest.raises(CheckFailed, match="XNNPACK does not take its RESIZE_NEAREST_NEIGHBOR"):
        export(small_network(middle))


def test_dropout_without_effect_fails(export):
    def middle(image):
        dead = layers.Conv2D(8, 1, kernel_initializer="zeros")(layers.Dropout(0.5)(image))
        return layers.Add()([features(image), dead])

    with pytest.raises(CheckFailed, match="two seeds gave the same result"):
        export(small_network(middle), "float32")


def test_the_student_is_measured_and_runs_on_xnnpack(model):
    graph, metadata = read_model(model)
    assert 0 < metadata.conversion["student_deviation_error"] < 0.6
    assert "student" in ops_by_signature(model)
    assert heavy_ops_outside_xnnpack(graph) == []


def test_a_student_that_learned_nothing_is_left_out(photos, tmp_path, monkeypatch):
    monkeypatch.setattr(student, "LEARNING_RATE", float("nan"))
    network = small_network(lambda image: layers.SpatialDropout2D(0.2)(features(image)))
    path, options = tmp_path / "m.tflite", {"flips": 1, "student": True, "calibration_samples": 4}
    assert not export_model(network, path, "float32", photos, **options).student
    assert "student" not in ops_by_signature(path)
