"""`edgebayes.bench`: size, latency and memory on this device, beside those of others."""

import logging
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.latency import devices
from benchmarks.latency.devices import Timings
from benchmarks.latency.timing import describe_machine, measure
from edge_runtime.errors import OptionError
from edge_runtime.model import AUTO, MAX_THREADS, SampleCount, within
from edge_runtime.ownership import Outputs

DEFAULT_SAMPLES: tuple[SampleCount, ...] = (AUTO, 1, 10, 100)
DEFAULT_SECONDS, MAX_SECONDS = 2.0, 3600

log = logging.getLogger("edgebayes")


@dataclass(frozen=True, repr=False)
class Benchmark:
    """Timings from one device or several."""

    devices: list[Timings]
    """For each device, its `machine` and its `results`, which has a row for each setting."""

    def __repr__(self) -> str:
        times = [row["median_ms"] for each in self.devices for row in each["results"]]
        return f"<Benchmark: median {', '.join(f'{ms:.1f}' for ms in times)} ms>"

    def __str__(self) -> str:
        return "\n".join(devices.table(self.devices))


def bench(
    *files: str | os.PathLike[str],
    samples: SampleCount | Iterable[SampleCount] = DEFAULT_SAMPLES,
    threads: int | Iterable[int] = 1,
    seconds: float = DEFAULT_SECONDS,
    out: str | os.PathLike[str] | None = None,
) -> Benchmark:
    """Measure models' size, load time, latency and peak memory, each setting in a new process.

    Args:
        *files: The .tflite files to time here, and .json results from other devices to merge.
        samples: Monte Carlo samples per photo: a count, "auto" or "single", or several of them.
        threads: How many cores to use, or several such counts.
        seconds: The time to spend on each row, which gets at least five runs.
        out: A folder for bench.html, with the table and a chart, and bench.json.

    Example:
        print(edgebayes.bench("model.tflite", "pi4.json", samples=["auto", 100]))
    """
    modes = _listed(samples)
    counts = [within("threads", count, 1, MAX_THREADS) for count in _listed(threads)]
    if not (files and modes and counts):
        raise OptionError("bench needs at least one file, one sample count and one thread count")
    if not 0 <= seconds <= MAX_SECONDS:
        raise OptionError(f"seconds must be from 0 to {MAX_SECONDS}; got {seconds!r}")
    outputs = None if out is None else Outputs(Path(out), "bench")
    if outputs:
        outputs.require_free(devices.PAGE_NAME, devices.JSON_NAME)

    paths = list(map(Path, files))
    saved = [path for path in paths if path.suffix.lower() == ".json"]
    timed = [timings for path in saved for timings in devices.read_timings(path)]
    if models := [path for path in paths if path not in saved]:
        rows = list(measure(models, modes, counts, seconds))
        timed.append({"machine": describe_machine(), "results": rows})
    for timings in filter(devices.unaccelerated, timed):
        log.warning("%s: %s", devices.title(timings), devices.NOT_ACCELERATED)
    if outputs:
        devices.write_comparison(outputs, timed)
    return Benchmark(timed)


def _listed(values: Any) -> list[Any]:
    if isinstance(values, Iterable) and not isinstance(values, str):
        return list(values)
    return [values]
