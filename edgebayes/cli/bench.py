"""`edgebayes bench`."""

import json
from pathlib import Path

import click

from benchmarks.latency import devices
from benchmarks.latency.timing import describe_machine, measure
from edge_runtime.model import AUTO, SampleCount
from edgebayes.cli import options


@click.command()
@click.argument(
    "files", type=options.PATH, nargs=-1, required=True, metavar="MODEL.tflite|RESULT.json..."
)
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
@click.option("--out", type=options.FOLDER, help="Folder for a page with the table and a chart.")
@options.as_json
def bench(
    files: tuple[Path, ...],
    samples: tuple[SampleCount, ...],
    threads: tuple[int, ...],
    seconds: float,
    out: Path | None,
    as_json: bool,
) -> None:
    """Measure size, load time, latency and memory here, beside results from other devices."""
    saved = [path for path in files if path.suffix.lower() == ".json"]
    timed = [timings for path in saved for timings in devices.read_timings(path)]
    if models := [path for path in files if path not in saved]:
        rows = list(measure(models, samples, threads, seconds))
        timed.append({"machine": describe_machine(), "results": rows})
    for timings in filter(devices.unaccelerated, timed):
        click.echo(f"Warning: {devices.title(timings)}: {devices.NOT_ACCELERATED}", err=True)
    if as_json:
        click.echo(json.dumps({"devices": timed} if saved else timed[0]))
    else:
        click.echo("\n".join(devices.table(timed)))
    if out:
        devices.write_comparison(out, timed)
