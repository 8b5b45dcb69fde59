"""Options, trained models and the final report of the benchmark suite."""

import subprocess
import sysconfig
from functools import cache
from pathlib import Path

import pytest

from benchmarks.latency import describe_machine
from benchmarks.suite import summary
from convert.startup import start_tensorflow
from train.synthetic import write_synthetic

ROWS = pytest.StashKey[list]()
# Latency does not depend on the weights, but int8 conversion needs trained ones.
QUICK_TRAINING = ["--size", "64", "--epochs", "15", "--from-scratch"]


def pytest_addoption(parser):
    parser.addoption("--data", type=Path, help="labelled photos (default: synthetic ones)")
    parser.addoption(
        "--out", type=Path, default=Path("out/benchmark"), help="for models and results"
    )
    parser.addoption("--size", type=int, default=256, help="side of the input")
    parser.addoption("--run", type=Path, action="append", default=[], help="a run folder to time")


def pytest_configure(config):
    config.stash[ROWS] = []
    start_tensorflow()
    import tensorflow as tf

    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)


@pytest.fixture(scope="session")
def trained(pytestconfig):
    """Gives a model's run folder: one named by --run, or else one trained briefly and kept."""
    from convert.run_folder import read_finished_run

    option = pytestconfig.option
    given = {read_finished_run(folder).recipe["model"]: folder for folder in option.run}
    data = option.data or option.out / "synthetic-data"
    if not option.data and not data.exists():
        write_synthetic(data, 120, seed=0)

    @cache
    def run_folder(name):
        folder = given.get(name, option.out / name)
        if name not in given:
            command = Path(sysconfig.get_path("scripts"), "edgebayes")
            subprocess.run(
                [command, "train", data, "--out", folder, "--model", name, *QUICK_TRAINING],
                check=True,
            )
        return folder

    return run_folder


@pytest.fixture
def measure(benchmark, pytestconfig):
    def run(function, size, rounds, **labels):
        benchmark.extra_info.update(labels, bytes=size)
        result = benchmark.pedantic(function, rounds=rounds)
        pytestconfig.stash[ROWS].append(
            {**benchmark.extra_info, "seconds": benchmark.stats["median"]}
        )
        return result

    return run


def pytest_terminal_summary(terminalreporter, config):
    rows = sorted(config.stash[ROWS], key=lambda row: -row["seconds"])
    if any(row["way"] == summary.BASELINE for row in rows):
        out, size = config.option.out, config.option.size
        title = f"{size}x{size}, one thread, {describe_machine()['cpu']}"
        text = f"{title}\n\n{summary.table(rows)}"
        out.mkdir(parents=True, exist_ok=True)
        (out / "latency.md").write_text(text)
        summary.chart(rows, title, out / "latency.png")
        terminalreporter.write(f"\n{text}\nThe table and its chart are in {out}\n")
