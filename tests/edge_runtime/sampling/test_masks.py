import numpy as np
import pytest

from edge_runtime.sampling.masks import DropoutLayer, balanced_count, draw_masks, draw_stratified


def stacked(dropout_layers, samples, seed):
    return [
        np.stack(dropout)
        for dropout in zip(*draw_masks(dropout_layers, samples, seed), strict=True)
    ]


@pytest.mark.parametrize("rate", [0.1, 0.2, 0.5, 0.9])
def test_masks_drop_at_the_rate_and_independently(rate):
    first, second = stacked(
        [DropoutLayer(name, rate, (1, 1, 1, 37)) for name in "ab"], 4000, seed=3
    )
    assert first.shape == (4000, 1, 1, 1, 37)
    assert 1 - first.mean() == pytest.approx(rate, abs=0.005)
    for a, b in ((first, second), (first[1:], first[:-1]), (first[..., 1:], first[..., :-1])):
        assert abs(np.corrcoef(a.ravel(), b.ravel())[0, 1]) < 0.01


def test_a_longer_run_starts_with_the_same_masks():
    dropout_layers = [DropoutLayer("a", 0.5, (1, 30, 30, 9)), DropoutLayer("b", 0.2, (1, 1, 1, 5))]
    for short, long in zip(
        stacked(dropout_layers, 11, 0), stacked(dropout_layers, 40, 0), strict=True
    ):
        np.testing.assert_array_equal(short, long[:11])


@pytest.mark.parametrize("rate, count", [(1 / 6, 12), (0.2, 10), (0.5, 12)])
def test_stratified_masks_drop_each_channel_in_exactly_its_share(rate, count):
    dropout_layers = [DropoutLayer("a", rate, (1, 1, 1, 300))]
    assert balanced_count(dropout_layers, 12) == count
    kept = np.stack(
        [masks[0] for masks in draw_stratified(dropout_layers, count, np.random.PCG64(0))]
    )
    assert ((~kept).sum(axis=0) == round(rate * count)).all()
    np.testing.assert_allclose(kept.mean(axis=(1, 2, 3, 4)), 1 - rate, atol=0.1)


@pytest.mark.parametrize("shape", [(1, 1, 1, 5000), (1, 64, 64, 8)])
def test_stratified_masks_keep_any_rate_on_average(shape):
    drawn = list(draw_stratified([DropoutLayer("a", 0.33, shape)], 7, np.random.PCG64(0)))
    assert np.shape(drawn) == (7, 1, *shape)
    assert np.mean(drawn) == pytest.approx(0.67, abs=0.004)
