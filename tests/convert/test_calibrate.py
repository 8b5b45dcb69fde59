from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit

from convert.calibrate import calibrate, fit_dice_weights, fit_temperature
from convert.held_out import run_held_out
from edge_runtime.calibration import MARGIN_CUTS
from edge_runtime.model_file import read_model
from edge_runtime.sampler import Sampler


def test_the_temperature_undoes_overconfidence():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, 200_000).astype(np.float32)
    truth = (rng.random(logits.shape) < expit(logits)).astype(np.float32)
    assert fit_temperature(expit(1.7 * logits), truth) == pytest.approx(1.7, abs=0.03)


def test_dice_weights_follow_the_data_but_never_turn_against_agreement():
    signs = np.column_stack([np.ones(5000), np.random.default_rng(0).normal(0, 1, (5000, 3))])
    fitted = fit_dice_weights(list(zip(signs, expit(signs @ [0.3, 1.2, -0.2, 0.5]), strict=True)))
    np.testing.assert_allclose(fitted, [0.3, 1.2, 0, 0.5], atol=0.03)


def test_a_patient_counts_once_towards_the_margin(model, photos):
    graph, metadata = read_model(model)
    one_patient = replace(photos, patients=[0] * len(photos.patients))
    sampler = Sampler(graph, metadata.sites)
    fitted = calibrate(sampler, one_patient, run_held_out(sampler, photos.held_out, 4, views=2))
    assert (metadata.calibration.lesion_patients, fitted.lesion_patients) == (12, 1)
    assert fitted.margin_cut(0.9) is None


@pytest.mark.parametrize("count", [9, 30, 200])
def test_the_margin_keeps_its_promise_on_average_without_waste(segmenter, count):
    rng = np.random.default_rng(0)

    def missed(lesions):
        """Lesions whose pixels' logits are spread around a level of their own."""
        logits = np.log((MARGIN_CUTS + 1e-30) / (1 - MARGIN_CUTS))
        return expit(logits - rng.normal(0, 2, (lesions, 1))).mean(axis=0)

    truth, risks = missed(20_000), []
    for _ in range(300):
        fitted = replace(
            segmenter.metadata.calibration, lesion_patients=count, missed_shares=missed(count)
        )
        risks.append(truth[fitted.margin_cut(0.9) == MARGIN_CUTS].item())
    assert 0.1 - 2 / (count + 1) <= np.mean(risks) <= 0.103
