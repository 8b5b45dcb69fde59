"""The intervals against SciPy, and against the share of simulated studies that they cover."""

import numpy as np
import pytest
from scipy import stats

from benchmarks.evaluation.intervals import Patients, mean_rate, measures_as_json


def singles(count):
    return Patients(np.arange(count), np.ones((1, count), np.uint8))


@pytest.mark.parametrize(
    "hits, total", [(0, 1), (1, 1), (0, 37), (6, 37), (36, 37), (37, 37), (1, 5000), (4990, 5000)]
)
def test_a_rate_has_scipys_exact_interval_and_its_counts(hits, total):
    rate = measures_as_json({"rate": singles(total).rate(np.arange(total) < hits)})["rate"]
    low, high = stats.binomtest(hits, total).proportion_ci()
    expected = {"value": hits / total, "low": low, "high": high, "count": hits, "total": total}
    assert rate == pytest.approx(expected, abs=2e-6)


def test_more_photos_of_the_same_patients_do_not_narrow_a_rate():
    hits = np.arange(10) < 3
    repeated = Patients.resample(np.arange(10).repeat(12), seed=0).rate(hits.repeat(12))
    assert repeated == pytest.approx((*singles(10).rate(hits)[:3], 36, 120))


def test_unequal_patients_count_as_kishs_effective_number():
    rate = Patients.resample(list("aaaabcd"), seed=0).rate(np.arange(7) == 6)
    trials = 49 / 19
    hits, misses = trials / 7, 6 * trials / 7
    expected = stats.beta.ppf(0.025, hits, misses + 1), stats.beta.ppf(0.975, hits + 1, misses)
    assert (rate.low, rate.high) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("truth", [0.02, 0.3, 0.97])
def test_rates_cover_the_truth_when_a_patients_photos_agree(truth):
    rng, sizes = np.random.default_rng(0), [12] * 4 + [1] * 16
    patients = Patients.resample(np.arange(20).repeat(sizes), seed=0)
    rates = [patients.rate((rng.random(20) < truth).repeat(sizes)) for _ in range(200)]
    assert np.mean([rate.low <= truth <= rate.high for rate in rates]) >= 0.95


def test_a_mean_of_rates_is_as_unsure_as_its_rarest_label():
    rate = mean_rate([singles(count).rate(np.ones(count, bool)) for count in (2, 500)])
    assert (rate.value, rate.high) == (1, 1)
    assert rate.low == pytest.approx((1 + 0.025**0.5) / 2, abs=1e-3)


def test_each_patient_can_count_once():
    patients, hits = Patients.resample(list("aaabc"), seed=0), np.array([0, 0, 0, 1, 1])
    assert patients.rate_by_patient(hits) == singles(3).rate(hits[2:])
    assert patients.mean_by_patient(hits, np.arange(5) < 4)[0] == pytest.approx(0.5)


def test_the_bootstrap_draws_whole_patients():
    values = np.random.default_rng(0).normal(0, 1, 100)
    patients = Patients.resample([*np.arange(100).repeat(4)[:-4], *"abcd"], seed=0)
    assert patients.count == 103
    np.testing.assert_array_equal(patients.weights[:, 0], patients.weights[:, 3])
    means = patients.mean(values.repeat(4))
    assert means[0] == pytest.approx(values.mean())
    assert means[1:].std() == pytest.approx(stats.sem(values), rel=0.15)


def test_resamples_that_all_agree_give_no_interval():
    mean = Patients.resample("abc", seed=0).mean(np.array([0.3, 0.5, 0.9]), np.arange(3) == 1)
    assert measures_as_json({"mean": mean})["mean"] == {"value": 0.5, "low": None, "high": None}
