"""Architectures that this project does not define, trained with plain Keras."""

import json
import shutil

import keras
import numpy as np
import pytest
from keras import layers
from PIL import Image

from benchmarks.evaluation.overlap import Overlap
from convert.keras_model import convert_model
from convert.own_model.photos import choose_unseen
from edge_runtime import Classifier, EdgeBayesError, Segmenter
from edge_runtime.data.options import DEFAULT_OPTIONS
from train.data.dataset import load_photo_set

MEAN, MEAN_OF_SIGNED, STD = (0.7, 0.4, 0.4), (0.4, -0.2, -0.2), (0.2, 0.1, 0.1)


def conv(width, **options):
    return layers.Conv2D(width, 3, padding="same", activation="relu", **options)


def fitted(model, pixels, truth, loss, epochs, rate=0.005):
    model.compile(keras.optimizers.Adam(rate), loss)
    model.fit(pixels, truth, batch_size=16, epochs=epochs, verbose=0)
    return model


@pytest.fixture(autouse=True)
def seeded():
    keras.utils.set_random_seed(0)


@pytest.fixture(scope="module")
def masks(data):
    return np.stack(list(load_photo_set(data, 64).masks)) > 127


def test_a_textbook_unet_with_a_sigmoid(cli, data, pixels, masks, tmp_path):
    image = keras.Input((64, 64, 3))
    skip = conv(8)(image)
    x = layers.Dropout(0.2)(conv(12)(layers.MaxPooling2D()(skip)))
    x = conv(8)(layers.Concatenate()([layers.UpSampling2D()(x), skip]))
    unet = keras.Model(image, layers.Conv2D(1, 1, activation="sigmoid")(x))
    scaled = (pixels / 255 - MEAN) / STD
    fitted(unet, scaled, masks[..., None], "binary_crossentropy", 12).save(tmp_path / "unet.keras")

    options = ["--data", data, "--input-range", 0, 1, "--mean", *MEAN, "--std", *STD]
    printed = cli(
        "convert", tmp_path / "unet.keras", "--out", tmp_path / "m.tflite", *options
    ).stdout
    assert "Its Dice on the held-out photos is 0." in printed
    assert "XNNPACK" not in printed
    result = Segmenter(tmp_path / "m.tflite").predict(pixels[0])
    assert Overlap().add(result.mask, np.asarray(unet(scaled[:4]))[0, :, :, 0] > 0.5).dice > 0.9
    assert result.uncertainty.max() > 0.01
    scored = cli(
        "evaluate", tmp_path / "m.tflite", data, "--out", tmp_path, "--samples", 4, "--json"
    )
    assert json.loads(scored.stdout)["shared_with_training"] == 10


def test_nested_models_with_two_channels_of_softmax(data, pixels, masks, tmp_path):
    encoder = keras.Sequential([conv(12, strides=2), layers.SpatialDropout2D(0.1)])
    up = layers.Conv2DTranspose(2, 2, 2)
    decoder = keras.Sequential(
        [keras.Sequential([conv(8), layers.SpatialDropout2D(0.1)]), up, layers.Softmax()]
    )
    image = keras.Input((None, None, 3))
    model = keras.Model(image, decoder(encoder(image)))
    scaled = (pixels / 127.5 - 1 - MEAN_OF_SIGNED) / STD
    fitted(model, scaled, masks, "sparse_categorical_crossentropy", 30, rate=0.02)
    options = {"input_range": (-1, 1), "mean": MEAN_OF_SIGNED, "std": STD}
    options |= {"size": 64, "precision": "float16"}
    metadata = convert_model(model, data / "train", tmp_path / "m.tflite", **options)
    assert (len(metadata.dropout_layers), metadata.calibration.photos) == (2, 50)
    assert metadata.training["held_out_dice"] > 0.6


