"""Options, trained models and the final report of the benchmark suite."""

import itertools
import subprocess
from functools import cache
from pathlib import Path

import pytest

from benchmarks.latency.timing import describe_machine
from benchmarks.suite import summary
from benchmarks.suite.subject import COMMAND, Subject
from convert.run_folder import MOBILE_FLIPS
from convert.startup import start_tensorflow
from train.data.synthetic import write_synthetic

ROWS = pytest.StashKey[list]()
# Latency does not depend on the weights, but int8 conversion needs trained ones.
QUICK_TRAINING = ["--size", "64", "--epochs", "15", "--from-scratch"]


def pytest_addoption(parser):
    parser.addoption("--data", type=Path, help="train/ and val/ photos (default: synthetic ones)")
    parser.addoption(
        "--out", type=Path, default=Path("out/benchmark"), help="for models and results"
    )
    parser.addoption("--size", type=int, default=256, help="side of the input")
    parser.addoption("--run", type=Path, action="append", default=[], help="a run folder to time")
    parser.addoption(
        "--arm", type=Path, help="a folder made by arm/setup.sh, to count instructions"
    )


def pytest_configure(config):
    config.stash[ROWS] = []
    start_tensorflow()
    import tensorflow as tf

    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)


def pytest_generate_tests(metafunc):
    if "mobile" in metafunc.fixturenames:
        option = metafunc.config.option
        given = _segmenters(option)
        chosen = [subject for subject in given if subject.run.network in MOBILE_FLIPS]
        for subject in chosen:
            if subject.run.recipe["size"] != option.size:
                raise pytest.UsageError(
                    f"{subject.folder}: was not trained at --size {option.size}"
                )
        ids = [subject.folder.name for subject in chosen] or ["mobile"]
        metafunc.parametrize("mobile", chosen or [None], indirect=True, ids=ids, scope="session")


@pytest.fixture(scope="session")
def mobile(request, trained):
    """Each `mobile` and `mobile-wide` run in turn."""
    return request.param or trained("mobile")


@pytest.fixture(scope="session")
def trained(pytestconfig):
    """Gives a model's first run named by --run, or else one trained briefly and kept."""
    option = pytestconfig.option
    given = _segmenters(option)

    @cache
    def subject(name):
        if found := [each for each in given if each.run.network == name]:
            return found[0]
        data = option.data or option.out / "synthetic-data"
        if not option.data and not data.exists():
            write_synthetic(data / "train", 120, seed=0)
            write_synthetic(data / "val", 40, seed=1)
        size = ["--size", str(option.size)] * (name == "mobile")  # Its masks are scored too.
        command = [COMMAND, "train", data, "--out", option.out / name, "--model", name]
        subprocess.run([*command, *QUICK_TRAINING, *size], check=True)
        return Subject(option.out / name, option.out)

    return subject


@pytest.fixture
def rows(pytestconfig):
    """What goes into the tables."""
    return pytestconfig.stash[ROWS]


@pytest.fixture
def measure(benchmark, rows):
    """Times `function` once on each of `inputs`, and gives its row and its last result."""

    def run(function, inputs, **labels):
        following = itertools.cycle(inputs)
        result = benchmark.pedantic(
            function, setup=lambda: ((next(following),), {}), rounds=len(inputs)
        )
        benchmark.extra_info.update(labels, seconds=benchmark.stats["mean"])
        rows.append(benchmark.extra_info)
        return benchmark.extra_info, result

    return run


def pytest_terminal_summary(terminalreporter, config):
    if rows := config.stash[ROWS]:
        out, size = config.option.out, config.option.size
        title = f"{size}x{size}, one thread, {describe_machine()['cpu']}"
        text = summary.write(rows, title, out)
        terminalreporter.write(f"\n{text}\nThe tables and the chart are in {out}\n")


def _segmenters(option):
    given = (Subject(folder, option.out) for folder in option.run)
    return [subject for subject in given if not subject.run.labels]
