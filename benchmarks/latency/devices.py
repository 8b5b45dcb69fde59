"""Timings from several devices in one table, and in a page with a chart."""

import json
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click

from benchmarks.report.pages import TEMPLATES
from edge_runtime import EdgeBayesError
from edge_runtime.files import read_text
from edge_runtime.model import AUTO
from edge_runtime.ownership import Outputs

Timings = dict[str, Any]
"""One device's `machine` and `results`, as `bench --json` prints them."""

PAGE_NAME, JSON_NAME = "bench.html", "bench.json"
ROW = "{:>9} {:>7} {:>7} {:>7} {:>8} {:>10} {:>9} {:>5} {:>8}  {}"
HEADINGS = (
    "precision",
    "file MB",
    "threads",
    "samples",
    "load ms",
    "median ms",
    "p95 ms",
    "runs",
    "peak MB",
    "model",
)
NOT_ACCELERATED = (
    "int8 is not running on XNNPACK, so it is many times slower than it could be. "
    "Use ai-edge-litert, on a 64-bit system, or convert with --precision float32"
)


def read_timings(path: Path) -> list[Timings]:
    """Read a file from `bench` or from the web page. An unnamed device gets the file's name."""
    try:
        content = json.loads(read_text(path))
        devices = [{"device": path.stem} | each for each in content.get("devices", [content])]
        for timings in devices:
            if not title(timings) or not all(
                cells(r) and 0 < r["median_ms"] < math.inf for r in timings["results"]
            ):
                raise ValueError
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise EdgeBayesError(f"{path}: not a result of `edgebayes bench --json`") from error
    return devices


def title(timings: Timings) -> str:
    machine = timings["machine"]
    python = machine.get("python") and f"Python {machine['python']}"
    parts = machine["cpu"], machine.get("architecture"), python, machine["interpreter"]
    return ": ".join(filter(None, [timings.get("device"), ", ".join(filter(None, parts))]))


def cells(row: dict[str, Any]) -> list[str]:
    def shown(key: str, form: str) -> str:
        return format(row[key], form) if row.get(key) else "n/a"

    return [
        str(row["precision"]),
        f"{row['bytes'] / 1e6:.2f}",
        str(row["threads"]),
        f"{AUTO} {row['drawn']}" if row["samples"] == AUTO else str(row["samples"]),
        *(shown(key, ".1f") for key in ("load_ms", "median_ms", "p95_ms")),
        str(row["runs"]),
        shown("peak_mb", ".0f"),
        click.format_filename(row["model"]),
    ]


def table(devices: Sequence[Timings]) -> Iterator[str]:
    yield ROW.format(*HEADINGS)
    for timings in devices:
        yield title(timings)
        yield from (ROW.format(*cells(row)) for row in timings["results"])


def unaccelerated(timings: Timings) -> bool:
    rows = timings["results"]
    return any(row["precision"] == "int8" and not row.get("accelerated", True) for row in rows)


def write_comparison(outputs: Outputs, devices: Sequence[Timings]) -> None:
    """Write the page and its JSON. The axis is logarithmic, since devices differ a hundredfold."""
    logs = [math.log10(row["median_ms"]) for each in devices for row in each["results"]] or [0]
    first, last = math.floor(min(logs)), math.floor(max(logs)) + 1
    page = TEMPLATES.get_template(PAGE_NAME).render(
        devices=devices,
        headings=HEADINGS,
        ticks=[10.0**power for power in range(first, last + 1)],
        place=lambda ms: (math.log10(ms) - first) / (last - first),
        title=title,
        cells=cells,
        unaccelerated=unaccelerated,
    )
    outputs.write(PAGE_NAME, page)
    outputs.write(JSON_NAME, json.dumps({"devices": devices}, indent=2) + "\n")
