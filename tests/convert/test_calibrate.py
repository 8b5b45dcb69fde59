from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, softmax

from convert.calibration.classification import fit_label_temperature, missed_shares
from convert.calibration.held_out import run_held_out
from convert.calibration.segmentation import calibrate, fit_dice_weights, fit_temperature
from edge_runtime.calibration import THRESHOLD_GRID
from edge_runtime.model_file import read_model
from edge_runtime.sampling.interpreter import Sampler


def test_the_temperature_undoes_overconfidence():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, 200_000).astype(np.float32)
    truth = (rng.random(logits.shape) < expit(logits)).astype(np.float32)
    assert fit_temperature(expit(1.7 * logits), truth) == pytest.approx(1.7, abs=0.03)


def test_dice_weights_follow_the_data_but_never_turn_against_agreement():
    confidence_features = np.column_stack(
        [np.ones(5000), np.random.default_rng(0).normal(0, 1, (5000, 3))]
    )
    fitted = fit_dice_weights(
        list(
            zip(
                confidence_features, expit(confidence_features @ [0.3, 1.2, -0.2, 0.5]), strict=True
            )
        )
    )
    np.testing.assert_allclose(fitted, [0.3, 1.2, 0, 0.5], atol=0.03)


def test_a_patient_counts_once_towards_the_margin(model, photos):
    graph, metadata = read_model(model)
    one_patient = replace(photos, patients=[0] * len(photos.patients))
    sampler = Sampler(graph, metadata.dropout_layers)
    fitted = calibrate(sampler, one_patient, run_held_out(sampler, photos.held_out, 4, flips=2))
    assert (metadata.calibration.patients, fitted.patients) == (12, 1)
    assert fitted.conformal_threshold(0.9) is None


@pytest.mark.parametrize("count", [9, 30, 200])
def test_the_margin_keeps_its_promise_on_average_without_waste(segmenter, count):
    rng = np.random.default_rng(0)

    def missed(lesions):
        """Lesions whose pixels' logits are spread around a level of their own."""
        logits = np.log((THRESHOLD_GRID + 1e-30) / (1 - THRESHOLD_GRID))
        return expit(logits - rng.normal(0, 2, (lesions, 1))).mean(axis=0)

    truth, risks = missed(20_000), []
    for _ in range(300):
        fitted = replace(
            segmenter.metadata.calibration, patients=count, missed_shares=missed(count)
        )
        risks.append(truth[fitted.conformal_threshold(0.9) == THRESHOLD_GRID].item())
    assert 0.1 - 2 / (count + 1) <= np.mean(risks) <= 0.103


def test_the_label_temperature_undoes_overconfidence():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, (20_000, 4))
    classes = rng.multinomial(1, softmax(logits, axis=1)).argmax(axis=1)
    assert fit_label_temperature(2.5 * logits[:, None], classes) == pytest.approx(2.5, abs=0.06)


@pytest.mark.parametrize("hard_photos, easy_photos", [(3, 1), (1, 3)])
def test_the_label_set_keeps_its_promise_by_photo_and_by_patient(
    classifier, hard_photos, easy_photos
):
    rng = np.random.default_rng(0)

    def patients(count):
        hard = rng.random(count) < 0.3
        return expit(rng.normal(np.where(hard, -1, 3))), np.where(hard, hard_photos, easy_photos)

    (truths, sizes), coverages = patients(50_000), []
    for _ in range(100):
        own, photos = patients(100)
        missed = missed_shares(own.repeat(photos), np.arange(100).repeat(photos))
        fitted = replace(classifier.calibration, patients=100, missed_shares=missed)
        covered = truths >= fitted.set_threshold(0.9)
        coverages.append([covered.mean(), np.average(covered, weights=sizes)])
    assert 0.9 <= np.mean(coverages, axis=0).min() < 0.925
