"""Photos that a model learned from stay out of its scores, or `evaluate` says it cannot tell."""

import json
import os
import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
from PIL import ExifTags, Image

import edgebayes
from benchmarks.evaluation.scored_set import choose_scored
from benchmarks.evaluation.training_photos import TrainingPhotos, could_be_all, identify_split
from convert.run_folder import read_run, write_run
from edge_runtime.data.dataset import read_dataset
from edge_runtime.data.fingerprint import fingerprint
from edge_runtime.files import set_hash
from train.data.synthetic import write_synthetic

COUNT = 12


def write(folder, seed, count=COUNT):
    write_synthetic(folder, count, seed, size=(96, 72))
    return folder


def identities(folder):
    return list(identify_split(read_dataset(folder).split("train")).values())


def overlap(folder, training, known=None):
    """Return the count and the photos left to score, for a model with this `training` entry."""
    model = SimpleNamespace(metadata=SimpleNamespace(training=training))
    scorer = SimpleNamespace(model=model, problems=lambda *arguments: [])
    scored = choose_scored(read_dataset(folder), scorer, known)
    assert scored.overlap.complete or "could not be ruled out" in scored.overlap.note
    return scored.overlap.count, len(scored.examples)


def copy_photo(source, number, target, name):
    for part, ending in (("images", "jpg"), ("masks", "png")):
        (target / part).mkdir(parents=True, exist_ok=True)
        original = source / part / f"synthetic-{number:03}.{ending}"
        shutil.copyfile(original, target / part / f"{name}.{ending}")


def recompress(folder):
    for path in (folder / "images").iterdir():
        with Image.open(path) as image:
            image.copy().save(path, quality=60)
    return folder


@pytest.fixture
def own(tmp_path):
    return write(tmp_path / "own", seed=0)


@pytest.fixture
def training(own):
    return {"photos": COUNT, "fingerprint": fingerprint(identities(own))}


def test_a_models_own_flat_folder_is_noticed_when_moved_renamed_or_recompressed(
    own, training, tmp_path
):
    for number in range(COUNT):
        copy_photo(own, number, tmp_path / "renamed", f"n{COUNT - number}")
    assert overlap(own, training) == overlap(tmp_path / "renamed", training) == (COUNT, 0)
    assert overlap(recompress(own), training) == (COUNT, 0)


def test_a_folder_that_has_grown_is_scored_on_its_new_patients_alone(own, training, tmp_path):
    for path in (own / "images").iterdir():
        os.utime(path, (1e9, 1e9))
    new = write(tmp_path / "new", seed=1)
    for number, name in enumerate(["a", "synthetic-005b", "z"]):
        copy_photo(new, number, own, name)
    (own / "groups.csv").write_text("image,group\na,p\nsynthetic-001,p")
    assert overlap(own, training) == (COUNT + 1, 2)


def test_overlap_that_cannot_be_checked_is_null(own, training, tmp_path):
    for number in range(3):
        copy_photo(own, number, tmp_path / "part", f"n{number}")
    assert overlap(tmp_path / "part", training) == (None, 3)
    assert overlap(write(tmp_path / "same-names", seed=1), training) == (None, COUNT)
    assert overlap(own, {"photos": COUNT}) == (None, COUNT)


def test_only_the_models_own_train_folder_rules_overlap_out(own, training, tmp_path):
    data = write(tmp_path / "data/val", seed=1, count=3).parent
    shutil.copytree(own, data / "train")
    assert overlap(data, training) == overlap(data, {"photos": COUNT}) == (0, 3)
    assert overlap(data, training | {"continued": True}) == (None, 3)
    write(data / "train", seed=2)
    assert overlap(data, training) == overlap(data, {"photos": 500}) == (None, 3)
    assert overlap(data / "train", training) == (COUNT, 0)


def test_the_photos_that_calibrated_an_own_model_are_left_out(own, tmp_path):
    data = write(tmp_path / "data/train", seed=1, count=3).parent
    shutil.copytree(own, data / "val")
    training = {"calibrated_on": set_hash(photo.sha256 for photo in identities(own))}
    assert overlap(data, training) == (COUNT, 0)
    copy_photo(own, 0, write(data / "test", seed=2, count=3), "again")
    assert overlap(data, training) == (1, 3)


