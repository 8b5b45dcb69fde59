import shutil

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageFilter

import edgebayes
from edge_runtime import EdgeBayesError
from edge_runtime.data.dataset import read_dataset
from edge_runtime.data.options import DataOptions
from edge_runtime.data.sessions import read_shot
from train.active_learning import Candidate, choose


def test_picks_are_uncertain_and_varied():
    rng, kinds = np.random.default_rng(0), np.repeat(np.arange(4), 10)
    features = np.float32(np.eye(4).repeat(8, axis=1)[kinds] + rng.normal(0, 0.1, (40, 32)))
    candidates = list(map(Candidate, np.take([0.9, 0.8, 0.6, 0.02], kinds), features))
    assert kinds[choose(candidates, list(range(40)), 3)].tolist() == [0, 1, 2]
    assert sorted(kinds[choose(candidates, kinds.tolist(), 4)]) == [0, 1, 2, 3]
    assert sorted(choose(candidates, kinds.tolist(), 99)) == list(range(40))


@pytest.mark.parametrize("format", ["coco", "labelme"])
def test_drafts_are_read_back_only_when_asked_for(model, segmenter, data, tmp_path, format):
    out = tmp_path / "out"
    result = edgebayes.suggest(model, data / "val/images", out, count=10, format=format)
    with pytest.raises(EdgeBayesError, match="draft"):
        read_dataset(out).split("train").checked()
    options = DataOptions(accept_drafts=True, unannotated_healthy=True)
    examples = read_dataset(out, options=options).split("train").checked()
    assert {each.photo.name for each in examples} == {path.name for path in result.photos}
    drafts = np.stack([each.truth((96, 72)).lesion for each in examples])
    masks = np.stack([segmenter.predict(data / "val/images" / e.photo.name).mask for e in examples])
    assert 2 * (drafts & masks).sum() / (drafts.sum() + masks.sum()) > 0.93


def test_awkward_photos(cli, model, photo, tmp_path):
    folder, exif = tmp_path / "photos", Image.Exif()
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.Make] = 6, "phone"
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = "2026:01:02 03:04:05"
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSMapDatum] = "private"
    for name in "ab":
        (folder / name).mkdir(parents=True)
    Image.open(photo).transpose(Image.Transpose.ROTATE_90).save(folder / "a/1.jpg", exif=exif)
    shutil.copy(photo.with_stem("synthetic-001"), folder / "b/1.jpg")
    Image.open(photo).filter(ImageFilter.GaussianBlur(9)).point(lambda v: v // 9).save(
        folder / "dark.png"
    )
    (folder / "broken.jpg").write_text("no photo")

    error = cli("suggest", model, folder, "--out", tmp_path / "out", status=1).stderr
    assert "broken.jpg" in error
    assert "dark.png: the photo is too dark" in error
    saved = [tmp_path / "out/images" / name for name in ("1.jpg", "1-2.jpg")]
    assert [Image.open(path).size for path in saved] == [(96, 72)] * 2
    assert sorted(len(Image.open(path).getexif()) for path in saved) == [0, 2]
    shot = read_shot((folder / "a/1.jpg").read_bytes())
    assert shot
    assert shot in [read_shot(path.read_bytes()) for path in saved]
    assert (
        "other files" in cli("suggest", model, folder, "--out", tmp_path / "out", status=1).stderr
    )


def test_a_classifier_suggests_photos_without_drafts(types_model, classifier, types, tmp_path):
    result = edgebayes.suggest(types_model, types / "val/images", tmp_path / "out", count=10)
    assert {path.name for path in result.folder.iterdir()} == {
        "images",
        "groups.csv",
        "ranking.csv",
    }
    chosen, every = (
        np.mean([each.entropy for each in classifier.predict_stream(photos)])
        for photos in (result.photos, types / "val/images")
    )
    assert chosen > 1.3 * every
