"""Whole jobs with `mobile`, small and large, through the command and through Python."""

import itertools
import os
import shutil
import subprocess
import sys
import time
import timeit
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from PIL import Image

from benchmarks.latency.timing import timed_call
from benchmarks.suite.subject import COMMAND, Measure, Row, Scale, Subject, Trained
from edge_runtime import Segmenter
from edge_runtime.image.io import load_photo
from edge_runtime.model import AUTO

IMPORTS = [sys.executable, "-c", "import numpy, PIL.Image, ai_edge_litert.interpreter"]
# A child's peak memory starts from its parent's, so a small process must be the parent.
WAITER = (
    "import resource, subprocess, sys, time; start = time.perf_counter();"
    "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
    "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)

TimeCommand = Callable[..., Row]


def run_alone(command: Sequence[object]) -> tuple[float, float]:
    """Return seconds and peak megabytes, on Linux. Bytecode is cached, as after an install."""
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""}
    line = [sys.executable, "-S", "-c", WAITER, *map(str, command)]
    done = subprocess.run(line, capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stderr
    seconds, kilobytes = map(float, done.stdout.split())
    return seconds, kilobytes * 1024 / 1e6


@pytest.fixture(scope="module")
def subject(trained: Trained) -> Subject:
    return trained("mobile")


@pytest.fixture(scope="module")
def large(subject: Subject, scale: Scale, tmp_path_factory: pytest.TempPathFactory) -> Path:
    """Labelled 12-megapixel JPEGs: val/ photos, enlarged, with noise like a sensor's."""
    folder, rng = tmp_path_factory.mktemp("large"), np.random.default_rng(0)
    noise = rng.integers(-4, 5, (*scale.large_size[::-1], 1), dtype=np.int16)
    for part in ("images", "masks"):
        (folder / part).mkdir()
    for index, example in zip(range(scale.large_photos), itertools.cycle(subject.examples)):
        photo = load_photo(example.photo, scale.size)
        noisy = (
            (np.asarray(photo.image.resize(scale.large_size)) + noise).clip(0, 255).astype(np.uint8)
        )
        Image.fromarray(noisy).save(folder / f"images/{index}.jpg", quality=92)
        mask = Image.fromarray(example.truth(photo.size).lesion)
        mask.resize(scale.large_size, Image.Resampling.NEAREST).save(folder / f"masks/{index}.png")
    return folder


@pytest.fixture(scope="module")
def many(subject: Subject, scale: Scale, tmp_path_factory: pytest.TempPathFactory) -> Path:
    folder = tmp_path_factory.mktemp("many")
    for index, example in zip(range(scale.many_photos), itertools.cycle(subject.examples)):
        shutil.copy(example.photo, folder / f"{index}{example.photo.suffix}")
    return folder


@pytest.fixture
def time_command(measure: Measure) -> TimeCommand:
    def run(job: str, *arguments: Any, rounds: int = 1) -> Row:
        results: list[tuple[float, float]] = []
        row, _ = measure(
            lambda _: results.append(run_alone([COMMAND, *arguments])), range(rounds), job=job
        )
        row["seconds"], row["peak_mb"] = map(float, np.median(results, axis=0))
        return row

    return run


@pytest.mark.parametrize("kind", ["val/", "12-megapixel"])
def test_one_photo(
    subject: Subject,
    scale: Scale,
    time_command: TimeCommand,
    large: Path,
    tmp_path: Path,
    kind: str,
) -> None:
    photo = subject.examples[0].photo if kind == "val/" else large / "images/0.jpg"
    arguments = ["predict", subject.converted(), photo, "--out", tmp_path]
    row = time_command(f"`predict`, one {kind} photo", *arguments, rounds=scale.rounds)
    imports = np.median([run_alone(IMPORTS)[0] for _ in range(scale.rounds)])
    row["note"] = f"{row['seconds'] / imports:.1f}x the imports' {imports:.2f} s"
    assert len(list(tmp_path.glob("*.heatmap.jpg"))) == 1


def test_large_folder(
    subject: Subject, scale: Scale, time_command: TimeCommand, large: Path, tmp_path: Path
) -> None:
    arguments = ["predict", subject.converted(), large / "images", "--out", tmp_path]
    row = time_command(f"`predict`, {scale.large_photos} 12-megapixel photos", *arguments)
    start = time.perf_counter()
    for path in (large / "images").iterdir():
        with Image.open(path) as image:
            image.load()
    decoding = time.perf_counter() - start
    row["note"] = f"{row['seconds'] / decoding:.1f}x decoding them in full, {decoding:.1f} s"
    assert len(list(tmp_path.glob("*.heatmap.jpg"))) == scale.large_photos


@pytest.mark.parametrize("threads", [1, 2, 4])
def test_many_photos(
    subject: Subject,
    scale: Scale,
    time_command: TimeCommand,
    many: Path,
    tmp_path: Path,
    threads: int,
) -> None:
    arguments = ["predict", subject.converted(), many, "--out", tmp_path, "--threads", threads]
    time_command(f"`predict`, {scale.many_photos:,} val/ photos, `--threads {threads}`", *arguments)
    assert len(list(tmp_path.glob("*.heatmap.jpg"))) == scale.many_photos


@pytest.mark.full_size
def test_convert(subject: Subject, time_command: TimeCommand, tmp_path: Path) -> None:
    time_command("`convert`", "convert", subject.folder, "--out", tmp_path / "model.tflite")
    assert (tmp_path / "model.tflite").exists()


@pytest.mark.parametrize("kind", ["12-megapixel", "val/"])
def test_evaluate(
    subject: Subject,
    scale: Scale,
    time_command: TimeCommand,
    large: Path,
    tmp_path: Path,
    kind: str,
) -> None:
    data, count = (
        (subject.data, len(subject.examples)) if kind == "val/" else (large, scale.large_photos)
    )
    arguments = ["evaluate", subject.converted(), data, "--out", tmp_path]
    time_command(f"`evaluate`, {count} {kind} photos", *arguments)
    assert (tmp_path / "photos.csv").exists()


def test_python_on_a_large_photo(
    subject: Subject, scale: Scale, measure: Measure, large: Path
) -> None:
    segmenter, paths = Segmenter(subject.converted()), list((large / "images").iterdir())
    job = "Python, a 12-megapixel file to its `mask`"
    row, mask = measure(lambda path: segmenter.predict(path).mask, paths, job=job)
    loading = min(timeit.repeat(lambda: Segmenter(subject.converted()), number=1))
    row["note"] = f"loading the model takes {1000 * loading:.0f} ms"
    assert mask.shape == scale.large_size[::-1]


@pytest.mark.parametrize("size, threads", [(None, 2), (None, 4), (128, 1), (384, 1), (512, 1)])
def test_python_on_pixels(
    subject: Subject, measure: Measure, size: int | None, threads: int
) -> None:
    segmenter = Segmenter(subject.resized(size) if size else subject.converted(), threads=threads)
    side = segmenter.metadata.size
    photos = [np.asarray(Image.fromarray(x).resize((side, side))) for x in subject.pixels[:40]]
    timed_call(segmenter, photos[0], AUTO)
    job = f"Python, {side}x{side} pixels, `threads={threads}`"
    _, maps = measure(lambda x: timed_call(segmenter, x, AUTO), photos, job=job)
    assert maps[0].shape == (side, side)
