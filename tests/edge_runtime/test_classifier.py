import csv
import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageFilter
from scipy.special import softmax
from scipy.stats import entropy

from edge_runtime import Classifier, EdgeBayesError, Screener, Segmenter, decision
from edge_runtime.calibration import THRESHOLD_GRID
from edge_runtime.classification import SEVERAL_TYPES
from edge_runtime.image.io import load_photo
from edge_runtime.output.plot import YELLOW
from train.data.synthetic import write_synthetic_types


@pytest.fixture
def given(classifier, lesion):
    """A fit photo's result with these logits for dark, pale and yellow in every sample."""

    def make(logits, site=None):
        real = classifier.predict(lesion, site=site)
        calibration = replace(real.calibration, temperature=1.0)
        return replace(real, logits=np.tile(np.float32(logits), (8, 1)), calibration=calibration)

    return make


def test_a_seed_repeats_and_two_differ(classifier, lesion):
    first, again, other = (classifier.predict(lesion, samples=60, seed=s) for s in (1, 1, 2))
    assert first.probabilities == again.probabilities != other.probabilities
    assert first.samples == 60
    assert len(np.unique(first.logits, axis=0)) > 30


def test_the_statistics_are_the_papers(classifier, lesion):
    result = classifier.predict(lesion)
    samples = softmax(result.logits.astype(float) / classifier.calibration.temperature, axis=1)
    mean = samples.mean(axis=0)
    assert [result.probabilities[label] for label in classifier.labels] == pytest.approx(mean)
    assert result.entropy == pytest.approx(entropy(mean))
    assert result.mutual_information == pytest.approx(entropy(mean) - entropy(samples.T).mean())
    assert (result.samples, result.mutual_information > 0) == (100, True)


@pytest.mark.parametrize("lead", [3, 5000])
def test_a_site_rules_a_label_out_and_says_so(given, lead):
    result = given([0.5, 0, lead], site=" NORTH")
    assert (result.site, result.photo_label, result.label) == ("north", "yellow", "dark")
    assert result.probabilities["yellow"] == 0
    assert sum(result.probabilities.values()) == pytest.approx(1)
    assert ("yellow" in result.label_set, result.confidence < 0.1) == (False, True)
    assert "points to yellow, which is implausible at north" in result.reasons[0]
    assert (result.site_in_doubt, given([lead, 0, 0], "north").site_in_doubt) == (True, False)


def test_a_clear_photo_needs_no_review_and_a_tie_does(given):
    assert (given([20, 0, 0], "north").reasons, given([20, 0, 0]).label_set) == ([], ["dark"])
    tie = given([0, 9, 9.1])
    tie = replace(tie, calibration=replace(tie.calibration, patients=3))
    assert (tie.reasons, tie.label_set) == ([SEVERAL_TYPES], ["yellow", "pale", "dark"])


