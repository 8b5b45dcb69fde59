"""A classifier's 100 samples, against its own single pass and against EfficientNet-B0's 100."""

import time
from collections.abc import Callable
from typing import Any

import pytest

from benchmarks.latency.timing import timed_call
from benchmarks.suite import baselines
from benchmarks.suite.subject import Pixels, Row, Subject
from benchmarks.suite.summary import SAMPLES
from edge_runtime import Classifier
from edge_runtime.model import SINGLE

PHOTOS = 200


def test_classifier(pytestconfig: pytest.Config, benchmark: Any, rows: list[Row]) -> None:
    from train.models.blueprint import Blueprint
    from train.models.pretrained import Source, load_pretrained
    from train.models.registry import find_model

    option = pytestconfig.option
    given = (Subject(folder, option.out) for folder in option.run)
    if not (subject := next((each for each in given if each.run.labels), None)):
        pytest.skip("needs --run with a classifier")
    classifier, pixels = Classifier(subject.converted()), subject.pixels[:PHOTOS]
    spec = find_model(classifier.task, "efficientnet-b0")
    assert spec.repository
    blueprint = Blueprint(
        name=spec.name,
        dropout_in=spec.dropout_in,
        dropout_rate=spec.dropout_rate,
        labels=len(classifier.labels),
        pretrained=load_pretrained(Source(spec.repository)),
    )
    b0 = spec.build(blueprint)
    b0.layers[-1].kernel.assign_add(b0.layers[-1].kernel + 0.01)  # Zeros would be folded away.
    one_b0_pass, _ = baselines.plain_passes(b0, pixels, 1)
    ways: dict[str, Callable[[Pixels], Any]] = {
        "one pass, dropout off": lambda photo: timed_call(classifier, photo, SINGLE),
        f"samples={SAMPLES}": lambda photo: timed_call(classifier, photo, SAMPLES),
        "B0": one_b0_pass,
    }

    def take_turns() -> Any:
        seconds = dict.fromkeys(ways, 0.0)
        for photo in pixels:
            for way, call in ways.items():
                start = time.perf_counter()
                call(photo)
                seconds[way] += (time.perf_counter() - start) / len(pixels)
        return seconds

    seconds = benchmark.pedantic(take_turns, warmup_rounds=1)
    base = seconds[f"EfficientNet-B0, {SAMPLES} plain float32 passes"] = SAMPLES * seconds.pop("B0")
    for way, taken in seconds.items():
        rows.append({"job": f"Classifier: {way}", "seconds": taken, "note": f"{base / taken:.0f}x"})
    assert min(seconds.values()) > 0
