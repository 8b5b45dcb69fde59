"""What results and models show of themselves, in Python and in a notebook."""

import io
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from edge_runtime import EdgeBayesError, Screener, Screening

TYPE_KEYS = ("label", "label_set", "probabilities", "photo_label")


@pytest.fixture
def screener(segmenter, classifier):
    return Screener(segmenter, classifier)


def test_results_and_models_describe_themselves(screener, segmenter, classifier, photo, lesion):
    outlined, typed = segmenter.predict(photo), classifier.predict(lesion)
    assert repr(outlined).startswith("<Segmentation: ")
    assert f"1 lesion on {outlined.mask.mean():.2%} of the photo" in repr(outlined)
    assert f"type {typed.label}" in repr(typed)
    assert f"confidence {typed.confidence:.2f}" in repr(typed)
    assert "NEEDS REVIEW: the photo is too dark" in repr(screener.predict(typed.photo.pixels // 9))
    assert "mobile.tflite': int8, 64x64" in repr(segmenter)
    assert "dark/pale/yellow" in repr(screener)


@pytest.mark.parametrize("name", ["segmenter", "classifier", "screener"])
def test_plot_notebook_and_save_show_one_picture(request, name, lesion, tmp_path):
    result = request.getfixturevalue(name).predict(lesion)
    plot = result.plot()
    assert (plot.mode, plot.width) == ("RGB", 512)
    np.testing.assert_array_equal(Image.open(io.BytesIO(result._repr_png_())), plot)
    np.testing.assert_array_equal(Image.open(result.save(str(tmp_path / "new/a.png"))), plot)


def test_saving_into_a_folder_writes_what_the_command_does(cli, model, segmenter, photo, tmp_path):
    cli("predict", model, photo, "--out", tmp_path / "a", "--seed", 3)
    picture = segmenter.predict(photo, seed=3).save(tmp_path / "b")
    assert picture == tmp_path / "b/synthetic-000.heatmap.jpg"
    first, second = ({p.name: p.read_bytes() for p in (tmp_path / n).iterdir()} for n in "ab")
    assert first == second


def test_save_replaces_its_own_picture_but_not_the_photo(segmenter, photo, tmp_path):
    own = shutil.copy(photo, tmp_path / "photo.jpg")
    with pytest.raises(EdgeBayesError, match=r"photo\.jpg: would be replaced"):
        segmenter.predict(own).save(own)
    assert own.read_bytes() == photo.read_bytes()
    saved = [segmenter.predict(own, seed=s).save(tmp_path / "a.png").read_bytes() for s in (1, 2)]
    assert saved[0] != saved[1]


@pytest.mark.parametrize("name", ["segmenter", "classifier", "screener"])
def test_predict_on_several_photos_says_what_to_call(request, name, photo, pixels):
    model = request.getfixturevalue(name)
    for several in ([photo, photo], photo.parent.iterdir(), photo.parent, pixels):
        with pytest.raises((TypeError, EdgeBayesError), match="predict_stream"):
            model.predict(several)
    results = model.predict_stream(str(photo.parent), samples=4)
    assert [r.parts[0].photo.path for r in results] == sorted(photo.parent.iterdir())


def test_a_type_is_withheld_everywhere_or_nowhere(segmenter, classifier, photo, lesion):
    sure = replace(classifier.predict(lesion), logits=np.tile(np.float32([9, 0, 0]), (8, 1)))
    fit, unfit = segmenter.predict(photo), segmenter.predict(sure.photo.pixels // 9)
    withheld = [
        replace(sure, site="south", plausible=["pale", "yellow"]),
        classifier.predict(sure.photo.pixels // 9),
        Screening(unfit, sure),
    ]
    for result in [sure, Screening(fit, sure), *withheld]:
        expected = any(result is each for each in withheld)
        record = json.loads(json.dumps(result.record()))
        has_bars = (np.asarray(result.plot())[-120:] == (0x0B, 0x4F, 0x8A)).all(axis=2).sum() > 999
        assert (result.type_withheld, record["type_withheld"]) == (expected, expected)
        assert [record[key] is None for key in TYPE_KEYS] == [expected] * 4
        assert has_bars != expected
        assert any(f"type {label}" in str(result) for label in sure.labels) != expected
