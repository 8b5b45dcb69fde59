"""`samples="auto"` and `samples="single"`, held against very many samples."""

from pathlib import Path

import numpy as np
import pytest

from edge_runtime import EdgeBayesError, Segmenter, decision
from edge_runtime.model_file import read_model
from edge_runtime.sampling import adaptive
from edge_runtime.sampling.estimate import estimate_maps
from edge_runtime.sampling.interpreter import Sampler

PHOTOS = 60


@pytest.fixture(scope="module")
def references(segmenter, pixels):
    return [segmenter.predict(photo, samples=1000, seed=1).monte_carlo for photo in pixels[:PHOTOS]]


def error(results, references, name):
    ours, theirs = (
        [getattr(each, name) for each in monte_carlo] for monte_carlo in (results, references)
    )
    return np.linalg.norm(np.subtract(ours, theirs)) / np.linalg.norm(theirs)


def test_auto_is_the_default_and_its_mean_beats_as_many_independent_samples(
    segmenter, pixels, references
):
    auto = [segmenter.predict(photo).monte_carlo for photo in pixels[:PHOTOS]]
    counts = [monte_carlo.count for monte_carlo in auto]
    plain = [
        segmenter.predict(x, samples=n).monte_carlo for x, n in zip(pixels, counts, strict=False)
    ]
    assert np.median(counts) == 24
    assert [len(monte_carlo.sample_masks) for monte_carlo in auto] == counts
    assert error(auto, references, "mean") < 0.6 * error(plain, references, "mean")
    assert error(auto, references, "deviation") < 1.1 * error(plain, references, "deviation")


def test_auto_repeats_for_a_seed(segmenter, photo):
    first, again, other = (segmenter.predict(photo, seed=seed).deviation for seed in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize(
    "clearance, loose_share, count", [(1, 1, 24), (0.0035, 1, 48), (1, -1, 48)]
)
def test_auto_goes_on_while_the_decision_or_the_outline_is_open(
    model, pixels, monkeypatch, clearance, loose_share, count
):
    graph, metadata = read_model(model)
    monkeypatch.setattr(adaptive, "LOOSE_SHARE", loose_share)
    sampler = Sampler(graph, metadata.dropout_layers)
    monte_carlo = adaptive.sample_adaptively(
        sampler, pixels[0], 0, flips=2, clearance=lambda _: clearance
    )
    assert monte_carlo.count == count


def test_the_student_predicts_where_and_how_much_samples_vary(segmenter, pixels, references):
    single = [segmenter.predict(photo, samples="single").monte_carlo for photo in pixels[:PHOTOS]]
    plain = [segmenter.predict_without_dropout(photo).monte_carlo for photo in pixels[:PHOTOS]]
    ours, sampled = (np.ravel([each.deviation for each in run]) for run in (single, references))
    assert error(single, references, "deviation") < 0.6
    assert np.corrcoef(ours, sampled)[0, 1] > 0.75
    assert ours.mean() == pytest.approx(sampled.mean(), rel=0.2)
    assert error(single, references, "mean") < 1.15 * error(plain, references, "mean")


def test_a_single_pass_says_that_it_approximates_and_promises_nothing(segmenter, photo):
    result = segmenter.predict(photo, samples="single")
    assert (result.approximate, result.samples) == (True, 1)
    assert (result.reasons, result.safety_mask) == ([decision.APPROXIMATE], None)
    low, high = result.lesions[0].area_interval
    assert low < result.lesions[0].area < high
    assert not segmenter.predict(photo).approximate
    assert segmenter.predict(result.photo.pixels // 9, samples="single").unfit


def test_a_model_without_a_student_says_what_to_do(cli, photo, tmp_path):
    model = Path(__file__).parents[2] / "formats/v1/model.tflite"
    with pytest.raises(EdgeBayesError, match=r"model\.tflite: has no student.*convert"):
        Segmenter(model).predict(photo, samples="single")
    done = cli("predict", model, photo.parent, "--out", tmp_path, "--samples", "single", status=1)
    assert len(done.stderr.splitlines()) == 1


@pytest.mark.parametrize("centre", [-7, -3, 0, 2, 7])
def test_the_estimate_is_unbiased_for_sure_and_for_uncertain_pixels(model, centre):
    graph, metadata = read_model(model)
    sampler, rng = Sampler(graph, metadata.dropout_layers), np.random.default_rng(0)
    logits = rng.normal([[[[centre]]], [[[centre + 0.5]]]], 0.6, (2, 12, 50, 50))
    quantized = np.rint(logits / sampler.scale + sampler.zero_point).clip(-128, 127).astype(np.int8)
    mean, deviation = estimate_maps(sampler, quantized)
    values = sampler.probability(quantized)
    assert mean.mean() == pytest.approx(values.mean(), rel=0.05)
    assert deviation.mean() == pytest.approx(values.std(), rel=0.15)
