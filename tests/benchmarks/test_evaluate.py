import csv
import json
import os
import re
import shutil

import numpy as np
import pytest
from PIL import Image, ImageOps
from sklearn.metrics import f1_score, roc_auc_score

import edgebayes
from benchmarks.evaluation.overlap import Overlap
from edge_runtime.data.dataset import read_dataset

NAMES = ["=SUM(1,2)", "<img src=x onerror=alert(1)>"]


@pytest.fixture(scope="module")
def evaluated(cli, model, data, tmp_path_factory):
    folder = shutil.copytree(data / "val", tmp_path_factory.mktemp("evaluated") / "data")
    for example, name in zip(read_dataset(folder).split().examples, NAMES, strict=False):
        for path in (example.photo, folder / f"masks/{example.name}.png"):
            path.rename(path.with_stem(name))
    printed = cli("evaluate", model, folder, "--out", folder.parent, "--json").stdout
    return folder, json.loads(printed, parse_constant=pytest.fail)


def test_the_summary_matches_a_direct_count(evaluated, segmenter):
    folder, summary = evaluated
    overlap, held, dices, tops, lesions = Overlap(), [], [], [], []
    for example in read_dataset(folder).split().examples:
        result = segmenter.predict(example.photo)
        truth = example.truth(result.photo.size).lesion
        overlap.add(result.mask, truth)
        tops.append(result.mean.max())
        lesions.append(truth.any())
        if truth.any():
            held.append(result.safety_mask[truth].mean())
            dices.append(f1_score(truth.ravel(), result.mask.ravel()))
    photos = summary["sampled"]["photos"]
    assert photos["lesion_dice"]["value"] == pytest.approx(np.mean(dices), abs=1e-5)
    assert photos["lesion_auroc"]["value"] == pytest.approx(roc_auc_score(lesions, tops), abs=1e-5)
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
    page = (tmp_path / "out/report.html").read_text()
    assert re.search(r"0.0% to 97.5%</small>\s*<small>\(0 of 1\)", page)
    assert not re.search(r"<small>(\S+) to \1</small>", page)


def test_a_run_folder_scores_like_its_int8_file(cli, evaluated, run_folder, data, tmp_path):
    summary = json.loads(cli("evaluate", run_folder, data, "--out", tmp_path, "--json").stdout)
    exact, int8 = (s["sampled"]["all"]["pooled_dice"]["value"] for s in (summary, evaluated[1]))
    assert exact == pytest.approx(int8, abs=0.01)


def test_no_output_holds_an_absolute_path(evaluated, model):
    folder, summary = evaluated
    assert (summary["model"], summary["data"]) == (model.name, "data")
    for name in ("evaluation.json", "photos.csv", "report.html"):
        assert folder.parent.name not in (folder.parent / name).read_text()


def test_what_transparency_hides_leaves_no_trace(model, data, tmp_path):
    pages = []
    for hidden in (0, 255):
        folder = tmp_path / str(hidden) / "data"
        for part in ("images", "masks"):
            (folder / part).mkdir(parents=True)
        pixels = np.array(Image.open(data / "val/images/synthetic-000.jpg").convert("RGBA"))
        pixels[:20] = hidden, 0, hidden, 0
        Image.fromarray(pixels).save(folder / "images/a.png")
        shutil.copy(data / "val/masks/synthetic-000.png", folder / "masks/a.png")
        pages.append(edgebayes.evaluate(model, folder, out=folder.parent).report.read_text())
    assert hash(pages[0]) == hash(pages[1])


def test_python_prints_nothing_checks_its_options_and_keeps_an_edited_report(
    model, data, tmp_path, capsys
):
    result = edgebayes.evaluate(str(model), str(data), out=str(tmp_path), samples=2)
    assert capsys.readouterr().out == ""
    assert (result.summary["data"], os.fspath(result)) == (f"{data.name}/val", str(tmp_path))
    assert repr(result).startswith("<Evaluation of mobile.tflite: 10 photos")
    for bad in ({"samples": 0}, {"seed": -1}, {"recall": 1}, {"coverage": 0}, {"threads": 0}):
        with pytest.raises(ValueError, match=f"{next(iter(bad))} must be"):
            edgebayes.evaluate(model, data, out=tmp_path, **bad)
    (tmp_path / "photos.csv").write_text("my notes")
    with pytest.raises(edgebayes.EdgeBayesError, match="edited since"):
        edgebayes.evaluate(model, data, out=tmp_path)
    assert (tmp_path / "photos.csv").read_text() == "my notes"


def test_unused_files_are_named_and_inverted_masks_are_refused(cli, model, data, tmp_path):
    folder = shutil.copytree(data / "val", tmp_path / "data")
    (folder / "consent.pdf").write_text("")
    command = ["evaluate", model, folder, "--out", tmp_path / "out", "--samples", 2]
    assert re.search("Not used: .*consent.pdf", cli(*command).stderr)
    for path in (folder / "masks").iterdir():
        ImageOps.invert(Image.open(path).convert("L")).save(path)
    assert "masks look inverted" in cli(*command, status=1).stderr


def test_all_unreadable_files_are_listed_before_any_scoring(cli, model, data, tmp_path):
    folder = shutil.copytree(data / "val", tmp_path / "data")
    for index in (3, 8):
        (folder / f"images/synthetic-00{index}.jpg").write_text("no")
    result = cli("evaluate", model, folder, "--out", tmp_path / "out", status=1)
    assert result.stderr.count("not a JPEG") == 2
    assert not (tmp_path / "out").exists()


def test_a_photo_with_a_lesion_and_its_healthy_copy_are_refused(model, data, tmp_path):
    folder = shutil.copytree(data / "val", tmp_path / "photos")
    mask = next(path for path in (folder / "masks").iterdir() if Image.open(path).getbbox())
    shutil.copy(folder / f"images/{mask.stem}.jpg", folder / "images/copy.jpg")
    with pytest.raises(edgebayes.EdgeBayesError, match="but its exact copy"):
        edgebayes.evaluate(model, folder, out=tmp_path / "report", unannotated_healthy=True)
