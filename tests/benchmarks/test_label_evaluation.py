import json
import shutil

import numpy as np
import pytest
from scipy.special import softmax
from sklearn import metrics

import edgebayes
from benchmarks.evaluation.intervals import Patients
from benchmarks.evaluation.label_measures import confusion, label_measures
from edge_runtime.data.tables import read_table
from train.data.synthetic import write_synthetic_types


def test_the_measures_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    classes = rng.choice(3, 400, p=[0.7, 0.2, 0.1])
    probabilities = softmax(rng.normal(0, 1, (400, 3)) + 2 * np.eye(3)[classes], axis=1)
    ours = label_measures(probabilities, classes, Patients.resample(range(400), seed=0))
    predicted, shares = probabilities.argmax(axis=1), np.bincount(classes) / len(classes)
    brier, reference = (
        metrics.brier_score_loss(classes, each)
        for each in (probabilities, np.tile(shares, (len(classes), 1)))
    )
    top = probabilities.max(axis=1)
    gaps = np.bincount((top * 15).astype(int), top - (predicted == classes))
    assert {name: values[0] for name, values in ours.items()} == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(classes, predicted),
            "balanced_accuracy": metrics.balanced_accuracy_score(classes, predicted),
            "auroc": metrics.roc_auc_score(classes, probabilities, multi_class="ovr"),
            "scaled_brier": 1 - brier / reference,
            "calibration_error": np.abs(gaps).sum() / len(classes),
        }
    )
    assert confusion(predicted, classes, 3) == metrics.confusion_matrix(classes, predicted).tolist()


def test_a_classifier_is_scored_overall_and_by_site(cli, types_model, types, tmp_path):
    summary = json.loads(cli("evaluate", types_model, types, "--out", tmp_path, "--json").stdout)
    assert (summary["photos"], summary["patients"], summary["shared_with_training"]) == (120, 60, 0)
    sets = read_table(tmp_path / "photos.csv", ["true_label", "label_set"])
    covered = np.mean([true in labels.split("; ") for _, (true, labels) in sets])
    assert summary["label_set"]["coverage"]["value"] == pytest.approx(covered, abs=1e-5)
    assert summary["review"]["unfit_when_blank"]["value"] == 1
    assert sum(part["photos"] for part in summary["by_site"].values()) == 120
    rows = [row for _, row in read_table(tmp_path / "photos.csv", ["true_label", "photo_label"])]
    assert np.trace(summary["confusion"]) == sum(true == named for true, named in rows)
    page = (tmp_path / "report.html").read_text()
    assert (page.count("<svg"), "Site: north" in page) == (8, True)


@pytest.fixture(scope="module")
def new_patients(tmp_path_factory):
    """Enough of them to measure a rate within about three points."""
    folder = tmp_path_factory.mktemp("new-patients")
    write_synthetic_types(folder, 600, seed=2)
    return folder


def test_the_classifier_is_accurate_on_new_patients(thin_backbone, new_patients, tmp_path):
    """The shared model's 23 held-out patients are too few to choose a good checkpoint reliably."""
    write_synthetic_types(tmp_path / "data", 1500, seed=0)
    with thin_backbone():
        run = edgebayes.train(
            tmp_path / "data", tmp_path / "run", size=64, epochs=12, from_scratch=True
        )
    model = edgebayes.convert(run, tmp_path / "types.tflite")
    summary = edgebayes.evaluate(model, new_patients, out=tmp_path / "report", samples=25).summary
    assert summary["network"]["accuracy"]["value"] > 0.8
    assert summary["network"]["auroc"]["value"] > 0.9


def test_label_sets_cover_new_patients_as_promised(types_run, new_patients, tmp_path):
    """A run holds out 22 patients, whose luck hides a fault, so this calibrates on 300."""
    for split, count, seed in (("train", 60, 3), ("val", 600, 4)):
        write_synthetic_types(tmp_path / "calibration" / split, count, seed)
    model = edgebayes.convert(
        types_run / "model.keras",
        out=tmp_path / "model.tflite",
        data=tmp_path / "calibration",
        precision="float32",
        size=64,
    )
    summary = edgebayes.evaluate(model, new_patients, out=tmp_path, coverage=0.95).summary
    sets = summary["label_set"]
    assert sets["coverage_by_patient"]["value"] == pytest.approx(0.95, abs=0.035)
    # Neither the top label alone nor all the labels would pass.
    assert summary["network"]["accuracy"]["value"] < 0.91
    assert sets["size"]["value"] < 2


def test_one_picture_with_two_labels_is_refused(types_model, lesion, tmp_path):
    for label in ("dark", "pale"):
        (tmp_path / "data" / label).mkdir(parents=True)
        shutil.copy(lesion, tmp_path / "data" / label)
    with pytest.raises(edgebayes.EdgeBayesError, match="but its exact copy"):
        edgebayes.evaluate(types_model, tmp_path / "data", out=tmp_path / "out")


def test_implausible_predictions_are_counted_before_the_site_is_applied(
    cli, types_model, types, tmp_path
):
    data = shutil.copytree(types / "val", tmp_path / "data")
    text = (data / "labels.csv").read_text().replace("east", "north")
    (data / "labels.csv").write_text(text.replace("south", "<i>lip"))
    summary = json.loads(cli("evaluate", types_model, data, "--out", tmp_path, "--json").stdout)
    rows = [row for _, row in read_table(tmp_path / "photos.csv", ["site", "photo_label", "label"])]
    ruled_out = [label for *seen, label in rows if seen == ["north", "yellow"]]
    assert summary["network"]["implausible"] == len(ruled_out) > 5
    assert "yellow" not in ruled_out
    assert summary["unknown_sites"] == ["<i>lip"]
    assert "<i>" not in (tmp_path / "report.html").read_text()

    (data / "labels.csv").write_text(text.replace("pale", "blue"))
    assert (
        "no label 'blue'" in cli("evaluate", types_model, data, "--out", tmp_path, status=1).stderr
    )
