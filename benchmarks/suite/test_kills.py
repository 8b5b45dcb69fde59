"""Kills at random moments. Each command must then end as an unbroken one does."""

import subprocess
import time
from contextlib import suppress
from pathlib import Path

import keras
import numpy as np
import pytest

from benchmarks.suite.subject import COMMAND, Scale, Trained
from train.data.synthetic import write_synthetic


def run_unbroken_and_killed(folder: Path, kills: int, *arguments: str | Path) -> list[Path]:
    """Run the command in two folders, once through and once with kills, and return both."""
    rng, (unbroken, killed) = np.random.default_rng(0), (folder / "unbroken", folder / "killed")

    def run(place: Path, timeout: float | None = None) -> None:
        place.mkdir(exist_ok=True)
        subprocess.run([COMMAND, *arguments], cwd=place, timeout=timeout, check=True)

    start = time.monotonic()
    run(unbroken)
    seconds = time.monotonic() - start
    while kills:
        kills -= 1
        with suppress(subprocess.TimeoutExpired):  # It sends SIGKILL.
            run(killed, rng.uniform(0.1, 1) * seconds)
            kills, seconds = kills + 1, 0.8 * seconds  # It had finished.
    run(killed)
    return [unbroken, killed]


@pytest.mark.full_size
def test_train_and_convert(scale: Scale, tmp_path: Path) -> None:
    write_synthetic(tmp_path / "data", 100, seed=0, size=(96, 72))
    settings = ["--out=run", "--size=64", "--from-scratch", "--epochs=60"]
    folders = run_unbroken_and_killed(tmp_path, scale.kills, "train", tmp_path / "data", *settings)
    models = (keras.saving.load_model(folder / "run/model.keras") for folder in folders)
    np.testing.assert_equal(*(model.get_weights() for model in models))

    run_unbroken_and_killed(tmp_path, scale.kills, "convert", "run", "--out=model.tflite")
    unbroken, killed = ((folder / "model.tflite").read_bytes() for folder in folders)
    assert killed == unbroken


def test_predict(trained: Trained, scale: Scale, tmp_path: Path) -> None:
    subject = trained("mobile")
    photos = [example.photo.resolve() for example in subject.examples]
    arguments = [subject.converted().resolve(), *photos]
    folders = run_unbroken_and_killed(tmp_path, scale.kills, "predict", *arguments, "--out=results")
    unbroken, killed = (
        {path.name: path.read_bytes() for path in folder.glob("results/[!.]*")}
        for folder in folders
    )
    assert killed == unbroken
    assert len(killed) > len(photos)