def test_a_ruined_photo_is_unfit_whatever_its_label(classifier, lesion):
    assert not classifier.predict(lesion).unfit
    seen = classifier.predict(lesion).photo
    for pixels in (seen.square.filter(ImageFilter.GaussianBlur(3)), seen.pixels // 6):
        result = classifier.predict(pixels, site="east")
        assert (result.unfit, result.needs_review, result.confidence) == (True, True, 0)
        assert sorted(result.label_set) == ["dark", "yellow"]


def test_one_pass_always_needs_review(classifier, lesion):
    assert classifier.predict(lesion, samples="single").reasons[0] == decision.APPROXIMATE
    assert classifier.predict(lesion, samples=1).reasons[0] == decision.TOO_FEW_SAMPLES


def test_an_unknown_site_lists_the_known_ones(cli, classifier, types_model, lesion, tmp_path):
    assert classifier.predict(lesion, site=" ").site is None
    with pytest.raises(ValueError, match=r"'west'.* knows east, north, south"):
        classifier.predict(lesion, site="west")
    result = cli("predict", types_model, lesion, "--site", "west", "--out", tmp_path, status=2)
    assert "east, north, south" in result.stderr
    assert not list(tmp_path.iterdir())


def test_each_model_refuses_the_others_file(model, types_model):
    with pytest.raises(EdgeBayesError, match="for classification, not segmentation"):
        Segmenter(types_model)
    with pytest.raises(EdgeBayesError, match="for segmentation, not classification"):
        Classifier(model)


def test_threads_may_share_a_classifier(classifier, types):
    photos = sorted(types.glob("val/images/*"))[:40]
    with ThreadPoolExecutor(4) as pool:
        together = [result.probabilities for result in pool.map(classifier.predict, photos)]
    assert together == [classifier.predict(photo).probabilities for photo in photos]


def test_screening_gives_one_record_and_one_picture(
    cli, model, types_model, segmenter, classifier, lesion, tmp_path
):
    ruled_out = {"yellow": "north", "pale": "east", "dark": "south"}
    site = ruled_out[classifier.predict(lesion).label]
    options = ["--classifier", types_model, "--site", site, "--out", tmp_path, "--json"]
    record = json.loads(cli("predict", model, lesion, *options).stdout)
    outline, kind = segmenter.predict(lesion), classifier.predict(lesion, site=site)
    assert (record["entropy"], record["site"]) == (round(kind.entropy, 6), site)
    assert record["lesion_fraction"] == outline.mask.mean()
    assert record["reasons"] == Screener(segmenter, classifier).predict(lesion, site=site).reasons
    assert record["needs_review"]
    assert [path.name for path in tmp_path.glob("*.jpg")] == [record["heat_map"]]
    with Image.open(tmp_path / record["heat_map"]) as page:
        assert page.getpixel((2, 2)) == pytest.approx(YELLOW, abs=4)


def test_a_classifier_leaves_a_segmenters_results_alone(cli, model, types_model, lesion, tmp_path):
    for path in (model, types_model, types_model):
        printed = cli("predict", path, lesion, "--out", tmp_path).stdout
    assert "synthetic-000.type.jpg" in printed
    assert len((tmp_path / "results.jsonl").read_text().splitlines()) == 2
    assert (tmp_path / "synthetic-000.mask.png").exists()


def test_inspect_and_bench_take_a_classifier(cli, types_model):
    content = json.loads(cli("inspect", types_model, "--json").stdout)
    assert (content["task"], content["plausible"]["north"]) == ("classification", ["dark", "pale"])
    assert content["training"]["prior_weight"] == 1
    assert "north: dark, pale" in cli("inspect", types_model).stdout
    timed = cli("bench", types_model, "--samples", "auto", "--seconds", 0, "--json").stdout
    assert json.loads(timed)["devices"][0]["results"][0]["drawn"] == 100


def test_a_site_that_rules_out_most_of_the_probability_is_doubted(given):
    result = replace(given(np.log([0.36, 0.31, 0.33]), site="north"), plausible=["dark"])
    assert (result.label_set, result.confidence) == (["dark"], pytest.approx(0.36))
    assert "points to yellow" in result.reasons[0]


def test_a_photo_loaded_for_another_model_is_resized(classifier, lesion):
    expected = classifier.predict(lesion).probabilities
    assert classifier.predict(load_photo(lesion, 256)).probabilities == expected


def test_label_sets_cover_new_patients_as_promised_and_no_more(classifier, tmp_path):
    write_synthetic_types(tmp_path, 1600, seed=7)
    with (tmp_path / "labels.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))[::2]  # One photo of each patient.
    results = [(classifier.predict(tmp_path / "images" / r["image"]), r["label"]) for r in rows]
    results = [(result, label) for result, label in results if not result.unfit]
    held_out, new = results[:400], results[400:]
    truths = np.array([result.probabilities[label] for result, label in held_out])
    missed = (truths[:, None] < THRESHOLD_GRID).mean(axis=0).tolist()
    calibration = replace(classifier.calibration, patients=len(held_out), missed_shares=missed)
    top_label_accuracy = np.mean([result.label == label for result, label in new])
    assert 0.7 < top_label_accuracy < 0.92  # So the top label alone cannot keep these promises.
    for coverage in (0.93, 0.97):
        sets = [replace(r, calibration=calibration, coverage=coverage).label_set for r, _ in new]
        covered = np.mean([label in kept for kept, (_, label) in zip(sets, new, strict=True)])
        # Three standard errors, of calibration and test together.
        noise = 3 * np.sqrt(coverage * (1 - coverage) * (1 / len(held_out) + 1 / len(new)))
        assert covered == pytest.approx(coverage, abs=noise)
        assert np.mean([len(kept) for kept in sets]) < 2.2
