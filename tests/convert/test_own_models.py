"""Each kind of own model, with hand-set weights that find red patches on a blue ground."""

import os
import shutil
import sys

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers, ops
from PIL import Image
from scipy.special import expit, softmax

import edgebayes
from convert import export
from convert.graph.rewrite import MaskedNetwork
from edge_runtime import EdgeBayesError, Segmenter

SIDE, WIDTH = 32, 8
IMAGES = np.random.default_rng(0).uniform(0, 255, (2, SIDE, SIDE, 3)).astype(np.float32)


def patch_photo(rng, colour):
    coarse = Image.fromarray(rng.integers(-25, 25, (8, 8)).astype(np.float32))
    shade = np.asarray(coarse.resize((SIDE, SIDE), Image.Resampling.BILINEAR))[..., None]
    mask = np.zeros((SIDE, SIDE), bool)
    (top, left), (height, width) = rng.integers(2, 18, 2), rng.integers(8, 13, 2)
    mask[top : top + height, left : left + width] = True
    pixels = np.where(mask[..., None], colour, (100, 110, 150)) + shade * (1, 1, 0.5)
    return Image.fromarray(pixels.astype(np.uint8)), mask


@pytest.fixture(scope="module")
def patches(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("patches"), np.random.default_rng(0)
    for name in ("images", "masks"):
        (folder / name).mkdir()
    for number in range(20):
        photo, mask = patch_photo(rng, (200, 110, 100))
        photo.save(folder / f"images/{number}.png")
        Image.fromarray(mask).save(folder / f"masks/{number}.png")
    return folder


@pytest.fixture(scope="module")
def colours(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("colours"), np.random.default_rng(0)
    for label, colour, count in [("green", (60, 220, 60), 30), ("red", (220, 60, 60), 10)]:
        (folder / label).mkdir()
        for number in range(count):
            patch_photo(rng, colour)[0].save(folder / label / f"{label}-{number}.png")
    return folder


@pytest.fixture
def convert(patches, tmp_path):
    def run(model, data=patches, **options):
        return edgebayes.convert(model, tmp_path / "m.tflite", data=data, **options)

    return run


@pytest.fixture
def refusal(convert, tmp_path):
    def run(model, **options):
        with pytest.raises(EdgeBayesError) as caught:
            convert(model, **options)
        assert not list(tmp_path.iterdir())
        return str(caught.value)

    return run


def fixed(x, kernel, bias, size=1, **options):
    """Apply a convolution that reads only the pixel at its centre."""
    weights = np.zeros((size, size, *np.shape(kernel)), np.float32)
    weights[size // 2, size // 2] = kernel
    layer = layers.Conv2D(weights.shape[-1], size, **options)
    result = layer(x)
    layer.set_weights([weights, np.broadcast_to(bias, weights.shape[-1])])
    return result


def redness(x, unit=255.0, size=1, dropout=layers.Dropout, **options):
    """Return features that are about 6 on a patch, for an input whose white is `unit`."""
    kernel = np.outer([1, 0, -1], np.ones(WIDTH)) * 10 / unit
    return dropout(0.2)(fixed(x, kernel, 2, size, activation="relu", **options))


def head(x, gains=(1,), biases=-3, **options):
    return fixed(x, np.outer(np.ones(WIDTH) / WIDTH, gains), biases, **options)


def segmenter(body=lambda x: head(redness(x))):
    image = keras.Input((SIDE, SIDE, 3))
    return keras.Model(image, body(image))


def dice(converted, patches):
    """Score the written file, on photos in their own size."""
    model, shared, total = Segmenter(converted), 0, 0
    for path in (patches / "images").iterdir():
        mask, true = model.predict(path).mask, np.asarray(Image.open(patches / "masks" / path.name))
        shared, total = shared + 2 * (mask & true).sum(), total + mask.sum() + true.sum()
    return shared / total


class AlwaysOn(layers.Dropout):
    def call(self, values, training=False):
        return super().call(values, training=True)


class Unscaled(layers.Dropout):
    def call(self, values, training=False):
        return super().call(values, training=True) * (1 - self.rate)


class WholeRows(layers.Dropout):
    def call(self, values, training=False):
        return values * super().call(ops.ones_like(values[:, :, :1]), training=True)


class Erf(keras.Layer):
    def call(self, x):
        return x + ops.erfinv(ops.tanh(x) / 9)


def test_a_layer_that_tflite_lacks_is_named(refusal):
    model = segmenter(lambda x: head(Erf(name="odd")(redness(x))))
    assert "convert the layer odd; replace" in refusal(model)


def test_a_dropout_subclass_in_a_cloned_model_converts(convert, patches):
    def swap(layer):
        return AlwaysOn(layer.rate) if type(layer) is layers.Dropout else layer

    converted = convert(keras.models.clone_model(segmenter(), clone_function=swap))
    assert [dropout.rate for dropout in converted.metadata.dropout_layers] == [0.2]
    assert dice(converted, patches) > 0.98
    assert os.fspath(converted) in repr(converted)


@pytest.mark.parametrize("kind", [Unscaled, WholeRows, layers.GaussianDropout, layers.AlphaDropout])
def test_a_layer_that_is_not_plain_dropout_is_named(refusal, kind):
    message = refusal(segmenter(lambda x: head(redness(x, dropout=lambda r: kind(r, name="odd")))))
    assert ": layer odd: this kind of dropout" in message
    assert message.endswith("Dropout(rate)(x, training=True)")


@pytest.mark.parametrize("policy", ["mixed_float16", "mixed_bfloat16"])
def test_mixed_precision_converts_and_the_process_is_left_as_found(
    convert, patches, monkeypatch, policy
):
    seen, verify = [], export.verify

    def watched(*arguments):
        seen.append(tf.config.experimental.tensor_float_32_execution_enabled())
        return verify(*arguments)

    monkeypatch.setattr(export, "verify", watched)
    keras.config.set_dtype_policy(policy)
    try:
        doubled = layers.Lambda(lambda x: 2 * x)
        inner = segmenter(lambda x: head(redness(doubled(x / 2)), activation="sigmoid"))
        model, environment = segmenter(inner), dict(os.environ)
        assert dice(convert(model, precision="float32"), patches) > 0.98
        assert keras.config.dtype_policy().name == doubled.dtype_policy.name == policy
    finally:
        keras.config.set_dtype_policy("float32")
    assert (seen, tf.config.experimental.tensor_float_32_execution_enabled()) == ([False], True)
    assert dict(os.environ) == environment


def test_an_input_of_bytes_and_named_outputs_convert(convert, patches):
    image = keras.Input((SIDE, SIDE, 3), dtype="uint8")
    features = layers.BatchNormalization()(redness(layers.Rescaling(1 / 255)(image), unit=1))
    model = keras.Model(image, {"mask": head(features), "area": ops.mean(features, (1, 2))})
    assert dice(convert(model, model_output="mask"), patches) > 0.98


def test_weights_in_half_precision_are_named(refusal):
    model = segmenter(lambda x: head(redness(x), dtype="float16", name="half"))
    assert "layer half has the dtype policy float16" in refusal(model)


def test_keras_on_another_backend_is_an_error_that_says_what_to_do(refusal, monkeypatch):
    model = segmenter()
    monkeypatch.setattr(sys.modules["keras"].backend, "backend", lambda: "jax")
    assert "already running on jax" in refusal(model)


def test_bgr_is_named_and_then_converts(refusal, convert, patches):
    model = segmenter(lambda x: head(redness(ops.clip(x[..., ::-1], 0, 1), unit=1)))
    assert "with --input-range 0 1 --bgr;" in refusal(model)
    assert dice(convert(model, input_range=(0, 1), bgr=True), patches) > 0.98


def test_the_scaling_that_fits_is_named(refusal):
    def body(x):
        restored = x * np.float32([0.229, 0.224, 0.225]) + np.float32([0.485, 0.456, 0.406])
        red = ops.where(restored < 1, restored, 0)
        return head(layers.Dropout(0.2)(fixed(red, np.ones((3, WIDTH)) * [[50], [0], [0]], -30)))

    options = "--input-range 0 1 --mean 0.485 0.456 0.406 --std 0.229 0.224 0.225;"
    assert options in refusal(segmenter(body))


def test_a_channel_of_a_softmax_is_named_and_then_converts(refusal, convert, patches):
    model = segmenter(
        lambda x: head(redness(x), (0, 0.1, 1), (0, -0.5, -2.5), activation="softmax")
    )
    assert "--channel 2 fits" in refusal(model)
    assert "with --channel 2;" in refusal(model, channel=1)
    assert "has no channel 3" in refusal(model, channel=3)
    assert dice(convert(model, channel=2), patches) > 0.98


def test_an_output_is_chosen_by_name_or_number(refusal, convert, patches):
    def body(x):
        features = redness(x)
        return [head(features, (-1,), 3, name="ground"), head(features, name="lesion")]

    model = segmenter(body)
    assert "its Dice on the held-out photos is 0.000" in refusal(model)
    assert "its outputs are 0 (ground), 1 (lesion)" in refusal(model, model_output="mask")
    assert dice(convert(model, model_output="lesion", precision="float32"), patches) > 0.98


def sigmoid_map(x):
    return head(redness(x), activation="sigmoid")


def softmax_map(x):
    return head(redness(x), (0.3, 1, -0.5), (0, -3, 1), activation="softmax")


ENDINGS = {
    "upsampled": lambda x: layers.UpSampling2D()(sigmoid_map(x)),
    "no channel": lambda x: layers.Reshape((SIDE, SIDE))(sigmoid_map(x)),
    "flat": lambda x: layers.Reshape((SIDE * SIDE, 1))(sigmoid_map(x)),
    "squeezed": lambda x: ops.squeeze(layers.Identity()(sigmoid_map(x)), -1),
    "sliced softmax": lambda x: softmax_map(x)[..., 1],
    "flat softmax": lambda x: layers.Reshape((SIDE, SIDE, 3))(
        layers.Softmax()(layers.Reshape((-1, 3))(head(redness(x), (0.3, 1, -0.5))))
    ),
    "two sigmoids": lambda x: head(redness(x), (0.3, 1), activation="sigmoid"),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_the_logits_give_the_models_probabilities_however_it_ends(ending):
    model = segmenter(ENDINGS[ending])
    channel = 1 if model.output_shape[-1] == 3 else None  # Of three, the user must name one.
    actual = expit(MaskedNetwork(model, SIDE, channel=channel).deterministic_logits(IMAGES))
    expected = np.asarray(model(IMAGES)).reshape(*actual.shape, -1)
    np.testing.assert_allclose(actual, expected[..., min(1, expected.shape[-1] - 1)], atol=1e-3)


def test_channels_without_an_activation_compete():
    model = segmenter(lambda x: head(redness(x), (0.3, 1, -0.5, 0.9)))
    actual = expit(MaskedNetwork(model, SIDE, channel=3).deterministic_logits(IMAGES))
    np.testing.assert_allclose(actual, softmax(model(IMAGES), -1)[..., 3], atol=1e-3)


def test_a_map_that_is_enlarged_after_its_sigmoid_gives_keras_mask(convert, patches):
    def body(x):
        coarse = sigmoid_map(layers.AveragePooling2D(2)(x))
        return layers.Reshape((SIDE, SIDE))(layers.Resizing(SIDE, SIDE)(coarse))

    model = segmenter(body)
    result = Segmenter(convert(model, precision="float32")).predict_without_dropout(
        patches / "images/0.png"
    )
    expected = np.asarray(model(result.photo.pixels[None].astype(np.float32)))[0]
    assert np.mean(result.mask != (expected > 0.5)) < 0.005


def valid(x, size):
    return head(redness(x, size=size))


@pytest.mark.parametrize(
    "body, message",
    [
        (lambda x: valid(x, 9), "only part of the photo, about 24 pixels of 32"),
        (lambda x: valid(x, 3), "only part of the photo, about 30 pixels of 32"),
        (lambda x: layers.Resizing(SIDE, SIDE)(valid(x, 7)), "only part of the photo"),
        (lambda x: valid(layers.Cropping2D(3)(x), 1), "only part of the photo"),
        (lambda x: valid(layers.ZeroPadding2D(3)(x), 1), "more than the photo"),
        (lambda x: valid(layers.ZeroPadding2D(((0, 4), (0, 4)))(x), 5), "2 pixels right and 2"),
    ],
)
def test_a_misaligned_map_is_refused(refusal, body, message):
    assert message in refusal(segmenter(body))


def test_valid_padding_that_is_made_up_for_converts(convert, patches):
    model = segmenter(lambda x: valid(layers.ZeroPadding2D(2)(x), 5))
    assert dice(convert(model, precision="float32"), patches) > 0.98


@pytest.mark.parametrize("centre, radius", [(16, 0), (16, 99), (16, 9), (14, 10)])
def test_a_segmenter_that_ignores_the_photo_is_refused(refusal, centre, radius):
    y, x = np.ogrid[:SIDE, :SIDE]
    answer = np.where(np.hypot(y - centre, x - centre) < radius, 8, -8).astype(np.float32)
    model = segmenter(lambda x: head(redness(x), (1e-6,), 0) + answer[..., None])
    assert "no better than a trivial answer" in refusal(model)


def classifier(gains, biases):
    def body(x):
        kernel = np.array([[-1, 1], [1, -1], [0, 0]]).repeat(WIDTH // 2, axis=1) / 32
        peaks = layers.GlobalMaxPooling2D(keepdims=True)(fixed(x, kernel, 0, activation="relu"))
        votes = np.array(gains).repeat(WIDTH // 2, axis=0) / 4
        return fixed(layers.Dropout(0.2)(peaks), votes, biases, activation="softmax")

    return segmenter(body)


def test_a_classifier_that_names_the_commonest_label_is_refused(refusal, colours):
    message = refusal(classifier(np.eye(2) / 1e6, (5, 0)), data=colours)
    assert "no better than a trivial answer" in message
    assert "always naming green gives 0.500" in message


def test_the_order_of_labels_that_fits_is_named(refusal, convert, colours):
    model = classifier([[0, 1], [1, 0]], 0)
    assert "with --label red --label green;" in refusal(model, data=colours)
    converted = convert(model, data=colours, labels=["red", "green"])
    assert "Its accuracy on the held-out photos is 1.000" in str(converted)


def test_specks_on_the_held_out_photos_set_the_least_size(convert, patches, tmp_path):
    data = shutil.copytree(patches, tmp_path / "specked")
    for path in (data / "images").iterdir():
        with Image.open(path) as photo:
            photo.paste((200, 110, 100), (31, 31, 32, 32))
            photo.save(path)
    converted = convert(segmenter(), data=data, precision="float32")
    assert (converted.metadata.format_version, converted.metadata.calibration.speck_side) == (4, 1)
    assert "specks" in str(converted)
    results = [Segmenter(converted).predict(path) for path in (data / "images").iterdir()]
    assert sum(len(result.lesions) == 1 for result in results) == len(results)


def test_only_a_file_that_convert_wrote_is_replaced(convert, tmp_path):
    model, out = segmenter(), tmp_path / "m.tflite"
    convert(model, precision="float32")
    assert convert(model, precision="float16").metadata.precision == "float16"
    out.write_text("the user's own")
    with pytest.raises(EdgeBayesError, match="another --out"):
        convert(model)
    assert out.read_text() == "the user's own"


@pytest.mark.parametrize(
    "options",
    [
        {"precision": "int4"},
        {"input_range": (1, 0)},
        {"std": (1, 0, 1)},
        {"mean": (1,)},
        {"size": 2},
    ],
)
def test_a_bad_option_is_a_value_error(convert, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        convert("model.keras", **options)