def test_patient_ids_count_only_within_the_data_set_that_was_trained_on(own, tmp_path):
    other = write(tmp_path / "data/val", seed=1, count=3)
    for folder in (own, other):
        (folder / "groups.csv").write_text("image,group\nsynthetic-001,1")
    known = TrainingPhotos(identities(own), own)
    assert overlap(other.parent, {}, known) == (0, 3)
    shutil.copytree(own, other.parent / "train")
    assert overlap(other.parent, {}, known) == (1, 2)


def test_the_wrong_training_photos_prove_nothing(own, training, tmp_path):
    other = write(tmp_path / "other", seed=1)
    assert could_be_all(identities(own), training)
    assert not could_be_all(identities(own), training | {"unlabelled_photos": 5})
    assert not could_be_all(identities(other), training)
    assert overlap(own, training, TrainingPhotos(identities(other), other, False)) == (None, COUNT)


def test_copies_patients_and_sessions_from_training_stay_out_of_the_scores(
    cli, model, data, tmp_path
):
    folder = shutil.copytree(data, tmp_path / "data")
    copy_photo(folder / "train", 50, folder / "val", "copy")
    (folder / "Groups.csv").write_text("image,group\ntrain/synthetic-001,p\nval/synthetic-002,p")
    for minute, split in enumerate(["train", "val"]):
        exif, path = Image.Exif(), folder / split / "images/synthetic-003.jpg"
        exif.get_ifd(ExifTags.IFD.Exif)[0x9003] = f"2020:01:31 10:0{minute}:00"
        with Image.open(path) as image:
            image.copy().save(path, exif=exif, quality=90)
    out = tmp_path / "out"
    result = cli("evaluate", model, folder, "--out", out, "--json", "--samples", 4)
    summary = json.loads(result.stdout)
    assert (summary["photos"], summary["patients"], summary["shared_with_training"]) == (8, 8, 3)
    assert summary["overlap"]["photos"] == {
        "copy.jpg": "exact copy",
        "synthetic-002.jpg": "groups.csv",
        "synthetic-003.jpg": "camera and time",
    }
    assert "Warning: 3 of these 11 photos" in result.stderr
    assert "copy.jpg" not in (out / "photos.csv").read_text()

    for number in range(3):
        copy_photo(folder / "train", number, folder / "test", f"n{number}")
    recompress(folder / "test")
    result = edgebayes.evaluate(model, folder, out=out)
    assert (result.summary["shared_with_training"], result.summary["photos"]) == (3, 0)
    assert "Nothing was scored: all 3 photos" in str(result)
    assert "near-duplicate" in result.report.read_text()
    assert not (out / "photos.csv").exists()


def test_a_converted_model_knows_its_own_flat_folder(model, data, tmp_path):
    folder = recompress(shutil.copytree(data / "train", tmp_path / "flat"))
    summary = edgebayes.evaluate(model, folder, out=tmp_path / "out").summary
    assert (summary["shared_with_training"], summary["photos"]) == (100, 0)
    assert set(summary["overlap"]["photos"].values()) == {"part of the training set"}


def test_naming_the_run_or_its_photos_settles_what_the_file_cannot(
    cli, model, run_folder, data, tmp_path
):
    folder = write(tmp_path / "flat", seed=5, count=2)
    copy_photo(data / "train", 7, folder, "seen")
    command = ["evaluate", model, folder, "--out", tmp_path / "out", "--json", "--samples", 2]
    result = cli(*command)
    assert json.loads(result.stdout)["shared_with_training"] is None
    assert "could not be ruled out" in result.stderr
    assert "could not be ruled out" in (tmp_path / "out/report.html").read_text()
    for source in (run_folder, data):
        summary = json.loads(cli(*command, "--trained-on", source).stdout)
        assert (summary["shared_with_training"], summary["overlap"]["complete"]) == (1, True)


def test_another_run_on_the_same_labels_rules_out_no_overlap(data, tmp_path):
    saved = Path(__file__).parents[1] / "formats/v4"
    model, run_folder = saved / "model.tflite", saved / "run"

    def is_complete(run):
        scores = edgebayes.evaluate(model, data, tmp_path / "report", trained_on=run, samples=1)
        return scores.summary["overlap"]["complete"]

    other = shutil.copytree(run_folder, tmp_path / "other")
    write_run(other, replace(read_run(other), unlabelled_photos=50))
    assert (is_complete(run_folder), is_complete(other)) == (True, False)
