import weakref

import numpy as np
import pytest
from scipy.special import expit

from edge_runtime.sampling.moments import moments, sigmoid


@pytest.mark.parametrize("count", [1, 2, 128, 129, 5000])
@pytest.mark.parametrize("low, high", [(0, 1), (0.9999, 1)])
def test_moments_equal_numpy_even_for_a_tiny_spread(count, low, high):
    maps = np.random.default_rng(0).uniform(low, high, (count, 4, 5)).astype(np.float32)
    mean, deviation, drawn = moments(maps.copy())
    assert drawn == count
    np.testing.assert_allclose(mean, maps.mean(axis=0, dtype=float), atol=1e-6)
    np.testing.assert_allclose(deviation, maps.std(axis=0, dtype=float), rtol=1e-4)


def test_maps_are_let_go_as_they_stream():
    seen = []

    def maps():
        for _ in range(300):
            assert sum(reference() is not None for reference in seen) <= 2
            values = np.ones((2, 2), np.float32)
            seen.append(weakref.ref(values))
            yield values

    assert moments(maps())[2] == 300


@pytest.mark.filterwarnings("error")
def test_sigmoid_does_not_overflow():
    logits = np.array([-1e4, -3, 0, 3, 1e4], np.float32)
    np.testing.assert_allclose(sigmoid(logits), expit(logits), atol=1e-7)
