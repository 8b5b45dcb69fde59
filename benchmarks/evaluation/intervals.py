"""95% intervals that treat a patient's photos as dependent: exact for rates, else bootstrapped."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmarks.evaluation.pixel_measures import Array, ratio

RESAMPLES = 500
TAIL = 0.025

Among = NDArray[np.bool_]
"""For each photo, whether a measure counts it."""


class Rate(NamedTuple):
    """A share of photos or patients, with its interval. NaN stands for undefined."""

    value: float
    low: float
    high: float
    hits: float = 0
    total: int | None = None
    """None for a mean of rates, which has no counts of its own."""


@dataclass(frozen=True)
class Patients:
    """The patient of each scored photo, and bootstrap resamples of the patients."""

    numbers: NDArray[np.intp]
    weights: NDArray[np.uint8]
    """(1 + resamples, photos): how often each resample holds each photo. Row 0 is the data."""

    @classmethod
    def resample(cls, labels: Sequence[Hashable], seed: int) -> "Patients":
        """Resample the patients that `labels` names for each photo, unless there is only one."""
        known: dict[Hashable, int] = {}
        numbers = np.array([known.setdefault(label, len(known)) for label in labels])
        count, rng = len(known), np.random.default_rng(seed)
        weights = np.ones((1 + RESAMPLES if count > 1 else 1, len(numbers)), np.uint8)
        for row in weights[1:]:
            row[:] = np.bincount(rng.integers(count, size=count), minlength=count)[numbers]
        return cls(numbers, weights)

    @property
    def count(self) -> int:
        return len(np.unique(self.numbers))

    def of(self, among: Among) -> "Patients":
        """Return the same resamples for some of the photos."""
        return Patients(self.numbers[among], self.weights[:, among])

    def mean(self, values: np.ndarray, among: Among | None = None) -> Array:
        """Return the mean over photos in each resample."""
        return _weighted_mean(values, self.weights if among is None else self.weights * among)

    def mean_by_patient(self, values: np.ndarray, among: Among) -> Array:
        """Return the mean in each resample when every patient counts once."""
        sizes = np.bincount(self.numbers, among)[self.numbers]
        return _weighted_mean(values, self.weights * (among / np.maximum(sizes, 1)))

    def rate(self, hits: np.ndarray, among: Among | None = None) -> Rate:
        """Return the share of photos that are `hits`, with a Clopper-Pearson interval.

        A patient's photos are taken to succeed or fail together, so the interval is that of Kish's
        effective number of patients. Resampling would give no width at all to 0 hits of 3.
        """
        among = np.ones(len(hits), bool) if among is None else among
        sizes = np.bincount(self.numbers[among])
        total, count = int(sizes.sum()), float(hits[among].sum())
        if not total:
            return Rate(math.nan, math.nan, math.nan, 0, 0)
        share, trials = count / total, total**2 / float(sizes @ sizes)
        low, high = _lower_bound(share, trials), 1 - _lower_bound(1 - share, trials)
        return Rate(share, low, high, count, total)

    def rate_by_patient(self, hits: np.ndarray) -> Rate:
        """Return the mean of the patients' own shares of `hits`, with its interval."""
        patients, patient_of, sizes = np.unique(
            self.numbers, return_inverse=True, return_counts=True
        )
        each_once = Patients(patients, np.ones((1, len(patients)), np.uint8))
        return each_once.rate(np.bincount(patient_of, hits) / sizes)


def mean_rate(rates: Sequence[Rate]) -> Rate:
    """Return the mean of several rates. Their distances to each bound add up as squares (MOVER)."""
    values, lows, highs = np.transpose([rate[:3] for rate in rates])
    below, above = (np.linalg.norm(values - bounds) / len(rates) for bounds in (lows, highs))
    mean = values.mean()
    return Rate(mean, mean - below, mean + above)


def measures_as_json(tree: dict[str, Any]) -> dict[str, Any]:
    """Turn each `Rate`, and each array of resampled values, into {value, low, high}."""
    return {
        key: measures_as_json(value) if isinstance(value, dict) else _measure_as_json(value)
        for key, value in tree.items()
    }


def curves_as_json(tree: dict[str, Any]) -> dict[str, Any]:
    """Turn each array into a list of rounded numbers."""
    return {
        key: curves_as_json(value) if isinstance(value, dict) else list(map(_number, value))
        for key, value in tree.items()
    }


def _measure_as_json(measure: Rate | Array) -> dict[str, float | None]:
    if isinstance(measure, Rate):
        entry = dict(zip(("value", "low", "high"), map(_number, measure[:3]), strict=True))
        if measure.total is None:
            return entry
        count = int(measure.hits) if measure.hits % 1 == 0 else round(measure.hits, 2)
        return entry | {"count": count, "total": measure.total}
    defined = measure[1:][np.isfinite(measure[1:])]
    bounds = np.quantile(defined, [TAIL, 1 - TAIL]) if defined.size else [math.nan] * 2
    low, high = map(_number, bounds)
    if low == high:  # Resamples that all agree show a lack of data, and not certainty.
        low = high = None
    return {"value": _number(measure[0]), "low": low, "high": high}


def _number(value: float) -> float | None:
    return float(f"{value:.6g}") if np.isfinite(value) else None


def _weighted_mean(values: np.ndarray, weights: np.ndarray) -> Array:
    return ratio(weights @ np.nan_to_num(values.astype(float)), weights.sum(-1))


def _lower_bound(share: float, trials: float) -> float:
    """Return the TAIL quantile of Beta(hits, misses + 1), by bisection on its series."""
    a, b = share * trials, (1 - share) * trials + 1
    if a <= 0:
        return 0.0
    steps = np.arange(20 * trials + 100)
    factors = (a + b + steps) / (a + 1 + steps)
    scale = math.lgamma(a + b) - math.lgamma(a + 1) - math.lgamma(b)
    low, high = 0.0, share
    for _ in range(30):
        x = (low + high) / 2
        first_term = math.exp(scale + a * math.log(x) + b * math.log1p(-x))
        if first_term * (1 + np.cumprod(factors * x).sum()) < TAIL:
            low = x
        else:
            high = x
    return low
