"""Twenty kills at random moments. Each command must then end as an unbroken one does."""

import subprocess
import time
from contextlib import suppress

import keras
import numpy as np

from benchmarks.suite.subject import COMMAND
from train.data.synthetic import write_synthetic

KILLS = {"train": 7, "convert": 6, "predict": 7}


def test_twenty_kills_lose_nothing(tmp_path):
    data, unbroken, killed = (tmp_path / name for name in ("data", "unbroken", "killed"))
    write_synthetic(data, 100, seed=0, size=(96, 72))
    settings = ["--size=64", "--from-scratch", "--epochs=60"]
    commands = {
        "train": ["train", data, "--out=run", *settings],
        "convert": ["convert", "run", "--out=model.tflite"],
        "predict": ["predict", "model.tflite", data / "images", "--out=results"],
    }
    rng = np.random.default_rng(0)
    for folder in (unbroken, killed):
        folder.mkdir()
    for name, arguments in commands.items():

        def run(folder, timeout=None, arguments=arguments):
            subprocess.run([COMMAND, *arguments], cwd=folder, timeout=timeout, check=True)

        start = time.monotonic()
        run(unbroken)
        seconds, kills = time.monotonic() - start, 0
        while kills < KILLS[name]:
            kills += 1
            with suppress(subprocess.TimeoutExpired):  # It sends SIGKILL.
                run(killed, rng.uniform(0.1, 1) * seconds)
                kills, seconds = kills - 1, 0.8 * seconds  # It had finished.
        run(killed)

    models = (keras.saving.load_model(folder / "run/model.keras") for folder in (unbroken, killed))
    np.testing.assert_equal(*(model.get_weights() for model in models))
    assert results(killed) == results(unbroken)
    assert (killed / "model.tflite").read_bytes() == (unbroken / "model.tflite").read_bytes()


def results(folder):
    return {path.name: path.read_bytes() for path in (folder / "results").iterdir()}
