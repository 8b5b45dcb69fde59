"""`edgebayes bench`."""

import json
from pathlib import Path
from typing import Any

import click

from benchmarks.latency import describe_machine, measure
from edge_runtime import options
from edge_runtime.model import AUTO, Samples

ROW = "{:>9} {:>7} {:>7} {:>7} {:>8} {:>10} {:>9} {:>5} {:>8}  {}"
HEADINGS = "precision,file MB,threads,samples,load ms,median ms,p95 ms,runs,peak MB,model"


@click.command()
@click.argument("models", type=options.PATH, nargs=-1, required=True, metavar="MODEL.tflite...")
@click.option(
    "--samples",
    type=options.SAMPLES,
    multiple=True,
    default=(AUTO, 1, 10, 100),
    show_default=True,
    help="Draws per photo; repeat it for several.",
)
@click.option(
    "--threads",
    type=options.THREADS,
    multiple=True,
    default=(1,),
    show_default=True,
    help="Cores to use; repeat it for several.",
)
@click.option(
    "--seconds",
    type=click.FloatRange(0, 3600),
    default=2.0,
    show_default=True,
    help="Time to spend on each row, which gets at least five runs.",
)
@options.as_json
def bench(
    models: tuple[Path, ...],
    samples: tuple[Samples, ...],
    threads: tuple[int, ...],
    seconds: float,
    as_json: bool,
) -> None:
    """Measure size, load time, latency and memory on this machine."""
    machine, rows = describe_machine(), measure(models, samples, threads, seconds)
    if as_json:
        click.echo(json.dumps({"machine": machine, "results": list(rows)}))
        return
    click.echo("{cpu} ({architecture}), Python {python}, {interpreter}".format(**machine))
    click.echo(ROW.format(*HEADINGS.split(",")))
    for row in rows:
        click.echo(_format_row(row))


def _format_row(row: dict[str, Any]) -> str:
    return ROW.format(
        row["precision"],
        f"{row['bytes'] / 1e6:.2f}",
        row["threads"],
        f"{AUTO} {row['drawn']}" if row["samples"] == AUTO else row["samples"],
        *(f"{row[key]:.1f}" for key in ("load_ms", "median_ms", "p95_ms")),
        row["runs"],
        f"{row['peak_mb']:.0f}" if row["peak_mb"] else "n/a",
        click.format_filename(row["model"]),
    )
