"""A classifier's 100 samples, against its own single pass and against EfficientNet-B0's 100."""

import time

import pytest

from benchmarks.latency.timing import timed_call
from benchmarks.suite import baselines
from benchmarks.suite.subject import Subject
from benchmarks.suite.summary import SAMPLES
from edge_runtime import Classifier
from edge_runtime.model import SINGLE

PHOTOS = 200


def test_classifier(pytestconfig, benchmark, rows):
    from train.models.efficientnet import build_efficientnet
    from train.models.pretrained import load_pretrained

    option = pytestconfig.option
    given = (Subject(folder, option.out) for folder in option.run)
    if not (subject := next((each for each in given if each.run.labels), None)):
        pytest.skip("needs --run with a classifier")
    classifier, pixels = Classifier(subject.converted()), subject.pixels[:PHOTOS]
    name = "efficientnet-b0"
    b0 = build_efficientnet(name, len(classifier.labels), 0.5, load_pretrained(None, name))
    b0.layers[-1].kernel.assign_add(b0.layers[-1].kernel + 0.01)  # Zeros would be folded away.
    one_b0_pass, _ = baselines.plain_passes(b0, pixels, 1)
    ways = {
        "one pass, dropout off": lambda photo: timed_call(classifier, photo, SINGLE),
        f"samples={SAMPLES}": lambda photo: timed_call(classifier, photo, SAMPLES),
        "B0": one_b0_pass,
    }

    def take_turns():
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
