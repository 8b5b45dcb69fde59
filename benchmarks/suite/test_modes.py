"""The mobile models on every val/ photo: time, masks, and how true the uncertainty map is."""

from functools import cache
from typing import Any

import numpy as np
import pytest

from benchmarks.evaluation.overlap import Overlap
from benchmarks.latency.timing import timed_call
from benchmarks.suite.subject import Measure, Row, Subject, Trained
from benchmarks.suite.summary import SAMPLES
from edge_runtime import Segmenter
from edge_runtime.model import AUTO, SINGLE, SampleCount
from edge_runtime.sampling.moments import Map

REFERENCE_SAMPLES, REFERENCE_SEED = 1000, 2**32


@cache
def reference_deviations(subject: Subject) -> list[Map]:
    segmenter = Segmenter(subject.converted())
    results = (
        segmenter.predict(x, samples=REFERENCE_SAMPLES, seed=REFERENCE_SEED) for x in subject.pixels
    )
    return [result.deviation for result in results]


def quality(subject: Subject, segmenter: Segmenter, samples: SampleCount) -> Row:
    pooled, dices, errors, counts = Overlap(), [], [], []
    pairs = zip(subject.examples, reference_deviations(subject), strict=True)
    for seed, (example, reference) in enumerate(pairs):
        result = segmenter.predict(example.photo, samples=samples)
        truth = example.truth(result.photo.size).lesion
        pooled.add(result.mask, truth)
        dices.append(Overlap().add(result.mask, truth).dice)
        # One seed for all would give every photo the same masks, and measure only their luck.
        deviation = segmenter.predict(result.photo, samples=samples, seed=seed).deviation
        errors.append(np.linalg.norm(deviation - reference) / np.linalg.norm(reference))
        counts.append(result.samples)
    means: dict[str, list[Any]] = {"dice": dices, "deviation_error": errors, "samples": counts}
    return {"pooled_dice": pooled.dice} | {key: float(np.mean(v)) for key, v in means.items()}


def time_mode(
    measure: Measure, subject: Subject, precision: str, samples: SampleCount
) -> tuple[Row, Segmenter]:
    path = subject.converted(precision)
    segmenter = Segmenter(path)
    timed_call(segmenter, subject.pixels[0], samples)
    labels = {"way": f"samples={samples}", "precision": precision, "bytes": path.stat().st_size}
    row, maps = measure(
        lambda x: timed_call(segmenter, x, samples), subject.pixels, **subject.labels, **labels
    )
    assert 0 < maps[1].max() <= 0.5
    return row, segmenter


@pytest.mark.parametrize("samples", [SAMPLES, AUTO, SINGLE])
def test_mode(mobile: Subject, measure: Measure, samples: SampleCount) -> None:
    row, segmenter = time_mode(measure, mobile, "int8", samples)
    row.update(quality(mobile, segmenter, samples))


@pytest.mark.full_size
@pytest.mark.parametrize("precision", ["float16", "float32"])
@pytest.mark.parametrize("samples", [SAMPLES, AUTO])
def test_float(trained: Trained, measure: Measure, precision: str, samples: SampleCount) -> None:
    time_mode(measure, trained("mobile"), precision, samples)
