from types import SimpleNamespace

import numpy as np
import pytest

from convert.calibration.classification import missed_shares
from edge_runtime import EdgeBayesError
from edge_runtime.calibration import LabelCalibration
from train.data.split import hold_out

SIZES = np.array([12] * 12 + [1] * 48)  # A fifth of the patients are hard, with 12 photos each.
PATIENTS = np.repeat(np.arange(60), SIZES)
EVERY = np.arange(len(PATIENTS))


def photo_set(groups=PATIENTS, classes=None, task="classification"):
    classes = np.zeros_like(groups) if classes is None else classes
    return SimpleNamespace(folder="DATA", task=task, groups=groups, classes=classes)


def true_probabilities(rng):
    """Return what a model gives each photo's true label. One patient's photos are alike."""
    by_patient = rng.normal(np.where(SIZES > 1, -1.5, 2), 1)
    return 1 / (1 + np.exp(-rng.normal(by_patient[PATIENTS], 0.3)))


def coverage(share):
    """Return the mean coverage of 90% label sets on new patients: by patient, and by photo."""
    rng, results = np.random.default_rng(0), []
    for seed in range(600):
        held = hold_out(photo_set(), EVERY, seed, share)
        calibration = SimpleNamespace(
            patients=len(set(PATIENTS[held])),
            missed_shares=missed_shares(true_probabilities(rng)[held], PATIENTS[held]),
        )
        covered = true_probabilities(rng) >= LabelCalibration.conformal_threshold(calibration, 0.9)
        results.append([np.average(covered, weights=1 / SIZES[PATIENTS]), covered.mean()])
    return np.mean(results, axis=0)


def test_a_patients_chance_does_not_depend_on_their_number_of_photos():
    chosen = np.stack([hold_out(photo_set(), EVERY, seed) for seed in range(600)])
    assert {len(set(PATIENTS[row])) for row in chosen} == {9}
    assert all(set(PATIENTS[row]).isdisjoint(PATIENTS[~row]) for row in chosen)
    hard = SIZES[PATIENTS] > 1
    np.testing.assert_allclose([chosen[:, hard].mean(), chosen[:, ~hard].mean()], 0.15, atol=0.01)


def test_label_sets_keep_their_promise_by_patient_when_hard_patients_have_more_photos():
    by_patient, by_photo = coverage(None)
    assert 0.9 <= by_patient < 0.97
    # Less holds by photo, since nine patients sometimes include no hard one.
    assert by_photo > 0.7


def test_a_stated_share_holds_for_each_label_and_lifts_the_cap():
    groups = np.arange(8000)
    photos = photo_set(groups, (groups < 800).astype(int))
    assert np.bincount(photos.classes[hold_out(photos, groups, 0)]).tolist() == [900, 100]
    assert np.bincount(photos.classes[hold_out(photos, groups, 0, 0.25)]).tolist() == [1800, 200]
    with pytest.raises(ValueError, match="between 0 and 1"):
        hold_out(photos, groups, 0, 1.0)


@pytest.mark.parametrize("share", [0.01, 0.99])
def test_each_label_stays_on_both_sides_at_any_share(share):
    photos = photo_set(np.arange(7), np.array([0, 0, 0, 0, 1, 1, 2]))
    held = hold_out(photos, np.arange(7), 0, share)
    assert (set(photos.classes[held]), set(photos.classes[~held])) == ({0, 1}, {0, 1, 2})


def test_one_barred_photo_keeps_its_whole_patient_in_training():
    barred = np.isin(EVERY, np.arange(0, 144, 12))
    for seed in range(20):
        held = hold_out(photo_set(), EVERY[1:], seed, barred=barred)
        assert (held.sum(), PATIENTS[1:][held].min() >= 12) == (9, True)
    with pytest.raises(EdgeBayesError, match="the earlier run did not learn from"):
        hold_out(photo_set(), EVERY, 0, barred=EVERY >= 0)


def test_a_segmenter_needs_lesions_on_both_sides():
    photos = photo_set(np.arange(40), np.minimum(np.arange(40), 1), "segmentation")
    with pytest.raises(EdgeBayesError, match="lesions from at least two patients"):
        hold_out(photos, np.arange(40), 0)
