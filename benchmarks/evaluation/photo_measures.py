"""Measures over whole photos. `weights` (R, N) says how often each resample holds each photo."""

import numpy as np

from benchmarks.evaluation.pixel_measures import Array, ratio

POOR_DICE = 0.5
DOUBTED_SHARE = 0.2


def mean(values: np.ndarray, weights: Array, among: np.ndarray | None = None) -> Array:
    chosen = weights if among is None else weights * among
    return ratio(chosen @ np.nan_to_num(values.astype(float)), chosen.sum(-1))


def ranking_measures(confidence: Array, dice: Array, weights: Array) -> dict[str, Array]:
    """How well `confidence` orders the photos by their true Dice."""
    resamples = (np.repeat(np.arange(len(dice)), row.astype(int)) for row in weights)
    values = np.array([_ranking(confidence[chosen], dice[chosen]) for chosen in resamples])
    return dict(zip(("spearman", "aurc", "poor_in_least_confident_fifth"), values.T, strict=True))


def risk_curve(confidence: Array, dice: Array) -> Array:
    """One minus the mean Dice of the 1, 2, ... N most confident photos."""
    return 1 - _by_falling(confidence, dice).cumsum() / np.arange(1, len(dice) + 1)


def _ranking(confidence: Array, dice: Array) -> tuple[float, float, float]:
    a, b = (_ranks(values) - (len(dice) - 1) / 2 for values in (confidence, dice))
    poor = _by_falling(-confidence, (dice < POOR_DICE).astype(float))
    return (
        float(ratio(a @ b, np.sqrt((a @ a) * (b @ b)))),
        float(risk_curve(confidence, dice).mean()),
        float(ratio(poor[: round(DOUBTED_SHARE * len(dice))].sum(), poor.sum())),
    )


def _by_falling(keys: Array, values: Array) -> Array:
    """`values` from the highest key down. Equal keys share their mean, so order cannot matter."""
    _, group, count = np.unique(-keys, return_inverse=True, return_counts=True)
    return np.repeat(np.bincount(group, values) / count, count)


def _ranks(values: Array) -> Array:
    _, group, count = np.unique(values, return_inverse=True, return_counts=True)
    return (count.cumsum() - (count + 1) / 2)[group]