def test_a_sequential_classifier_with_its_own_order_of_labels(cli, types, tmp_path):
    photos, order = load_photo_set(types, 64, "classification"), ["yellow", "dark", "pale"]
    body = [keras.Input((64, 64, 3)), layers.Rescaling(1 / 64, -2), conv(12, strides=2)]
    head = [layers.GlobalMaxPooling2D(), layers.Dense(32, "relu"), layers.Dropout(0.3)]
    model = keras.Sequential([*body, *head, layers.Dense(3, "softmax")])
    truth = np.array([order.index(example.label) for example in photos.examples])
    fitted(model, np.stack(list(photos.pixels)), truth, "sparse_categorical_crossentropy", 15)
    model.save(tmp_path / "types.keras")

    command = ["convert", tmp_path / "types.keras", "--data", types, "--out", tmp_path / "m.tflite"]
    assert (
        "tells 3 labels apart"
        in cli(*command, *(f"--label={x}" for x in [*order, "x"]), status=1).stderr
    )
    cli(
        *command, *(f"--label={label}" for label in order), "--plausible", types / "train/sites.csv"
    )
    classifier = Classifier(tmp_path / "m.tflite")
    named = [
        classifier.predict(e.photo, site=e.site).label == e.label for e in photos.examples[:50]
    ]
    assert np.mean(named) > 0.8
    cli(
        "package",
        tmp_path / "m.tflite",
        "--for",
        "standalone",
        "--out",
        tmp_path / "s.tflite",
        "--samples",
        8,
    )


def test_photos_that_repeat_training_ones_do_not_calibrate(data, tmp_path):
    shutil.copytree(data, tmp_path, dirs_exist_ok=True)
    with Image.open(data / "train/images/synthetic-007.jpg") as image:
        image.save(tmp_path / "val/images/synthetic-000.jpg", quality=60)
    rows = ["image,group", "train/synthetic-050.jpg,a", "val/synthetic-001.jpg,a"]
    (tmp_path / "groups.csv").write_text("\n".join(rows))
    unseen = choose_unseen(tmp_path, 64, "segmentation", (), DEFAULT_OPTIONS)
    assert (unseen.overlap, len(unseen.photos.held_out)) == (2, 8)

    rows += [f"val/synthetic-00{number}.jpg,a" for number in range(2, 10)]
    (tmp_path / "groups.csv").write_text("\n".join(rows))
    with pytest.raises(EdgeBayesError, match="10 of its 10 photos repeat a patient"):
        choose_unseen(tmp_path, 64, "segmentation", (), DEFAULT_OPTIONS)


def around(*middle, end=()):
    return keras.Sequential([keras.Input((32, 32, 3)), conv(4), *middle, layers.Conv2D(1, 1), *end])


@pytest.mark.parametrize(
    "make, message",
    [
        (
            lambda: around(layers.Dropout(0.2), end=[layers.Activation("hard_sigmoid")]),
            "only values from 0 to 1",
        ),
        (lambda: around(), "has no Dropout or SpatialDropout2D"),
        (lambda: keras.Sequential([keras.Input((32, 48, 3)), conv(1)]), "square RGB"),
        (
            lambda: around(layers.Dropout(0.2), layers.MaxPooling2D((1, 2))),
            "or a square map",
        ),
    ],
)
def test_what_cannot_be_converted_is_named(data, tmp_path, make, message):
    model = make()
    with pytest.raises(EdgeBayesError, match=message):
        convert_model(model, data, tmp_path / "m.tflite")
    assert not list(tmp_path.iterdir())


def test_a_file_is_loaded_in_safe_mode_only(cli, data, tmp_path):
    around(layers.Dropout(0.2), layers.Lambda(lambda x: x + 1)).save(tmp_path / "code.keras")
    around(layers.Dropout(0.2)).save(tmp_path / "old.h5")
    (tmp_path / "old.h5").rename(tmp_path / "old.keras")
    for name, cause in {"code": "safe mode", "old": "load it in Python", "gone": "no such"}.items():
        options = ["--data", data, "--out", tmp_path / "m.tflite"]
        error = cli("convert", tmp_path / f"{name}.keras", *options, status=1).stderr
        assert f"{name}.keras: " in error
        assert cause in error
