"""`train --from`."""

import shutil
from pathlib import Path

import keras
import numpy as np
import pytest

import edgebayes
from convert.run_folder import read_run
from edge_runtime import EdgeBayesError
from train.data.synthetic import write_synthetic

QUICK = {"model": "full", "size": 64, "epochs": 1}
FORMATS = Path(__file__).parent.parent / "formats"


def grown(source, folder, count, seed):
    """A copy of `source` with `count` new photos, all under other names."""
    write_synthetic(folder, count, seed, size=(64, 64))
    for path in source.glob("*/synthetic-*"):
        shutil.copy(path, folder / path.parent.name / f"old-{path.name}")
    return folder


def held_out_files(run):
    return {entry["sha256"] for entry in run.held_out.values()}


def test_training_goes_on_from_the_earlier_weights(data, run_folder, tmp_path):
    run = edgebayes.train(data, tmp_path, from_=run_folder, epochs=1)
    assert run.score > 0.75  # One epoch from scratch outlines next to nothing.
    assert (run.record.recipe["size"], run.record.public()["continued"]) == (64, True)


def test_no_forerunners_training_photo_is_held_out(tiny_network, few, tmp_path):
    first = edgebayes.train(few, tmp_path / "first", dropout_in="contracting", **QUICK)
    write_synthetic(tmp_path / "others", 10, seed=5, size=(64, 64))
    second = edgebayes.train(tmp_path / "others", tmp_path / "second", from_=first, epochs=1)
    both = grown(few, tmp_path / "both", 10, seed=6)
    third = edgebayes.train(both, tmp_path / "third", from_=second, epochs=1, holdout=0.9).record
    old = {name.removeprefix("old-") for name in third.held_out if name.startswith("old-")}
    assert old <= first.record.held_out.keys()
    assert len(third.held_out) >= 10
    assert third.recipe["dropout_in"] == "contracting"
    with pytest.raises(EdgeBayesError, match="another --from"):
        edgebayes.train(both, tmp_path / "third", from_=first, epochs=1, holdout=0.9)


def test_after_an_earlier_format_only_its_held_out_photos_are_held_out(tiny_network, few, tmp_path):
    first = edgebayes.train(few, tmp_path / "first", **QUICK)
    (first.folder / "photos-seen.json").unlink()
    more = grown(few, tmp_path / "more", 20, seed=6)
    second = edgebayes.train(more, tmp_path / "second", from_=first, epochs=1, holdout=0.5)
    assert held_out_files(second.record) == held_out_files(first.record)


def test_an_earlier_formats_held_out_patient_may_have_been_trained_on(tiny_network, few, tmp_path):
    first = edgebayes.train(few, tmp_path / "first", **QUICK)
    (first.folder / "photos-seen.json").unlink()
    data, held_out = shutil.copytree(few, tmp_path / "data"), sorted(first.record.held_out)
    fitted = min({path.stem for path in few.glob("images/*")} - set(held_out))
    (data / "groups.csv").write_text(f"image,group\n{held_out[0]}.jpg,A\n{fitted}.jpg,A\n")
    second = edgebayes.train(data, tmp_path / "second", from_=first, epochs=1, holdout=0.5)
    assert sorted(second.record.held_out) == held_out[1:]


def test_a_classifier_can_learn_a_new_label(types, types_run, thin_backbone, tmp_path):
    data = shutil.copytree(types / "train", tmp_path / "data")
    table = (data / "labels.csv").read_text(encoding="utf-8")
    (data / "labels.csv").write_text(table.replace("pale,north", "white,north"), encoding="utf-8")
    with thin_backbone():
        run = edgebayes.train(data, tmp_path / "run", from_=types_run, epochs=1)
    first, second = (
        keras.saving.load_model(folder / "model.keras").get_layer("blocks_2_0_expand").kernel
        for folder in (types_run, run.folder)
    )
    assert len(run.record.labels) == len(read_run(types_run).labels) + 1
    assert np.corrcoef(np.ravel(first), np.ravel(second))[0, 1] > 0.9


def test_another_network_is_refused(cli, data, types, run_folder, tmp_path):
    options = ["--out", tmp_path / "run", "--from"]
    error = cli("train", data, *options, run_folder, "--model", "full", status=1).stderr
    assert "model mobile rather than full" in error
    error = cli("train", FORMATS / "v2/data", *options, FORMATS / "v2/run", status=1).stderr
    assert "train without --from" in error
