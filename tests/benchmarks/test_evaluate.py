import csv
import json
import re
import shutil

import numpy as np
import pytest

from benchmarks.evaluation.overlap import Overlap
from edge_runtime.data.dataset import list_examples

NAMES = ["=SUM(1,2)", "<img src=x onerror=alert(1)>"]


@pytest.fixture(scope="module")
def evaluated(cli, model, data, tmp_path_factory):
    folder = shutil.copytree(data / "val", tmp_path_factory.mktemp("evaluated") / "data")
    for example, name in zip(list_examples(folder), NAMES, strict=False):
        for path in (example.photo, folder / f"masks/{example.name}.png"):
            path.rename(path.with_stem(name))
    printed = cli("evaluate", model, folder, "--out", folder.parent, "--json").stdout
    return folder, json.loads(printed, parse_constant=pytest.fail)


def test_the_summary_matches_a_direct_count(evaluated, segmenter):
    folder, summary = evaluated
    overlap, held = Overlap(), []
    for example in list_examples(folder):
        result = segmenter.predict(example.photo)
        truth = example.truth(result.photo.size).lesion
        overlap.add(result.mask, truth)
        held += [result.safety_mask[truth].mean()] if truth.any() else []
    assert summary == json.loads((folder.parent / "evaluation.json").read_text())
    assert (summary["photos"], summary["healthy_photos"]) == (10, 2)
    pooled = summary["sampled"]["all"]["pooled_dice"]
    assert 0.7 < pooled["low"] < pooled["value"] < pooled["high"]
    assert pooled["value"] == pytest.approx(overlap.dice, abs=1e-5)
    assert summary["margin"]["recall"]["value"] == pytest.approx(np.mean(held), abs=1e-5)
    assert summary["review"]["unfit_when_darkened"]["value"] == 1
    assert summary["free"]["near_lesion"]["entropy"]["error_auroc"]["value"] > 0.6


def test_names_stay_text_and_the_page_stands_alone(evaluated):
    out = evaluated[0].parent
    page = (out / "report.html").read_text()
    assert "&lt;img src=x" in page
    assert {url[:11] for url in re.findall(r'(?:src|href)="([^"]*)', page)} == {"data:image/"}
    assert "trained on synthetic photos" in page
    with (out / "photos.csv").open(encoding="utf-8-sig") as file:
        assert "'=SUM(1,2).jpg" in [row["photo"] for row in csv.DictReader(file)]


def test_one_healthy_photo_leaves_measures_undefined_and_not_nan(cli, model, data, tmp_path):
    for part, name in (("images", "synthetic-004.jpg"), ("masks", "synthetic-004.png")):
        (tmp_path / part).mkdir()
        shutil.copy(data / "val" / part / name, tmp_path / part)
    printed = cli("evaluate", model, tmp_path, "--out", tmp_path / "out", "--json").stdout
    photos = json.loads(printed, parse_constant=pytest.fail)["sampled"]["photos"]
    assert (photos["dice"]["value"], photos["false_alarms"]["value"]) == (1, 0)
    assert photos["sensitivity"]["value"] is photos["dice"]["low"] is None


def test_a_run_folder_scores_like_its_int8_file(cli, evaluated, run_folder, data, tmp_path):
    summary = json.loads(cli("evaluate", run_folder, data, "--out", tmp_path, "--json").stdout)
    exact, int8 = (s["sampled"]["all"]["pooled_dice"]["value"] for s in (summary, evaluated[1]))
    assert exact == pytest.approx(int8, abs=0.01)


def test_copies_and_patients_from_training_are_counted(cli, model, data, tmp_path):
    folder = shutil.copytree(data, tmp_path / "data")
    for name in ("a", "b"):
        shutil.copy(folder / "train/images/synthetic-050.jpg", folder / f"val/images/{name}.jpg")
        shutil.copy(folder / "train/masks/synthetic-050.png", folder / f"val/masks/{name}.png")
    (folder / "Groups.csv").write_text("image,group\ntrain/synthetic-001,p\nval/synthetic-002,p")
    result = cli("evaluate", model, folder, "--out", tmp_path, "--json", "--samples", 4)
    summary = json.loads(result.stdout)
    assert (summary["photos"], summary["patients"], summary["shared_with_training"]) == (12, 11, 3)
    assert "too good" in result.stderr


def test_all_unreadable_files_are_listed_before_any_scoring(cli, model, data, tmp_path):
    folder = shutil.copytree(data / "val", tmp_path / "data")
    for index in (3, 8):
        (folder / f"images/synthetic-00{index}.jpg").write_text("no")
    result = cli("evaluate", model, folder, "--out", tmp_path / "out", status=1)
    assert result.stderr.count("not a JPEG") == 2
    assert not (tmp_path / "out").exists()
