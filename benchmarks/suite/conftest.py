"""Options, trained models and the final report of the benchmark suite."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import pytest

import edgebayes
from benchmarks.latency.timing import describe_machine
from benchmarks.suite import summary
from benchmarks.suite.subject import TOY, Measure, Pixels, Row, Scale, Subject, Trained
from convert.startup import start_tensorflow
from edge_runtime.model_file import SEGMENTATION
from train.data.synthetic import write_synthetic

ROWS = pytest.StashKey[list[Row]]()
MOBILE_MODELS = ("mobile", "mobile-wide")
# Latency does not depend on the weights, but int8 conversion needs trained ones.
QUICK_SIZE, QUICK_EPOCHS, SYNTHETIC_PHOTOS = 64, 15, 120


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.addoption
    add("--data", type=Path, help="train/ and val/ photos (default: synthetic ones)")
    add("--out", type=Path, default=Path("out/benchmark"), help="for models and results")
    add("--size", type=int, help="side of the input (default: 256)")
    add("--run", type=Path, action="append", default=[], help="a run folder to time")
    add("--minutes", type=float, help="train `mobile` and its peer properly, this long each")
    add("--arm", type=Path, help="a folder made by arm/setup.sh, to count instructions")
    add("--toy", action="store_true", help="only check that the suite works, at a tiny size")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "full_size: left out of a run with --toy")
    config.stash[ROWS] = []
    start_tensorflow()
    import tensorflow as tf

    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "mobile" in metafunc.fixturenames:
        size = _scale(metafunc.config).size
        given = _segmenters(metafunc.config)
        chosen = [subject for subject in given if subject.network in MOBILE_MODELS]
        for subject in chosen:
            if subject.run.recipe["size"] != size:
                raise pytest.UsageError(f"{subject.folder}: was not trained at --size {size}")
        ids = [subject.folder.name for subject in chosen] or ["mobile"]
        metafunc.parametrize("mobile", chosen or [None], indirect=True, ids=ids, scope="session")


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    """With --toy, keep the first case of each test."""
    if config.option.toy:
        first: dict[str, pytest.Item] = {}
        for item in items:
            if not item.get_closest_marker("full_size"):
                first.setdefault(item.nodeid.partition("[")[0], item)
        config.hook.pytest_deselected(items=[item for item in items if item not in first.values()])
        items[:] = first.values()


@pytest.fixture(scope="session")
def scale(pytestconfig: pytest.Config) -> Scale:
    return _scale(pytestconfig)


@pytest.fixture(scope="session")
def data(pytestconfig: pytest.Config, scale: Scale) -> Path:
    """The photos of --data, or else synthetic ones."""
    folder = pytestconfig.option.data or pytestconfig.option.out / "synthetic-data"
    if not pytestconfig.option.data and not folder.exists():
        write_synthetic(folder / "train", SYNTHETIC_PHOTOS, seed=0, size=scale.synthetic_size)
        write_synthetic(folder / "val", scale.val_photos, seed=1, size=scale.synthetic_size)
    return folder


@pytest.fixture(scope="session")
def mobile(request: pytest.FixtureRequest, trained: Trained) -> Subject:
    """Each `mobile` and `mobile-wide` run in turn."""
    return request.param or trained("mobile")


@pytest.fixture(scope="session")
def trained(pytestconfig: pytest.Config, data: Path, scale: Scale) -> Trained:
    """Gives a model's first run named by --run, or else one that it trains and keeps."""
    option, given = pytestconfig.option, _segmenters(pytestconfig)

    @cache
    def subject(name: str) -> Subject:
        if found := [each for each in given if each.network == name]:
            return found[0]
        settings: dict[str, Any] = {"size": QUICK_SIZE, "epochs": QUICK_EPOCHS}
        photos = data
        if name == "mobile":  # Its masks are scored too.
            settings["size"] = scale.size
        elif option.toy:
            photos, settings["epochs"] = data / "val", 1
        if name == "mobile" and option.minutes:
            settings |= {"epochs": None, "minutes": option.minutes}
        else:
            settings["from_scratch"] = True
        edgebayes.train(photos, out=option.out / name, model=name, **settings)
        return Subject(option.out / name, option.out)

    return subject


@pytest.fixture
def rows(pytestconfig: pytest.Config) -> list[Row]:
    """What goes into the tables."""
    return pytestconfig.stash[ROWS]


@pytest.fixture
def measure(benchmark: Any, rows: list[Row]) -> Measure:
    def run(
        function: Callable[[Any], Any], inputs: Sequence[Any] | Pixels, **labels: Any
    ) -> tuple[Row, Any]:
        following = itertools.cycle(inputs)
        result = benchmark.pedantic(
            function, setup=lambda: ((next(following),), {}), rounds=len(inputs)
        )
        benchmark.extra_info.update(labels, seconds=benchmark.stats["mean"])
        rows.append(benchmark.extra_info)
        return benchmark.extra_info, result

    return run


def pytest_terminal_summary(terminalreporter: Any, config: pytest.Config) -> None:
    if rows := config.stash[ROWS]:
        out, size = config.option.out, _scale(config).size
        title = f"{size}x{size}, one thread, {describe_machine()['cpu']}"
        text = summary.write(rows, title, out)
        terminalreporter.write(f"\n{text}\nThe tables and the chart are in {out}\n")


def _scale(config: pytest.Config) -> Scale:
    scale = TOY if config.option.toy else Scale()
    return replace(scale, size=config.option.size or scale.size)


def _segmenters(config: pytest.Config) -> list[Subject]:
    given = (Subject(folder, config.option.out) for folder in config.option.run)
    return [subject for subject in given if subject.run.task == SEGMENTATION]
