"""A standalone file against the runtime at the same number of samples, and the page against it."""

import shutil
import threading
import time
from collections.abc import Callable
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import edgebayes
from benchmarks.latency.timing import timed_call
from benchmarks.suite.subject import Pixels, Row, Subject
from edge_runtime.sampling.interpreter import open_interpreter
from edge_runtime.screener import open_model

SAMPLES, PHOTOS = 50, 100
TIME_PAGE = "async () => (await (await (await import('./model.js')).models)[0].time(50)).median_ms"


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    folders = metafunc.config.option.run
    metafunc.parametrize("folder", folders, ids=[folder.name for folder in folders])


def test_packages(
    folder: Path, pytestconfig: pytest.Config, benchmark: Any, rows: list[Row], tmp_path: Path
) -> None:
    subject = Subject(folder, pytestconfig.option.out)
    if subject.network != "mobile" or not (shutil.which("chromium") and shutil.which("npm")):
        pytest.skip("needs a `mobile` run, Chromium and npm")
    page, runtime = tmp_path / "page", open_model(subject.converted())
    edgebayes.package(subject.converted(), target="web", out=page)
    graph = open_interpreter((page / f"{runtime.task}.tflite").read_bytes()).get_signature_runner()
    numbers = {name: np.zeros(1, np.int32) for name in graph.get_input_details() if name != "photo"}
    ways = (
        lambda photo: graph(photo=photo[None], **numbers),
        partial(timed_call, runtime, samples=SAMPLES),
    )

    def take_turns() -> Any:
        return np.median(
            [[seconds(way, p) for way in ways] for p in subject.pixels[:PHOTOS]], axis=0
        )

    standalone, native = benchmark.pedantic(take_turns)
    for job, taken in {"standalone file": standalone, "web page": in_browser(page)}.items():
        note = f"{taken / native:.2f}x the runtime's {1000 * native:.1f} ms"
        rows.append({"job": f"{runtime.task}: {job}", "seconds": taken, "note": note})
    assert standalone > 0


def seconds(call: Callable[[Pixels], Any], photo: Pixels) -> float:
    start = time.perf_counter()
    call(photo)
    return time.perf_counter() - start


def in_browser(folder: Path) -> float:
    from playwright.sync_api import sync_playwright

    handler = partial(SimpleHTTPRequestHandler, directory=str(folder))
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server, sync_playwright() as playwright:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
        page = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=flags
        ).new_page()
        page.goto(f"http://127.0.0.1:{server.server_port}/")
        page.get_by_text("Works offline").wait_for()
        milliseconds = page.evaluate(TIME_PAGE)
        server.shutdown()
    return milliseconds / 1000
