"""Intervals from resampling patients, and measures made ready for JSON."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from benchmarks.evaluation.pixel_measures import Array

RESAMPLES = 500

Columns = dict[str, np.ndarray]


@dataclass(frozen=True)
class Evaluation:
    rows: Sequence[Any]
    """A dataclass for each photo."""
    summary: dict[str, Any]
    """Ready for JSON. Each measure is {value, low, high}; None stands for undefined."""


def resample_patients(patients: Sequence[object], seed: int) -> tuple[np.ndarray, int]:
    """How often each photo is in each resample, (1 + RESAMPLES, N), and the number of patients.

    Row 0 is the data as they are. One patient alone cannot be resampled.
    """
    numbers: dict[object, int] = {}
    patient_of = [numbers.setdefault(label, len(numbers)) for label in patients]
    count, rng = len(numbers), np.random.default_rng(seed)
    weights = np.ones((1 + RESAMPLES * (count > 1), len(patient_of)), np.uint8)
    for row in weights[1:]:
        row[:] = np.bincount(rng.integers(count, size=count), minlength=count)[patient_of]
    return weights, count


def columns_of(rows: Sequence[Any]) -> Columns:
    return {f.name: np.array([getattr(row, f.name) for row in rows]) for f in fields(rows[0])}


def map_arrays(change: Callable[[Array], Any], tree: dict[str, Any]) -> dict[str, Any]:
    return {
        key: map_arrays(change, value) if isinstance(value, dict) else change(value)
        for key, value in tree.items()
    }


def interval(values: Array) -> dict[str, float | None]:
    defined = values[1:][np.isfinite(values[1:])]
    bounds = np.percentile(defined, [2.5, 97.5]) if defined.size else [np.nan] * 2
    return dict(zip(("value", "low", "high"), listed(np.array([values[0], *bounds])), strict=True))


def listed(values: Array) -> list[float | None]:
    return [float(f"{value:.6g}") if np.isfinite(value) else None for value in values]
