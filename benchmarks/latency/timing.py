"""Timing a model. Each setting gets a new process, so load time and memory are its own."""

import json
import os
import platform
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from importlib.metadata import version
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_runtime import Classifier, EdgeBayesError, Segmenter
from edge_runtime.model import SampleCount
from edge_runtime.sampling.interpreter import interpreter_package
from edge_runtime.screener import open_model

MIN_RUNS, MAX_RUNS = 5, 1000
# Results work out their fields when these are first read, so reading them is part of the latency.
TIMED_FIELDS: dict[str, Callable[[Any], tuple[Any, ...]]] = {
    Segmenter.task: attrgetter("probability", "uncertainty", "needs_review", "samples"),
    Classifier.task: attrgetter("label_set", "mutual_information", "needs_review", "samples"),
}


def measure(
    models: Sequence[Path], samples: Sequence[SampleCount], threads: Sequence[int], seconds: float
) -> Iterator[dict[str, Any]]:
    """Yield one row for each model, thread count and sample count."""
    # Results are shared, so a model's name holds only as much of its path as tells it apart.
    base = os.path.commonpath([model.absolute().parent for model in models])
    described = []
    for model in models:  # All that cannot run is refused before anything is timed.
        opened = open_model(model)
        described.append((model, opened.metadata, dict.fromkeys(map(opened.checked, samples))))
    for model, metadata, modes in described:
        for thread_count in threads:
            for sample_count in modes:
                yield {
                    "model": model.absolute().relative_to(base).as_posix(),
                    "precision": metadata.precision,
                    "size": metadata.size,
                    "bytes": model.stat().st_size,
                    "threads": thread_count,
                    "samples": sample_count,
                    **_in_new_process(model, thread_count, sample_count, seconds),
                }


def describe_machine() -> dict[str, str]:
    package = interpreter_package()
    return {
        "cpu": _proc_field("cpuinfo", "Model")
        or _proc_field("cpuinfo", "model name")
        or platform.processor(),
        # A 32-bit system on a 64-bit kernel names the kernel's.
        "architecture": platform.machine() + (" (32-bit)" if sys.maxsize < 2**32 else ""),
        "python": platform.python_version(),
        "interpreter": f"{package} {version(package)}",
    }


def timed_call(
    model: Segmenter | Classifier, pixels: NDArray[np.uint8], samples: SampleCount
) -> tuple[Any, ...]:
    """Do all that a latency covers, and return the answer, uncertainty, verdict and samples."""
    return TIMED_FIELDS[model.task](model.predict(pixels, samples=samples))


def _in_new_process(model: Path, *settings: object) -> dict[str, Any]:
    # -P keeps a `benchmarks` folder in the working directory from standing in for this package.
    command = [sys.executable, "-P", "-m", __name__, str(model), json.dumps(settings)]
    child = subprocess.run(command, capture_output=True, text=True, check=False)
    if child.returncode:
        cause = (child.stderr.splitlines() or [f"exit status {child.returncode}"])[-1]
        raise EdgeBayesError(f"{model}: timing failed: {cause}")
    return json.loads(child.stdout)


def _measure_here(model: str, threads: int, samples: SampleCount, seconds: float) -> dict[str, Any]:
    start = time.perf_counter()
    opened = open_model(model, threads=threads)
    load = time.perf_counter() - start
    side = opened.metadata.size
    pixels = np.random.default_rng(0).integers(0, 256, (side, side, 3), dtype=np.uint8)
    timed_call(opened, pixels, 1)
    times: list[float] = []
    while len(times) < MIN_RUNS or (sum(times) < seconds and len(times) < MAX_RUNS):
        start = time.perf_counter()
        drawn = timed_call(opened, pixels, samples)[-1]
        times.append(time.perf_counter() - start)
    return {
        "load_ms": 1000 * load,
        "median_ms": 1000 * float(np.median(times)),
        "p95_ms": 1000 * float(np.percentile(times, 95)),
        "runs": len(times),
        "drawn": drawn,
        "accelerated": opened.accelerated,
        "peak_mb": _peak_megabytes(),
    }


def _peak_megabytes() -> float | None:
    if sys.platform == "darwin":
        import resource

        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    # On Linux, getrusage would include the parent's peak.
    peak = _proc_field("self/status", "VmHWM")
    return int(peak.split()[0]) * 1024 / 1e6 if peak else None


def _proc_field(name: str, wanted: str) -> str | None:
    path = Path("/proc", name)
    lines = path.read_text().splitlines() if path.exists() else []
    pairs = (line.partition(":") for line in lines)
    return next((value.strip() for key, _, value in pairs if key.strip() == wanted), None)


if __name__ == "__main__":
    print(json.dumps(_measure_here(sys.argv[1], *json.loads(sys.argv[2]))))
